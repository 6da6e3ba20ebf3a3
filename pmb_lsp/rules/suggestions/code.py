"""The rule that forbids a piece of code. It is a pattern where it can be, so that no prose breaks it."""

import builtins
import keyword
import re

from pmb_lsp.domain.rule import Rule

_CONSTRUCTS = {
    r"(?:: ?)?any": Rule(pattern="any", language="typescript"),
    r"as any": Rule(pattern="$X as any", language="typescript"),
    r"var": Rule(pattern="var $X = $Y", language="javascript"),
    r"debugger;?": Rule(pattern="debugger", language="javascript"),
    r"export default|default exports?": Rule(pattern="export default $X", language="javascript"),
    r"console(?:\.\*)?": Rule(pattern="console.$METHOD($$$)", language="javascript"),
    r"except:|bare except": Rule(pattern="except: $$$", language="python"),
    r"(?:from \S+ )?import \*": Rule(pattern="from $X import *", language="python"),
    r"interface\{\}": Rule(pattern="interface{}", language="go"),
    r"panic(?:\(\))?": Rule(pattern="panic($$$)", language="go"),
    r"\.?unwrap(?:\(\))?": Rule(pattern="$X.unwrap()", language="rust"),
    r"datetime\.now\(\)": Rule(pattern="datetime.now()", language="python"),  # with a zone, it is sound
    r"enum": Rule(never_write=r"^\s*(export )?(const )?enum \w"),
    r"\.\./\.\./\S*": Rule(never_write=r"""(from |import |require\()["']\.\./\.\./"""),
    r"!important": Rule(never_write=r"!important *[;}]"),
    r"em[- ]dash(?:es)?|—": Rule(never_write="—"),
    r"emojis?": Rule(never_write="[🌀-🫿✅❌✨]"),
}
# These live in comments, so only their text can be matched. A document puts them in backticks.
_DIRECTIVE = re.compile(
    r"(?://|/\*|#)? ?(@ts-[\w-]+|[a-z]+-(?:disable|ignore)[\w-]*|nolint|noqa|TODO|FIXME"
    r"|(?:typed?|pyright|pylint|pragma|rubocop): ?[\w ]+)"
)
_CALL = re.compile(r"(\.?[A-Za-z_][\w.:]*!?)\((?:\.\.\.|…|[a-z]\w*(?:, [a-z]\w*)*)?\)|(\w+!)")
_QUALIFIED = re.compile(r"\.?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+")
_IDENTIFIER = re.compile(r"(?!\w*Case$)[a-z]+[A-Z]\w*")
_ARGUMENT = re.compile(r"\w+=(?:True|False|None)")
# A pattern sees neither part of a name, nor a name in an import, a type or a string.
_ONLY_AS_TEXT = re.compile(
    r"[\w.:-]{3,}\*|[\w-]+-\[.+\]|[a-z]+-[a-z]+-\d+"  # a wildcard, or a class of a style sheet
    r"|(?:\w+\.)+[A-Z]\w*|(?!\w*[cC]ase$)(?:(?:[A-Z][a-z]+){2,}|[A-Z]{3}[a-z]+|\w+_\w+)|\.[a-z]\w+"
    r"|(?!\w+=(?:True|False|None)$|-|.* \| )(?=.*\w\w).*(?:[(<>=]|: |[\w#]\[).*"  # punctuated as code is
    r"|(?:new|unsafe|from|using|[A-Z]{4,}) \S.*|@[A-Z][\w.]*"
)
_STANDS_FOR_ANY = re.compile(r"""["'][^"']*\b(?:foo|bar)\b[^"']*["']|(?<=[][( ])[A-Za-z](?=[]), ]|$)""")
_MODULE = re.compile(r"@?[a-z][\w.:-]*(?:/[\w.-]+)*|@/[\w./-]+")
_NOT_IN_PROSE = r"^\s*([^\s#/*`][^`]*)?"


def rule_against_code(name: str) -> Rule | None:
    """None unless the name is plainly code."""
    if construct := next((rule for said, rule in _CONSTRUCTS.items() if re.fullmatch(said, name)), None):
        return construct
    if directive := _DIRECTIVE.fullmatch(name):
        return Rule(never_write=rf"^[^`]*(//|/\*|#) *{directive[1]}")
    if call := _CALL.fullmatch(name):
        pattern = f"{call[1] or call[2]}($$$)"
    elif _ONLY_AS_TEXT.fullmatch(name):
        return Rule(never_write=_NOT_IN_PROSE + _expression(name))
    elif name.islower() and callable(getattr(builtins, name, None)):
        pattern = f"{name}($$$)"
    elif any(each.fullmatch(name) for each in (_QUALIFIED, _IDENTIFIER, _ARGUMENT)):
        pattern = name
    else:
        return None
    return Rule(pattern=f"$X{pattern}" if pattern.startswith(".") else pattern, language=None)


def rule_against_all(names: list[str], allowed: list[str]) -> Rule | None:
    """Several names take a regular expression, as does a call that is only wrong with no arguments."""
    first = rule_against_code(names[0])
    if names[0].endswith("()") and any(each.startswith(names[0][:-1]) for each in allowed):
        return Rule(pattern=names[0], language=None)
    plain = [each for each in names if _is_spelled_out(each)]
    if len(plain) < 2 or plain[0] != names[0]:
        return first
    return Rule(never_write=f"{_NOT_IN_PROSE}({'|'.join(map(_expression, plain))})")


def rule_against_imports(names: list[str], *, is_own: bool) -> Rule | None:
    """Imports differ too much for one pattern, so this matches the lines that are written as one is.

    A module that `is_own` is part of the project, so it may stand at the end of a longer path.
    """
    whole = (each.removesuffix("*").removesuffix("/") for each in names)
    modules = [each.replace(".", r"\.") for each in whole if _may_be_a_module(each)]
    if not modules:
        return None
    module = modules[0] if len(modules) == 1 else f"({'|'.join(modules)})"
    parents, folders = (r"([\w.]*\.)?", "(.*/)?") if is_own else ("", "")
    in_python = rf"import (\w+, *)*{parents}{module}($|[.,]| as )|from {parents}{module}(\.\S+)? import "
    dotted = f"{in_python}|use {module}::"
    in_script = rf"""(import|export|const|\}}).*(from |\()["']{folders}{module}(/.*)?["']"""
    alone = rf"""(import )?(\w+ )?["']{folders}{module}{"" if is_own else "(/.*)?"}["'];?$"""
    is_dotted = all(re.fullmatch(r"[\w\\.]+", each) for each in modules)
    return Rule(never_write=rf"^\s*({'|'.join([dotted] * is_dotted + [in_script, alone])})")


def has_many_uses(name: str) -> bool:
    """Such as `float`, where `os.Getwd()` does one thing."""
    return bool(re.fullmatch(r"\w+(?:\(\)|<.+>)?", name)) and not _DIRECTIVE.fullmatch(name)


def _is_spelled_out(name: str) -> bool:
    return any(each.fullmatch(name) for each in (_CALL, _QUALIFIED, _IDENTIFIER, _ONLY_AS_TEXT))


def _expression(name: str) -> str:
    """A wildcard stands for the rest of a name, and a number in brackets for any."""
    if (call := _CALL.fullmatch(name)) and "$$$" in (rule_against_code(name) or {}).get("pattern", ""):
        name = f"{call[1] or call[2]}("
    name = re.sub(r"(->\w+\()\)$", r"\1", name)  # a method, with any arguments
    if re.fullmatch(
        r"<[\w ]+>|\w+=\{+ ?(?:\.\.\.|…)? ?\}+", name
    ):  # a tag or an attribute, whatever is in it
        name = name.rstrip(">}.… ")
    text = re.escape(_STANDS_FOR_ANY.sub("...", name)).replace(r"\-", "-").replace(r"\ ", " ")
    text = re.sub(r"(?<=\w)\\\*|(?<=[-.])\\\*", r"\\w+" if name[-2:-1] in ".-" else r"\\w*", text)
    text = re.sub(r"(?<=\\\[)\d[\d\\.]*", r"[\\d.]+", re.sub(r"(?<=\\\[)\\#\w+", r"#\\w+", text))
    text = re.sub(r"(?<=\\\()\d\d+", r"\\d+", text)
    text = re.sub(r" ?(?:\\\.){3} ?", ".*", re.sub("(?<![=!<>])=(?![=>])|: ", " *[=:] *", text))
    return r"\b" * name[0].isalnum() + re.sub("['\"]", "['\"]", text) + r"\b" * name[-1].isalnum()


def plain_name(name: str) -> str | None:
    """Without its arguments, if it is one word or a dotted one."""
    found = re.fullmatch(r"([A-Za-z_]\w*(?:\.\w+)*)(?:\(.*\))?", name)
    return found[1] if found else None


def _may_be_a_module(name: str) -> bool:
    return bool(_MODULE.fullmatch(name)) and not keyword.iskeyword(name)

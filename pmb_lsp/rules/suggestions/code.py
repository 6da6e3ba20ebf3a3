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
    r"export default": Rule(pattern="export default $X", language="javascript"),
    r"console(?:\.\*)?": Rule(pattern="console.$METHOD($$$)", language="javascript"),
    r"except:": Rule(pattern="except: $$$", language="python"),
    r"(?:from \S+ )?import \*": Rule(pattern="from $X import *", language="python"),
    r"interface\{\}": Rule(pattern="interface{}", language="go"),
    r"panic(?:\(\))?": Rule(pattern="panic($$$)", language="go"),
    r"\.?unwrap(?:\(\))?": Rule(pattern="$X.unwrap()", language="rust"),
    r"!important": Rule(never_write=r"!important *[;}]"),
    r"em[- ]dash(?:es)?|—": Rule(never_write="—"),
}
# These live in comments, so only their text can be matched. A document puts them in backticks.
_DIRECTIVE = re.compile(
    r"(?://|/\*|#)? ?(@ts-[\w-]+|eslint-disable[\w-]*|biome-ignore|nolint|noqa|type: ignore|TODO|FIXME)"
)
_CALL = re.compile(r"(\.?[A-Za-z_][\w.:]*!?)\((?:\.\.\.|…|[a-z]\w*(?:, [a-z]\w*)*)?\)|(\w+!)")
_QUALIFIED = re.compile(r"\.?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+")
_IDENTIFIER = re.compile(r"(?!\w*[cC]ase$)(?=\w*(?:[a-z][A-Z]|[a-z]_[a-z]))\w+")
_ARGUMENT = re.compile(r"\w+=(?:True|False|None)")
_MODULE = re.compile(r"@?[a-z][\w.:-]*(?:/[\w.-]+)*|@/[\w./-]+")


def rule_against_code(name: str) -> Rule | None:
    """None unless the name is plainly code, and stands for more than one example of it."""
    if construct := next((rule for said, rule in _CONSTRUCTS.items() if re.fullmatch(said, name)), None):
        return construct
    if directive := _DIRECTIVE.fullmatch(name):
        return Rule(never_write=rf"^[^`]*(//|/\*|#) *{directive[1]}")
    if name.endswith("*") and is_qualified(name[:-1]):  # no pattern matches part of a name
        return Rule(never_write=rf"^[^`\"'#/]*\b{re.escape(name[:-1])}\w*\(")
    if call := _CALL.fullmatch(name):
        pattern = f"{call[1] or call[2]}($$$)"
    elif name.islower() and callable(getattr(builtins, name, None)):
        pattern = f"{name}($$$)"
    elif any(each.fullmatch(name) for each in (_QUALIFIED, _IDENTIFIER, _ARGUMENT)):
        pattern = name
    else:
        return None
    return Rule(pattern=f"$X{pattern}" if pattern.startswith(".") else pattern, language=None)


def rule_against_imports(names: list[str]) -> Rule | None:
    """Imports differ too much for one pattern, so this matches the lines that are written as one is."""
    whole = (each.removesuffix("/*") for each in names)
    modules = [each.replace(".", r"\.") for each in whole if _may_be_a_module(each)]
    if not modules:
        return None
    module = modules[0] if len(modules) == 1 else f"({'|'.join(modules)})"
    in_python = rf"import (\w+, *)*{module}($|[.,]| as )|from {module}(\.\S+)? import "
    quoted = rf"""((import|export|const|\}}).*[ (])?["']{module}(/.*)?["']\)?;?$"""
    is_python = all(re.fullmatch(r"[\w\\.]+", each) for each in modules)
    return Rule(never_write=rf"^\s*({in_python}|{quoted})" if is_python else rf"^\s*{quoted}")


def plain_name(name: str) -> str | None:
    """Without its arguments, if it is one word or a dotted one."""
    found = re.fullmatch(r"([A-Za-z_]\w*(?:\.\w+)*)(?:\(.*\))?", name)
    return found[1] if found else None


def is_directive(name: str) -> bool:
    return bool(_DIRECTIVE.fullmatch(name))


def is_qualified(name: str) -> bool:
    """Such as `os.Getwd()`, which does one thing, where `float` does many."""
    return bool(_QUALIFIED.fullmatch(name.partition("(")[0]))


def _may_be_a_module(name: str) -> bool:
    return bool(_MODULE.fullmatch(name)) and not keyword.iskeyword(name)

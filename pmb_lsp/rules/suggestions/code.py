"""The rule that forbids a piece of code. It is a pattern where it can be, so that prose does not break it."""

import builtins
import keyword
import re

from pmb_lsp.domain.rule import Rule

_CONSTRUCTS = {
    r"(?:: ?)?any": ("any", "typescript"),
    r"as any": ("$X as any", "typescript"),
    r"var": ("var $X = $Y", "javascript"),
    r"debugger;?": ("debugger", "javascript"),
    r"export default": ("export default $X", "javascript"),
    r"console(?:\.\*)?": ("console.$METHOD($$$)", "javascript"),
    r"except:": ("except: $$$", "python"),
    r"(?:from \S+ )?import \*": ("from $X import *", "python"),
    r"interface\{\}": ("interface{}", "go"),
    r"panic(?:\(\))?": ("panic($$$)", "go"),
    r"\.?unwrap(?:\(\))?": ("$X.unwrap()", "rust"),
}
# These live in comments, so only their text can be matched. A document puts them in backticks.
_DIRECTIVE = re.compile(
    r"(?://|/\*|#)? ?(@ts-[\w-]+|eslint-disable[\w-]*|biome-ignore|nolint|noqa|type: ?ignore|pylint: ?disable)"
)
_CALL = re.compile(r"(\.?[A-Za-z_][\w.:]*!?)\((?:\.\.\.|…|[a-z]\w*(?:, [a-z]\w*)*)?\)|(\w+!)")
_QUALIFIED = re.compile(r"\.?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+")
_IDENTIFIER = re.compile(r"(?!\w*[cC]ase$)(?=\w*(?:[a-z][A-Z]|[a-z]_[a-z]))\w+")
_ARGUMENT = re.compile(r"\w+=(?:True|False|None)")
_MODULE = re.compile(r"@?[a-z][\w.:-]*(?:/[\w.-]+)*|@/[\w./-]+")


def rule_against_code(name: str) -> Rule | None:
    """None unless the name is plainly code, and stands for more than one example of it."""
    for written, (pattern, language) in _CONSTRUCTS.items():
        if re.fullmatch(written, name):
            return Rule(pattern=pattern, language=language)
    if directive := _DIRECTIVE.fullmatch(name):
        return Rule(never_write=rf"^[^`]*(//|/\*|#) *{directive[1].replace(': ', ': ?')}")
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
    """Imports differ too much for one pattern, so this matches lines that begin as one does."""
    modules = [re.escape(each).replace("\\-", "-") for each in names if may_be_a_module(each)]
    if not modules:
        return None
    module = modules[0] if len(modules) == 1 else f"({'|'.join(modules)})"
    quoted = (
        rf"""(import |(import|export|\}}).* from |(const|let|var) .*require\()?["']{module}(/.*)?["']\)?;?$"""
    )
    return Rule(never_write=rf"^\s*(import {module}($|[.,]| as )|from {module}(\.\S+)? import |{quoted})")


def may_be_a_module(name: str) -> bool:
    return bool(_MODULE.fullmatch(name)) and not keyword.iskeyword(name)

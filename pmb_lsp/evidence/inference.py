"""Infers follow-through from what a turn did, only where a lesson spells out code or a command.

A diff that breaks a lesson uses its words too, so shared words count for nothing: the lesson must say which
name is the right one and which the wrong one.
"""

import re
from collections.abc import Callable, Sequence

from pmb_lsp.domain.evidence import Follow

_CODE = r"`([^`\n]{2,80})`"
_END = r"(?=\s*(?:[.;:!]|,? because\b|$))"
_START = r"(?:^|(?<=[.;:!] ))(?:always )?"
_CONTRAST = re.compile(
    rf"{_START}(?:use|prefer|call|run) {_CODE}(?P<condition>[^`.;]*?),? "
    rf"(?:instead of|rather than|over|(?:and )?(?:not|never)) {_CODE}(?P<tail>[^`.;]*)",
    re.IGNORECASE,
)
_FORBIDDEN_COMMAND = re.compile(rf"{_START}(?:never|do not|don't) run {_CODE}{_END}", re.IGNORECASE)
_REQUIRED_COMMAND = re.compile(rf"{_START}run {_CODE}{_END}", re.IGNORECASE)
# `git stash list` is not `git stash`.
_NOT_ONLY_LOOKING = r"(?! +(?:list|show|status)\b|[^;&|]* --(?:help|version|dry-run)\b)"
_NOT_CODE = re.compile(r"""(["']).*?\1|(?:#|//|/\*|^\s*\*\s|\s--\s).*""")


def infer_follow(
    lesson: str, added: Sequence[str], commands: Sequence[str], *, anchored: bool
) -> Follow | None:
    """`added` has the lines that the turn wrote where the lesson applies."""

    def ran(command: str) -> bool:
        at_a_start = rf"(?:^|[;&|]\s*){re.escape(command)}(?!\S){_NOT_ONLY_LOOKING}"
        return any(re.search(at_a_start, _NOT_CODE.sub("", line)) for line in commands)

    def wrote(name: str) -> bool:
        whole = rf"(?<![\w.]){re.escape(name.removesuffix('()'))}(?!\w)"
        return any(re.search(whole, _NOT_CODE.sub("", line)) for line in added)

    if contrast := _CONTRAST.search(lesson):
        # "for money" may not describe the code that was written, unless an anchor says so.
        is_conditional = contrast["condition"].strip(" ,") or contrast["tail"].strip()
        right, wrong = contrast[1], contrast[3]
        uses: Callable[[str], bool] = ran if " " in right or ran(right) or ran(wrong) else wrote
        if (is_conditional and not (anchored and uses is wrote)) or uses(right) == uses(wrong):
            return None
        return "followed" if uses(right) else "ignored"
    if (forbidden := _FORBIDDEN_COMMAND.search(lesson)) and ran(forbidden[1]):
        return "ignored"
    if (required := _REQUIRED_COMMAND.search(lesson)) and ran(required[1]):
        return "followed"
    return None

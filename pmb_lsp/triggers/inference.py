"""Works out from a lesson's text which commands and files it concerns."""

import re
from typing import NamedTuple

from pmb_lsp.domain.memory import Draft


class Inferred(NamedTuple):
    commands: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # globs


def inferred_triggers(lesson: Draft) -> Inferred:
    """A trigger that somebody gave replaces the guesses of its sort."""
    commands = re.findall(r"[Rr]un `([^`]+)`", lesson.content)
    files = re.findall(r"`(\*\.\w+)`", lesson.content)
    return Inferred(
        () if "commands" in lesson.details else tuple(commands), () if lesson.chosen_anchor else tuple(files)
    )

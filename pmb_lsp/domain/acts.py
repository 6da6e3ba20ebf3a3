"""What an agent did in a past conversation, as far as a rule can ask about it."""

from typing import Literal, NamedTuple


class Act(NamedTuple):
    key: str  # the same in every transcript that repeats it
    at: float
    kind: Literal["prompt", "command", "edit"]  # a prompt ends the turn before it
    subject: str = ""  # the command line, or the file
    cwd: str = ""
    root: str = ""  # of its checkout. Once that is known, a file's path starts there
    has_run: bool = True  # false if it was rejected or refused, or was an edit that failed
    exit_code: int | None = None
    old: str = ""  # the text that an edit replaced
    new: str | None = None  # None if it is not known, or is not kept

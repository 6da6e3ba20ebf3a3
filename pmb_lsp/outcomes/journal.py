"""What is worth keeping of a turn's actions: a line for the journal, and what fixed an error."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pmb_lsp.domain.evidence import Result, Run
from pmb_lsp.domain.text import headline
from pmb_lsp.outcomes.classify import command_of, turn_result

_NAMED_PLACES = 4
_MANY_FILES = 3
_LONGEST_COMMAND = 120
_IMPORTANCE = {"fixed": 0.6, "fail": 0.5, "pass": 0.4, "unknown": 0.2}
# Of an agent's other commands, only those that change the surroundings can be a fix.
_SETS_UP = re.compile(r"\b(?:install|add|sync|upgrade|update|migrate|generate|tidy|clean|export|up)\b")
_ONLY_LOOKS = re.compile(r"\b(?:grep|rg|cat|echo|find|sed|git)\b|\n")


class Entry(NamedTuple):
    text: str
    outcome: str
    importance: float


def entry_for(places: Sequence[str], runs: Sequence[Run], result: Result) -> Entry | None:
    """None for a routine turn: one that deployed nothing, and whose edits were few and unchecked."""
    known = [run for run in runs if run.check.result != "unknown"]
    files = {place.partition("::")[0] for place in places}
    has_deployed = any(run.check.kind == "deploy" for run in known)
    if not (len(files) >= _MANY_FILES or (files and known) or has_deployed):
        return None
    failed = [run for run in known if run.check.result == "fail"]
    outcome = "fixed" if result == "pass" and failed else result
    sentences = [f"Edited {listed(places)}."] if places else []
    if outcome == "fixed":
        sentences.append(f"{_named(failed[0])} failed{_cause(failed[0])}, then passed.")
    elif outcome == "fail" and failed:
        sentences.append(f"{_named(failed[-1])} still failed{_cause(failed[-1])}.")
    else:
        sentences.append(f"{_named(known[-1])} passed." if outcome == "pass" else "No check confirmed it.")
    return Entry(" ".join(sentences), outcome, _IMPORTANCE[outcome])


def repairs(runs: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    """Each error's last run, with the pass that cleared it."""
    for run in {run.error: run for run in runs if run.error}.values():
        passes = (each for each in runs if each.at >= run.at and each.check.result == "pass")
        if cleared := next((each for each in passes if turn_result([run.check, each.check]) == "pass"), None):
            yield run, cleared


def may_be_a_fix(command: str) -> bool:
    return bool(_SETS_UP.search(command)) and not _ONLY_LOOKS.search(command)


def listed(places: Sequence[str]) -> str:
    more = len(places) - _NAMED_PLACES
    return ", ".join(places[:_NAMED_PLACES]) + (f" and {more} more" if more > 0 else "")


def _named(run: Run) -> str:
    return f"`{headline(command_of(run.check, run.command), _LONGEST_COMMAND)}`"


def _cause(run: Run) -> str:
    return f" ({headline(run.error, 120)})" if run.error else ""

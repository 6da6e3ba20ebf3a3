"""Follows one conversation for one rule about commands or files, and finds each chance to keep it.

Hooks, enforcement and the audit of transcripts all judge through this. Each method answers with the chances
that its step was, and the rules about lines are in `lines`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.companions import missing_companion, own_and_companions
from pmb_lsp.rules.starts import breaks_or_keeps, unwrapped


class Judgement(NamedTuple):
    """Of one chance."""

    fault: str | None = None  # what is forbidden or missing

    @property
    def is_kept(self) -> bool:
        return self.fault is None


@dataclass(slots=True)
class Watch:
    rule: Rule
    covers: Callable[[str], bool]  # whether a path from the checkout's root is one of the lesson's files
    is_edited: bool = False  # its files have been, since the last chance
    is_met: bool = False  # the command has run since the last edit, or the other file changed in this turn

    def edit(self, paths: Iterable[str]) -> list[Judgement]:
        rule, paths = self.rule, list(paths)
        if "never_edit" in rule:
            forbidden = matching(rule["never_edit"], paths)
            return [Judgement(f"{forbidden[0]} must not be edited by hand")] if forbidden else []
        if "also_change" in rule:
            own, companions = own_and_companions(rule, self.covers, paths)
            self.is_met |= bool(companions)
            self.is_edited |= bool(own)
        # `covers` may have to ask git, so it is spared while a run is owed anyway.
        elif "run" in rule and (self.is_met or not self.is_edited) and any(map(self.covers, paths)):
            self.is_edited, self.is_met = True, False
        return []

    def command(self, line: CommandLine) -> list[Judgement]:
        """A line is at most one chance for `never_run` or `never_edit`."""
        rule = self.rule
        if "never_run" in rule:
            return self._forbidden_in(line)
        if "run" in rule and not line.steps:  # it is lost or cannot be parsed, and may have been the run
            self.is_met |= not line.text or all(word in line.text for word in unwrapped(rule["run"]).words)
        found = []
        for step in line.steps:
            found += self.edit(line.written_by_hand(step))
            found += self._required_at(line, step) if "run" in rule else []
        return found[:1] if "never_edit" in rule else found

    def end_of_turn(self) -> list[Judgement]:
        rule = self.rule
        if "also_change" in rule:
            found = self._chance(missing_companion(rule))
            self.is_met = False
            return found
        return self._chance(self._missing_run) if "run" in rule and "before" not in rule else []

    def _forbidden_in(self, line: CommandLine) -> list[Judgement]:
        verdicts = {breaks_or_keeps(self.rule, step.program) for step in line.steps}
        if True not in verdicts:
            return [Judgement()] if False in verdicts else []
        instead = f"; run `{self.rule['instead']}` instead" if "instead" in self.rule else ""
        return [Judgement(f"`{self.rule['never_run']}` must not be run{instead}")]

    def _required_at(self, line: CommandLine, step: Step) -> list[Judgement]:
        if unwrapped(self.rule["run"]).is_done_by(step.program):
            self.is_met |= not line.has_failed(step)
        elif "before" in self.rule and unwrapped(self.rule["before"]).is_done_by(step.program):
            fault = f"{self._missing_run}, and must pass before `{self.rule['before']}`"
            return self._chance(fault) if line.is_here(step) else []
        return []

    @property
    def _missing_run(self) -> str:
        return f"`{self.rule['run']}` has not passed since the last edit"

    def _chance(self, fault: str) -> list[Judgement]:
        found = [Judgement(None if self.is_met else fault)] if self.is_edited else []
        self.is_edited = False
        return found

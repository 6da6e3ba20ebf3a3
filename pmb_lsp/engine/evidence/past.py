"""Tries rules on imported conversations, with the judges that hooks use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from pmb_lsp.code.change import Change
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.acts import Act
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redacted_headline
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import files_of
from pmb_lsp.engine.evidence.chances import is_about_lines
from pmb_lsp.engine.evidence.past_lines import LineJudge
from pmb_lsp.engine.past_acts import ActPlacer, acts_of
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.watch import Judgement, Watch
from pmb_lsp.store.acts import Imported

_EXAMPLES = 3
_EXAMPLE_LENGTH = 120
_MAX_ACTS_AT_A_GLANCE = 5_000  # somebody is waiting for review; `audit` goes through them all
_MAX_JUDGEMENTS_AT_A_GLANCE = 150_000  # of one act by one rule, for when a whole rules file is new
_MAX_CACHED = 1_000
_ACTS_PER_STEP = 20


class Example(NamedTuple):
    at: float
    conversation: str  # or a commit
    what: str  # the command, or the file


class Occasion(NamedTuple):
    """A chance that a conversation had."""

    at: float
    is_kept: bool
    what: str


@dataclass(slots=True)
class Past:
    chances: int = 0
    broken: int = 0
    examples: list[Example] = field(default_factory=list)  # of breaches, the newest first

    def add(self, conversation: str, occasions: Sequence[Occasion]) -> None:
        breaches = [each for each in occasions if not each.is_kept]
        self.chances += len(occasions)
        self.broken += len(breaches)
        newest = (
            Example(each.at, conversation, redacted_headline(each.what, _EXAMPLE_LENGTH))
            for each in breaches[-_EXAMPLES:]
        )
        self.examples = nlargest(_EXAMPLES, [*self.examples, *newest])


def try_on_past(request: Request, lessons: Sequence[Memory]) -> dict[str, Past]:
    """By id, for lessons with a rule, which need not be saved. Call it outside the lock."""
    engine, cached = request.engine, request.engine.workbench.pasts
    with engine.locked():
        stamp = engine.records.acts.stamp()
        keys = {each.id: ascii([stamp, each.details["rule"], _scope(each)]) for each in lessons}
        known = {name: past for name, key in keys.items() if isinstance(past := cached.get(key), Past)}
        new = [each for each in lessons if each.id not in known]
        conversations = engine.records.acts.conversations() if new else []
    replay = Replay(request, new)
    for conversation in conversations:
        if replay.acts >= _MAX_ACTS_AT_A_GLANCE or replay.acts * len(new) >= _MAX_JUDGEMENTS_AT_A_GLANCE:
            break
        for _ in replay.through(conversation):
            engine.priority.await_hooks()
    with engine.locked():
        if len(cached) > _MAX_CACHED:
            cached.clear()
        cached.update({keys[name]: past for name, past in replay.pasts.items()})
    return known | replay.pasts


class Replay:
    """Goes through conversations, one at a time. What an earlier one has had is no chance in a later one."""

    def __init__(self, request: Request, lessons: Sequence[Memory]) -> None:
        self.pasts = {each.id: Past() for each in lessons}
        self.acts = 0
        # Of the last conversation.
        self.occasions: dict[str, list[Occasion]] = {}
        self.is_outline = False
        self._request, self._placer = request, ActPlacer(request)
        self._judges = {each.id: LineJudge(request, each) for each in lessons if is_about_lines(each)}
        self._watched = [(each, files_of(request, each)) for each in lessons if not is_about_lines(each)]
        self._seen: set[str] = set()

    def through(self, imported: Imported) -> Iterator[None]:
        """It yields now and then, so that the caller can give way."""
        acts, self.is_outline = acts_of(self._request, self._placer, imported)
        self.occasions = {name: [] for name in self.pasts}
        watches = {each.id: Watch(each.details["rule"], covers) for each, covers in self._watched}
        edited: dict[str, str] = {}  # for each lesson, the last of its files
        first = last = None  # of the turn
        for act in acts:
            if act.kind == "prompt":
                self._end_turn(watches, edited, first, last)
                first = last = None
                continue
            first, last = first or act, act
            self._judge(_ParsedAct(act), watches, edited)
            self.acts += 1
            if self.acts % _ACTS_PER_STEP == 0:
                yield
        self._end_turn(watches, edited, first, last)
        for name, occasions in self.occasions.items():
            self.pasts[name].add(imported.conversation, occasions)
        yield

    def _judge(self, parsed: "_ParsedAct", watches: dict[str, Watch], edited: dict[str, str]) -> None:
        act = parsed.act
        is_new = self._is_first_sight(act.key)
        for name, watch in watches.items():
            was_edited = watch.is_edited
            found = watch.edit([act.subject]) if act.kind == "edit" else watch.command(parsed.line)
            if watch.is_edited and not was_edited:
                edited[name] = act.subject
            if is_new:
                self._note(name, act.at, found, act.subject)
        if is_new and act.kind == "edit" and act.new is not None:
            for name, judge in self._judges.items():
                if judge.covers(act.subject):
                    self._note(name, act.at, judge.judge([parsed.change], is_whole=False), act.subject)

    def _end_turn(
        self, watches: dict[str, Watch], edited: dict[str, str], first: Act | None, last: Act | None
    ) -> None:
        if first and last:
            is_new = self._is_first_sight(f"the turn of {first.key}")
            for name, watch in watches.items():
                found = watch.end_of_turn()
                self._note(name, last.at, found if is_new else [], edited.get(name, ""))

    def _is_first_sight(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _note(self, name: str, at: float, found: list[Judgement], what: str) -> None:
        self.occasions[name] += [Occasion(at, each.is_kept, what) for each in found]


@dataclass(frozen=True)
class _ParsedAct:
    """It is parsed once for all the rules."""

    act: Act

    @cached_property
    def line(self) -> CommandLine:
        return CommandLine(self.act.subject, self.act.cwd, self.act.root, self.act.exit_code)

    @cached_property
    def change(self) -> Change:
        return Change(Source(self.act.subject, self.act.old), Source(self.act.subject, self.act.new or ""))


def _scope(lesson: Memory) -> tuple[object, ...]:
    return str(lesson.chosen_anchor), lesson.details.get("allowed")

"""Tries lessons on imported conversations, on git's history and on today's files."""

import math
from collections.abc import Iterator, Sequence

from pmb_lsp.code.commits import MAX_COMMITS, newest_commits
from pmb_lsp.code.files import sources_under
from pmb_lsp.contract.audit import (
    AuditedFile,
    AuditedLesson,
    AuditReport,
    AuditStep,
    PastBreach,
    Tally,
    Tried,
)
from pmb_lsp.domain.evidence import Chance
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.domain.rule import digest_of
from pmb_lsp.engine.checkout.request import PATIENTLY, Request
from pmb_lsp.engine.evidence.chances import outcome_of
from pmb_lsp.engine.evidence.follow_through import require_lesson
from pmb_lsp.engine.evidence.missing import MissingNames
from pmb_lsp.engine.evidence.past import Past, Replay
from pmb_lsp.engine.evidence.past_commits import CommitReplay
from pmb_lsp.engine.memories.proposals import offered_rule, proposed_rule
from pmb_lsp.engine.rules_files.cost import cost_of
from pmb_lsp.engine.rules_files.finding import rules_files
from pmb_lsp.engine.rules_files.problems import problems_in
from pmb_lsp.engine.state.counted_rules import as_counted
from pmb_lsp.engine.steps import Steps, advance
from pmb_lsp.store.records import Records


class Auditor:
    """One for each connection. It holds an audit between steps, so a client that leaves ends its audit."""

    def __init__(self) -> None:
        self._paused: tuple[AuditReport, Steps] | None = None

    def step(self, request: Request, memory_id: str | None, begin: bool) -> AuditStep:
        if self._paused and not begin:
            report, steps = self._paused
        else:
            report = AuditReport(
                lessons=[], rules_files=[], conversations=0, outlined=0, commits=0, has_older_commits=False
            )
            steps = _audit(request, _chosen(request, memory_id), report)
            if memory_id is None:
                steps = _then_rules_files(request, steps, report)
        self._paused = None
        progress = advance(steps, request.engine.priority)
        if not progress["complete"]:
            self._paused = report, steps
        return {**progress, "report": report if progress["complete"] else None}


def _chosen(request: Request, memory_id: str | None) -> list[Memory]:
    if memory_id is not None:
        return [require_lesson(request, memory_id, "audited")]
    return [*filter(request.is_visible, reversed(request.memories(LESSON_KINDS)))]


def _audit(request: Request, lessons: list[Memory], report: AuditReport) -> Steps:
    engine, records = request.engine, request.engine.records
    tried = {each.id: ruled for each in lessons if (ruled := _with_a_rule(each))}
    with engine.locked():
        hooked = records.chances.first_watched()
        # A repeated entry belongs to the conversation in which hooks saw it, or it would count twice.
        conversations = sorted(
            records.acts.conversations(),
            key=lambda each: (hooked.get(each.conversation, math.inf), each.ended_at),
        )
    commits = newest_commits(request.checkout, MAX_COMMITS + 1)
    report["has_older_commits"], commits = len(commits) > MAX_COMMITS, commits[:MAX_COMMITS]
    report["conversations"], report["commits"] = len(conversations), len(commits)
    total = len(conversations) + len(commits) + 1

    replay = Replay(request, [*tried.values()])
    own = [each for each in lessons if "rule" in each.details]
    own += filter(None, (as_counted(each) for each in lessons if not proposed_rule(each)))
    for done, each in enumerate(conversations if tried else []):
        yield from ((done, total) for _ in replay.through(each))
        report["outlined"] += replay.is_outline
        _store(request, each.conversation, own, replay)
    history = CommitReplay(request, [*tried.values()])
    yield from ((len(conversations) + done, total) for done in history.through(commits))
    missing = MissingNames(request, lessons)
    yield from ((total - 1, total) for _ in missing.search())

    for lesson in lessons:
        in_commits = history.pasts.get(lesson.id) if request.checkout.is_git else None
        found = _tried(tried.get(lesson.id), replay.pasts.get(lesson.id), in_commits)
        is_suggested = lesson.id in tried and "rule" not in lesson.details
        with engine.locked():
            repeats = engine.ledger.repeats.get(lesson.id)
        audited: AuditedLesson = {
            "id": lesson.id,
            "content": lesson.content,
            "heading": lesson.heading,
            **(_tried(None, None, None) if is_suggested else found),
            "missing": missing.by_id[lesson.id],
            "times_repeated": repeats.n if repeats else 0,
            "suggested": found if is_suggested else None,
        }
        report["lessons"].append(audited)
    report["lessons"].sort(key=_most_pressing_first)


def _then_rules_files(request: Request, steps: Steps, report: AuditReport) -> Steps:
    progress = (0, 1)
    for progress in steps:
        yield progress
    for source in sources_under(request.checkout.root, rules_files(request)):
        cost, problems = cost_of(request, source), problems_in(request, source, PATIENTLY)
        file = AuditedFile(path=source.path, tokens=cost.tokens, cost=cost.summary, problems=problems)
        report["rules_files"].append(file)
        yield progress


def _with_a_rule(lesson: Memory) -> Memory | None:
    """Its own, or else the one that review offers."""
    if "rule" in lesson.details:
        return lesson
    offered = offered_rule(lesson)
    return offered and offered.lesson


def _store(request: Request, conversation: str, lessons: Sequence[Memory], replay: Replay) -> None:
    """In place of what an earlier audit found. An outline replaces nothing, since it says less."""
    engine, records = request.engine, request.engine.records

    def write() -> None:
        for (lesson_id, rule), chances in news.items():
            records.chances.replace_audited(conversation, lesson_id, rule, chances)

    with engine.locked():
        stored, news = records.chances.of(conversation), {}
        for lesson in lessons:
            rule = digest_of(lesson.details["rule"])
            known = [each for each in stored if (each.memory_id, each.rule) == (lesson.id, rule)]
            audited = [each for each in known if each.turn_id is None]
            since = _watched_since(records, conversation, known)
            found = [
                Chance(lesson.id, lesson.wording, rule, outcome_of(each.is_kept), None, each.at)
                for each in replay.occasions[lesson.id]
                if each.at < since
            ]
            is_better_known = replay.is_outline and audited
            if found != audited and not is_better_known and request.catalog.find(lesson.id):
                news[lesson.id, rule] = found
        if news:
            engine.commit(None, write)


def _watched_since(records: Records, conversation: str, chances: Sequence[Chance]) -> float:
    """From the start of that turn on, hooks have recorded the rule's chances, or still will."""
    first = next((each.turn_id for each in chances if each.turn_id is not None), None)
    turn = records.turns.get(first) if first is not None else records.turns.open_in(conversation)
    return turn.started_at if turn else math.inf


def _tried(lesson: Memory | None, conversations: Past | None, commits: Past | None) -> Tried:
    anchor = lesson.chosen_anchor if lesson else None
    return Tried(
        rule=lesson.details["rule"] if lesson else None,
        anchor=str(anchor) if anchor else None,
        conversations=_tally(conversations),
        commits=_tally(commits),
        examples=[*_breaches(conversations, commits)],
    )


def _tally(past: Past | None) -> Tally | None:
    return Tally(chances=past.chances, broken=past.broken) if past else None


def _breaches(conversations: Past | None, commits: Past | None) -> Iterator[PastBreach]:
    for at, name, what in conversations.examples if conversations else ():
        yield PastBreach(at=at, conversation=name, commit=None, what=what)
    for at, name, what in commits.examples if commits else ():
        yield PastBreach(at=at, conversation=None, commit=name, what=what)


def _most_pressing_first(lesson: AuditedLesson) -> tuple[int, int, bool]:
    tried = lesson["suggested"] or lesson
    broken = sum(each["broken"] for each in (tried["conversations"], tried["commits"]) if each)
    return -broken, -lesson["times_repeated"], not lesson["missing"]

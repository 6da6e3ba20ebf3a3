"""Starts, stops and reports trials, and randomly assigns each conversation to an arm of each, once."""

import secrets
import time
from collections.abc import Sequence

from pmb_lsp.contract.api import TrialChanged
from pmb_lsp.contract.impact import TrialView
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.evidence import ALL_MEMORY, Draw
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.domain.rule import digest_of
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.follow_through import require_lesson
from pmb_lsp.engine.memories.changes import change_evidence
from pmb_lsp.engine.memories.summaries import summarise
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.ledger import obstacle_to_trial
from pmb_lsp.evidence.descriptions import trial_result
from pmb_lsp.evidence.record import Trial, trial_arms
from pmb_lsp.evidence.statistics import OPEN_DRAWS, WITHHOLDING_PROBABILITY, lift


def withheld_from(
    engine: Engine, conversation: str, subagent: str, turn_id: int | None, offered: Sequence[Memory]
) -> list[str]:
    """The ids of those that this conversation must not be volunteered. Call it in a transaction."""
    records = engine.records
    running = {subject for subject, is_running in records.trials.all().items() if is_running}
    if not running:
        return []
    arms = {draw.subject: draw.withheld for draw in records.trials.draws(conversation)}
    seen = {each.memory_id for each in records.surfacings.of(conversation)}
    # Without hooks a breach is seen only where the lesson was shown, which would favour the other arm.
    is_watched = records.conversations.has(conversation, "hooked")

    def is_withheld(lesson: Memory | None, *, may_enrol: bool) -> bool:
        subject, wording = (lesson.id, lesson.wording) if lesson else (ALL_MEMORY, 0)
        if subject in running and subject not in arms and may_enrol:
            arms[subject] = secrets.SystemRandom().random() < WITHHOLDING_PROBABILITY
            rule = lesson.details.get("rule") if lesson and is_watched else None
            draw = Draw(
                subject, wording, arms[subject], turn_id, time.time(), digest_of(rule) if rule else ""
            )
            records.trials.add_draw(conversation, draw, WITHHOLDING_PROBABILITY)
            records.trials.close_draws(subject, draw.at, but_newest=OPEN_DRAWS)
        return subject in running and arms.get(subject, False)

    optional = [each for each in offered if can_be_withheld(engine, each)]
    # A lesson that the conversation already holds cannot be withheld from it.
    if is_withheld(None, may_enrol=any(each.is_lesson and each.id not in seen for each in optional)):
        return [memory.id for memory in optional]
    loaded = engine.workbench.context(conversation, subagent).loaded
    tried = (each for each in optional if not (loaded and loaded.may_come_to_have(each)))
    return [each.id for each in tried if is_withheld(each, may_enrol=each.id not in seen)]


def can_be_withheld(engine: Engine, memory: Memory) -> bool:
    return not memory.pinned and memory.id not in engine.enforcements


def on_trial(engine: Engine, offered: Sequence[Memory]) -> list[str]:
    """What to withhold from a caller whose conversation, and so whose arm of a trial, is unknown."""
    trials = engine.records.trials.all()
    optional = (each.id for each in offered if can_be_withheld(engine, each))
    return [each for each in optional if trials.get(ALL_MEMORY) or trials.get(each)]


def list_trials(request: Request) -> list[TrialView]:
    with request.engine.locked():
        subjects = [*request.engine.ledger.trials]
    return [_trial_view(request, subject) for subject in subjects]


def set_trial(request: Request, memory_id: str | None, running: bool) -> TrialChanged:
    """Of one lesson, or with None of memory as a whole."""
    request.require_person("start or stop a trial")
    subject = ALL_MEMORY if memory_id is None else _subject_of_trial(request, memory_id, starting=running)
    trials = request.engine.records.trials

    def write() -> dict[str, object]:
        before = trials.all().get(subject)
        return {} if bool(before) == running else {"trial": (before, trials.put(subject, running))}

    change = change_evidence(request, subject, "start trial" if running else "stop trial", write)
    trial, summary = _trial_view(request, subject), summarise(request, change)
    if trial["state"] == "paused":
        summary["done"] += f" It is paused, as {trial['reason']}."
    if running and subject and (file := request.memory(subject).details.get("rules_file")):
        summary["done"] += f" It leaves out the conversations of agents that load {file} by themselves."
    return {**trial, **summary}


def _subject_of_trial(request: Request, memory_id: str, *, starting: bool) -> str:
    """A trial can be stopped whatever has become of its lesson."""
    subject = memory_id.strip().upper()
    with request.engine.locked():
        if not starting and subject and subject in request.engine.ledger.trials:
            return subject
    lesson = require_lesson(request, memory_id, "tried")
    if starting and (obstacle := obstacle_to_trial(lesson, is_enforced=request.is_enforced(lesson.id))):
        raise InvalidInputError(f"{lesson.id} cannot be tried: {obstacle}")
    return lesson.id


def _trial_view(request: Request, subject: str) -> TrialView:
    engine = request.engine
    with engine.locked():
        lesson, lifetime = request.catalog.find(subject), engine.ledger.totals(subject)
        arms = engine.ledger.evidence(lesson).trial_arms if lesson else None
    trial = _trial_of(request, subject, lesson) or Trial("stopped", "it was never started")
    arms = arms or trial_arms(lifetime, max((row.wording for row in lifetime.rows), default=0), "")
    given, withheld = arms.given, arms.withheld
    return {
        "lesson_ulid": subject or None,
        "content": lesson.content if lesson else None,
        "running": trial.state == "running",
        "state": trial.state,
        "reason": trial.reason,
        "withholding_probability": WITHHOLDING_PROBABILITY,
        "outcome": arms.outcome,
        "n_given": given.n,
        "n_withheld": withheld.n,
        "given_success_rate": given.rate,
        "withheld_success_rate": withheld.rate,
        "effect": lift(given, withheld),
        "verdict": arms.verdict,
        "summary": trial_result(arms),
    }


def _trial_of(request: Request, subject: str, lesson: Memory | None) -> Trial | None:
    """Its state follows from its lesson's, so no way of changing a lesson can leave it behind."""
    engine = request.engine
    if lesson:
        [located] = request.locate([lesson])
        with engine.locked():
            return engine.ledger.evidence(lesson, located.state).trial
    if subject != ALL_MEMORY:
        return Trial("ended", "the lesson was erased or has left this project")
    with engine.locked():
        has_any = any(can_be_withheld(engine, each) for each in request.catalog.newest(LESSON_KINDS))
        return engine.ledger.trial(subject, None if has_any else "there is no lesson that can be withheld")

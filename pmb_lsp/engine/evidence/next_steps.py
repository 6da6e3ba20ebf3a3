"""The end of the report: which lessons to enforce, reword and retire."""

import time
from collections.abc import Iterable
from typing import get_args

from pmb_lsp.code.tree import Tree
from pmb_lsp.contract.impact import NextStep
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.shapes import action_on
from pmb_lsp.evidence.advice import Advice, Step, advice_on
from pmb_lsp.rules.mentions import missing_globs, missing_tasks
from pmb_lsp.rules.tasks import Tasks


def next_steps(request: Request, lessons: Iterable[Located]) -> list[NextStep]:
    """It reads files, so call it outside the lock."""
    ledger, now, advised = request.engine.ledger, time.time(), []
    for lesson, code, _ in lessons:
        with request.engine.locked():
            evidence, is_enforced = ledger.evidence(lesson, code), lesson.id in request.engine.enforcements
        if advice := advice_on(lesson, evidence, now, is_enforced=is_enforced, is_gone=code == "gone"):
            advised.append((lesson, advice))
    tasks = Tasks(Tree(request.tracker.listing))
    # Enforcing a rule that nobody can keep would only block the agent. Review has it.
    advised = [each for each in advised if each[1].step != "enforce" or not _is_dead(tasks, each[0])]
    advised.sort(key=lambda each: (get_args(Step).index(each[1].step), -each[1].weight))
    return [_next_step(*each) for each in advised]


def _is_dead(tasks: Tasks, lesson: Memory) -> bool:
    rule = lesson.details["rule"]
    return lesson.scope == "project" and bool(missing_tasks(tasks, rule) or missing_globs(tasks.tree, rule))


def _next_step(lesson: Memory, advice: Advice) -> NextStep:
    command, action = {
        "enforce": ("edit {} --enforce", action_on(lesson, "Enforce its rule", "pmb.edit", enforce=True)),
        "reword": ("edit {} --text TEXT", action_on(lesson, "Reword", "pmb.edit", asks="text")),
        "retire": ("forget {}", action_on(lesson, "Forget", "pmb.forget")),
    }[advice.step]
    return {
        "step": advice.step,
        "lesson_ulid": lesson.id,
        "content": lesson.content,
        "reason": advice.reason,
        "command": f"pmb-lsp {command.format(lesson.id)}",
        "action": action,
    }

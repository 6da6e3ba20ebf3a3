"""Rules that can no longer fire, or no longer be kept. A lost anchor is already in review as stale."""

import time
from collections.abc import Iterator

from pmb_lsp.agents.wiring.enforcement import is_reported
from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.features import why_unchecked
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import ABOUT_LINES, Rule, form_of
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.rules.mentions import missing_globs, missing_tasks, uninstalled_programs
from pmb_lsp.rules.tasks import Tasks
from pmb_lsp.workspace.hooked import note_hooked, was_hooked

_OVERRULED_DAYS = 30


class DeadRules:
    """For one review. It reads files, so use it outside the lock."""

    def __init__(self, request: Request) -> None:
        self._request, self._tasks = request, Tasks(Tree(request.tracker.listing))
        self._reported: dict[tuple[str, ...], bool] = {}  # by a rule's keys

    def concerns(self, lesson: Memory) -> Iterator[tuple[str, str]]:
        """A user-wide rule may have its files and its commands in another project."""
        if lesson.state != "live" or not (rule := lesson.details.get("rule")):
            return
        programs = uninstalled_programs(self._tasks, rule) if lesson.scope == "project" else []
        globs = missing_globs(self._tasks.tree, rule) if lesson.scope == "project" else []
        causes = [f"`{each}` matches no file" for each in globs]
        tasks = missing_tasks(self._tasks, rule) if lesson.scope == "project" else []
        causes += [f"this project has no `{each}`" for each in tasks]
        if causes:
            yield "dead rule", printable(f"its rule no longer works: {', and '.join(causes)}")
        # The agent may have a PATH or hooks that cannot be seen from here, so a person can overrule these.
        doubts = [f"`{each}` is not installed" for each in programs]
        if self._is_unhooked(lesson, rule):
            doubts.append("no agent's hooks report to it any more; `pmb-lsp setup` connects them")
        if reason := why_unchecked(rule):
            doubts = [reason]
        if doubts and not _is_overruled(lesson):
            yield "idle rule", printable(f"its rule cannot work here: {', and '.join(doubts)}")

    def _is_unhooked(self, lesson: Memory, rule: Rule) -> bool:
        """Editors and `check` apply a rule about lines without any hook, though they refuse nothing."""
        checkout = self._request.checkout
        if form_of(rule) in ABOUT_LINES and not self._request.is_enforced(lesson.id):
            return False
        if (keys := tuple(rule)) not in self._reported:
            self._reported[keys] = is_reported(checkout, rule)
            if self._reported[keys]:  # an earlier version or a teammate may have wired them
                note_hooked(checkout)
        return not self._reported[keys] and was_hooked(checkout)


def _is_overruled(lesson: Memory) -> bool:
    is_confirmed = lesson.action == "confirm" and is_person(lesson.revised_by)
    return is_confirmed and time.time() - lesson.revised_at < _OVERRULED_DAYS * DAY

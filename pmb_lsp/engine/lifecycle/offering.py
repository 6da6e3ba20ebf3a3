"""Chooses what a hook volunteers. Usually nothing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.domain.evidence import Run
from pmb_lsp.domain.framing import note_line
from pmb_lsp.domain.memory import CORRECTION, Memory
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.evidence.judging import Breach, Judging
from pmb_lsp.engine.evidence.workbench import Work
from pmb_lsp.engine.lifecycle.notes import Offer
from pmb_lsp.engine.serving import Serving, by_standing
from pmb_lsp.outcomes.journal import listed

_PATH = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")
_MAX_FILES = 20
_READ_OF_A_PROMPT = 4_000


class Offering(Serving, Judging):
    def _for_prompt(self, conversation: str, prompt: str, cwd: str) -> list[Offer]:
        root, bench = self.caller.checkout.root, self.engine.workbench
        named = self._files(cwd, _PATH.findall(prompt[:_READ_OF_A_PROMPT]))
        with self.engine.locked():
            edited = list(bench.edits[root].files) if root in bench.edits else []
            in_play = [*bench.context(conversation).in_play, *edited[-_MAX_FILES:]]
        favoured = {lesson.id for path in in_play for lesson in self._lessons_on_file(path)}
        found = self._relevant_to(prompt, favoured, lessons_only=True)
        matches = {each.memory.id: each for each in found.lessons}
        wanted = {each.memory.id: each.memory for each in found.lessons}
        naming: dict[str, str] = {}
        for path in named:
            for lesson in self._lessons_on_file(path):
                wanted.setdefault(lesson.id, lesson)
                naming.setdefault(lesson.id, f"the prompt names {path}")
        # The best few, and then only the new ones: a repeated prompt must not dig up ever weaker matches.
        ranked = sorted(wanted.values(), key=lambda lesson: lesson.scope == "user")
        best = self._first(self.engine.settings.prepare_max_lessons, self._unknown_to_agent(ranked))
        new = {each.id for each in self._absent(conversation, (located.memory for located in best))}
        reasons = naming | {each: matches[each].why for each in new if each in matches}
        return [Offer(each, reasons[each.memory.id]) for each in best if each.memory.id in new]

    def _for_files(self, conversation: str, paths: Sequence[str]) -> list[Offer]:
        where = {lesson.id: (lesson, path) for path in paths for lesson in self._lessons_on_file(path)}
        new = self._absent(
            conversation, self._unknown_to_agent(by_standing(each for each, _ in where.values()))
        )
        return [
            Offer(each, f"the agent touched {where[each.memory.id][1]}")
            for each in self._first(self.engine.settings.prepare_max_lessons, new)
        ]

    def _for_breaches(
        self, conversation: str, work: Work, paths: Sequence[str]
    ) -> list[tuple[Offer, list[Breach]]]:
        """Each broken rule, even if its lesson has been shown, but each line only once."""
        with self.engine.locked():
            ruled, known = self.engine.catalog.ruled(), self.engine.records.surfacings.caught(conversation)
        changes = ruled and work.snapshot.changes(paths)
        found = []
        for lesson in ruled if changes else ():
            if new := [
                each for each in self._breaches(lesson, changes or []) if (lesson.id, each.key) not in known
            ]:
                places = listed([f"{each.path}:{each.line + 1}" for each in new])
                found += [
                    (
                        Offer(
                            each, f"the edit breaks its rule at {places}", f"your edit breaks it at {places}"
                        ),
                        new,
                    )
                    for each in self._first(1, [lesson])
                ]
        return found

    def _for_errors(self, conversation: str, runs: Sequence[Run]) -> list[str]:
        """Call it in the lock."""
        offered, notes = self.engine.workbench.context(conversation).offered_fixes, []
        for error in {run.error for run in runs if run.error} - offered:
            if fix := self.engine.records.outcomes.fix_for(error):
                offered.add(error)
                steps = [f"running `{command}`" for command in fix.commands]
                steps += [f"editing {listed(fix.places)}"] if fix.places else []
                source = ["observation from pmb-lsp", format_moment(fix.at)[:10]]
                notes.append(
                    note_line(
                        source, f'Last time, the error "{error}" went away after {" and ".join(steps)}.'
                    )
                )
        return notes

    def _files(self, cwd: str, written: Iterable[str]) -> list[str]:
        """Those that are files of this checkout, as anchors spell them."""
        checkout = self.caller.checkout
        paths = (
            checkout.relative(Path(cwd) / each) for each in list(written)[:_MAX_FILES] if "\0" not in each
        )
        return list(dict.fromkeys(path for path in paths if path and stamp_of(checkout, path)))

    def _lessons_on_file(self, path: str) -> list[Memory]:
        if source := saved_source(self.caller.checkout, path):
            return [memory for memory, at in self._memories_on(source) if memory.is_lesson and at.is_found]
        with self.engine.locked():  # it is binary, or huge
            anchored = self.engine.catalog.anchored_to(path)
        return [
            memory
            for memory in anchored
            if memory.is_lesson and memory.anchor and covers(memory.anchor, path)
        ]

    def _absent(self, conversation: str, lessons: Iterable[Memory]) -> list[Memory]:
        with self.engine.locked():
            present = self.engine.records.surfacings.present_in(conversation)
            compacted_at = self.engine.workbench.context(conversation).compacted_at
        return [
            each
            for each in lessons
            if (each.id, each.wording) not in present
            # The person said it in this very conversation.
            and not (
                each.details.get("source") == CORRECTION
                and each.session == conversation
                and each.revised_at > compacted_at
                and each.is_as_recorded
            )
        ]

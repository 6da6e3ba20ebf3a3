"""Judges a person's edit of a lesson's code by the last run of each check that saw it saved."""

import os
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from pmb_lsp.code.changes import committed_source
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.evidence import EDITED, Run, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.workbench import EditedFile, Edits, Version
from pmb_lsp.outcomes.classify import turn_result
from pmb_lsp.outcomes.same_run import checks_of
from pmb_lsp.store.turns import CheckoutState, Edit
from pmb_lsp.workspace.checkout import Checkout, head_commit


@dataclass
class Seen:
    """What was on disk when a run began, against what earlier runs saw."""

    began: float
    head: str
    last_saved_at: float = 0
    # By the person: each lesson, the version that they saved, and the digest of its code there.
    edited: dict[str, tuple[Memory, Version, int]] = field(default_factory=dict)
    replaced: dict[str, float] = field(default_factory=dict)  # by anyone: when each lesson's code changed


class EditorTurns:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.engine = request.engine
        self.checkout = request.checkout

    def note_change(self, before: Source, text: str) -> None:
        """An editor's text has changed: by typing, or because the file has."""
        if not all(map(self._has_hooks, self._request.agent_turns_at(time.time()))):
            return  # an agent without hooks may be writing through the editor, and would not say so
        with self.engine.workbench.editing:
            self._resume()
            with self.engine.locked():
                file = self.engine.workbench.edits.setdefault(self.checkout.root, Edits()).file(before)
            self._look_at(file, text)
            file.unsaved = None if text == file.versions[-1].source.text else text
        if file.unsaved is not None:
            self._share_checkout()

    def note_save(self, path: str) -> None:
        """During an agent's turn, only this tells a change that was saved at once from a reload."""
        with self.engine.workbench.editing:
            if (file := self._edits.files.get(path)) is None:
                return
            self._look_at(file, None)
            last, turns = file.versions[-1], self._request.agent_turns_at(time.time())
            is_this_save = file.stamp and file.stamp.changed_at == last.saved_at
            if is_this_save and turns and not self._has_agent_acted(path, last.saved_at):
                file.versions[-1] = last._replace(by_person=True)
                self._share_checkout()

    def note_agents_edit(self, paths: Iterable[str]) -> None:
        """Some agents write through the editor, where that looks like typing."""
        with self.engine.workbench.editing:
            for file in filter(None, map(self._edits.files.get, paths)):
                self._look_at(file, None)
                if len(file.versions) > 1:
                    file.versions[-1] = file.versions[-1]._replace(by_person=False)
                file.unsaved = None

    def is_person_at_work(self, open_turns: Iterable[Turn]) -> bool:
        """Hooks claim their agent's runs, so beside them a person who types is taken to run the rest."""
        has_typed = self._edits.shows_a_person or bool(self._open_edits())
        return has_typed and all(map(self._has_hooks, open_turns))

    def seen_by(self, run: Run) -> Seen:
        """Call it with the workbench's `editing` lock. It reads files and runs git."""
        seen = Seen(run.at - (run.seconds or 0), head_commit(self.checkout))
        open_edits = self._resume()
        saves = (state.last_saved_at for edit in open_edits for state in edit.outcomes.values())
        seen.last_saved_at = max((at for at in saves if at <= seen.began), default=0)
        for file in list(self._edits.files.values()):
            self._look_at(file, None)
            versions = _up_to(file, seen.began)
            newest = versions[-1]
            seen.last_saved_at = max(seen.last_saved_at, newest.saved_at)
            if len(versions) == 1:
                continue
            for lesson in self._changed(versions[0], newest):
                seen.replaced[lesson.id] = versions[1].saved_at
            start = next((each for each in reversed(versions) if not each.by_person), versions[0])
            for lesson in self._changed(start, newest):
                seen.edited[lesson.id] = (lesson, newest, self._digest(lesson.id, newest))
                seen.replaced[lesson.id] = versions[1].saved_at
        return seen

    def judge(self, seen: Seen, outcome_ids: list[int]) -> None:
        """In a transaction, for the outcomes of a run that is reported for the first time."""
        state, judged = CheckoutState(seen.last_saved_at, seen.head), self._open_edits()
        for file in self._edits.files.values():
            del file.versions[: len(_up_to(file, seen.began)) - 1]
        for edit in judged:
            edit.replaced_at = min(edit.replaced_at, seen.replaced.get(edit.lesson_id, edit.replaced_at))
        # Long after an edit, and with other code changed since, a run says little about it.
        recently = seen.began - self.engine.settings.turn_idle_seconds
        judged = [
            *(each for each in judged if each.saved_at > recently or state in each.outcomes.values()),
            *(self._begin(*each) for each in seen.edited.values()),
        ]
        for edit in judged:
            if edit.saved_at <= seen.began < edit.replaced_at:
                edit.outcomes |= dict.fromkeys(outcome_ids, state)
        self.engine.records.open_edits.close(self._open_edits())
        self.engine.records.open_edits.save(judged)

    def update_results(self) -> None:
        """In a transaction."""
        if not (judged := self._open_edits()):
            return
        records = self.engine.records
        outcomes = records.outcomes.since(self._request.root, min(each.saved_at for each in judged))
        for edit in judged:
            runs = [(each.run, edit.outcomes[each.id]) for each in outcomes if each.id in edit.outcomes]
            counted = (run for at, (run, state) in enumerate(runs) if not _is_excused(run, state, runs[:at]))
            records.turns.set_result(edit.turn_id, turn_result(checks_of(counted)))

    @property
    def _edits(self) -> Edits:
        return self.engine.workbench.edits.get(self.checkout.root) or Edits()

    def _open_edits(self) -> list[Edit]:
        with self.engine.locked():
            return self.engine.records.open_edits.of(self._request.root)

    def _resume(self) -> list[Edit]:
        """Follows the files of an earlier engine's edits. Returns all the open edits."""
        edits = self._open_edits()
        for path in {each.path for each in edits} - self._edits.files.keys():
            saved = Version(saved_source(self.checkout, path) or Source(path, ""), 0, by_person=False)
            in_file = (each for each in edits if each.path == path)
            replaced = [each for each in in_file if each.digest != self._digest(each.lesson_id, saved)]
            with self.engine.locked():
                if replaced:  # nobody saw when, so no further run is known to have seen them
                    self.engine.commit(None, partial(self.engine.records.open_edits.close, replaced))
                self.engine.workbench.edits.setdefault(self.checkout.root, Edits()).file(saved.source)
        return edits

    def _digest(self, lesson_id: str, version: Version) -> int:
        _, lines = self._code_of_lessons(version.source).get(lesson_id, (None, []))
        return zlib.crc32(str(lines).encode())

    def _begin(self, lesson: Memory, version: Version, digest: int) -> Edit:
        saved_at = version.saved_at
        records, conversation = self.engine.records, f"editor-{os.urandom(8).hex()}"
        turn_id = records.turns.begin(conversation, PERSON, self._request.root, saved_at)
        records.turns.stop(turn_id, saved_at)
        records.surfacings.add(lesson, EDITED, conversation, turn_id)
        return Edit(turn_id, lesson.id, version.source.path, digest, saved_at)

    def _look_at(self, file: EditedFile, in_editor: str | None) -> None:
        """No save is missed, since the editor's text changes between any two."""
        last = file.versions[-1]
        path = last.source.path
        if (stamp := stamp_of(self.checkout, path)) == file.stamp:
            return
        file.stamp, saved = stamp, saved_source(self.checkout, path) or Source(path, "")
        if saved.text != last.source.text:
            saved_at = stamp.changed_at if stamp else time.time()
            version = Version(saved, saved_at, by_person=False, head=head_commit(self.checkout))
            file.add(version._replace(by_person=self._is_by_person(file, version, in_editor)))
            file.unsaved = None if saved.text == file.unsaved else file.unsaved

    def _is_by_person(self, file: EditedFile, version: Version, in_editor: str | None) -> bool:
        """An editor may tell of the last keystrokes after it has saved them, which looks like a reload."""
        text, last, was_typing = version.source.text, file.versions[-1], file.unsaved is not None
        if text == file.unsaved:
            return True
        if self._request.agent_turns_at(version.saved_at):
            return was_typing and text == in_editor
        if text == committed_source(self.checkout, version.head, version.source.path).text:
            # Taking one's own change back is an edit. What git checks out from another commit is not.
            return last.by_person and last.head == version.head
        return was_typing or text == in_editor

    def _changed(self, before: Version, after: Version) -> list[Memory]:
        """The lessons whose code differs, or is gone."""
        if before is after:
            return []
        old, new = self._code_of_lessons(before.source), self._code_of_lessons(after.source)
        return [lesson for key, (lesson, _) in (old | new).items() if old.get(key) != new.get(key)]

    def _code_of_lessons(self, source: Source) -> dict[str, tuple[Memory, list[int]]]:
        return {
            memory.id: (memory, list(filter(None, source.line_digests[at.lines.start : at.lines.stop])))
            for memory, at in memories_on(self._request, source)
            if memory.is_lesson and at.lines
        }

    def _share_checkout(self) -> None:
        """What changes on disk is no longer all an agent's."""
        with self.engine.locked():
            for work in self.engine.workbench.turns.values():
                work.is_shared |= work.root == self.checkout.root

    def _has_agent_acted(self, path: str, since: float) -> bool:
        bench, root = self.engine.workbench, self.checkout.root
        with self.engine.locked():
            edits = [at for at, _, file in bench.touches if file == root / path]
            commands = [at for work in bench.turns.values() if work.root == root for at, _ in work.commands]
        return any(at >= since for at in edits + commands)

    def _has_hooks(self, turn: Turn) -> bool:
        with self.engine.locked():
            return self.engine.records.conversations.has(turn.conversation, "hooked")


def close_edits(engine: Engine, checkout: Checkout) -> None:
    """An agent's turn takes over, so no later run judges the person's edits. Call it in the lock."""
    engine.workbench.edits.pop(checkout.root, None)
    if edits := engine.records.open_edits.of(str(checkout.root)):
        engine.commit(None, partial(engine.records.open_edits.close, edits))


def _up_to(file: EditedFile, moment: float) -> list[Version]:
    return [file.versions[0], *(each for each in file.versions[1:] if each.saved_at <= moment)]


def _is_excused(run: Run, state: CheckoutState, earlier: list[tuple[Run, CheckoutState]]) -> bool:
    """A check that passed with the edit, and stopped passing once other code changed, is not its doing."""
    return run.check.result != "pass" and any(
        then != state and turn_result([run.check, other.check]) == "pass" for other, then in earlier
    )

"""The dialogues of `pmb-lsp pick`: choosing a memory, and what to do with it."""

import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from pmb_lsp.cli.common import credit, one_line, warn
from pmb_lsp.cli.memories import history
from pmb_lsp.cli.questions import ask_text, choose
from pmb_lsp.code.files import saved_source
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.views import Action, ListedMemory
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import EVENT_KINDS, LESSON_KINDS
from pmb_lsp.domain.text import printable, require_text
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.processes import find_program

_MARGIN = 4  # of a numbered list
_RESULTS = 9


class Cursor(NamedTuple):
    path: str  # from the checkout's root
    row: int  # from 1


@dataclass(frozen=True, slots=True)
class Picker:
    RECENT_TURNS = 3

    api: Api
    root: Path
    cursor: Cursor | None

    def add(self) -> None:
        everywhere = {"The whole project": (None, "project"), "Every project": (None, "user")}
        here = [f"{self.cursor.path}:{self.cursor.row}", self.cursor.path] if self.cursor else []
        places = {anchor: (anchor, "project") for anchor in here} | everywhere
        # The file may change while the person types, and the row is of the text that they saw.
        seen = self.cursor and saved_source(find_checkout(self.root), self.cursor.path)
        # The place is asked last, so that a refused one does not cost the text.
        text = require_text(ask_text("Lesson"), "the lesson")
        while True:
            anchor, scope = places[choose("It is about", list(places))]
            source = seen.text if seen and anchor == here[0] else None
            try:
                self.api.memories.remember(text=text, anchor=anchor, scope=scope, rule=None, source=source)
            except (InvalidInputError, NotFoundError) as error:
                warn(str(error))
            else:
                click.echo("Remembered.")
                return

    def edit(self) -> None:
        self._edit(self._one_of("Edit", self._nearest_first()))

    def forget(self) -> None:
        self._forget(self._one_of("Forget", self._nearest_first()))

    def restore(self) -> None:
        forgotten = self.api.browsing.memories(kind=None, forgotten=True)
        _say("Restored.", self.api.corrections.restore(memory_id=self._one_of("Restore", forgotten)["id"]))

    def pin(self) -> None:
        self._pin(self._one_of("Pin or unpin", self._nearest_first()))

    def mark(self) -> None:
        lesson = self._one_of(
            "Mark", [each for each in self._nearest_first() if each["kind"] in LESSON_KINDS]
        )
        self._mark(lesson, followed=choose("It was", ["followed", "ignored"]) == "followed")

    def jump(self) -> None:
        self._jump(self._one_of("Go to", [each for each in self._nearest_first() if each["anchor"]]))

    def search(self) -> None:
        recalled = self.api.search.recall(query=ask_text("Search"), top_k=_RESULTS)
        if notice := recalled.get("notice"):
            warn(notice)
        if not self._open_one_of([each["ulid"] for each in recalled["results"] if each["score"] > 0]):
            click.echo("Nothing matches.")

    def told(self) -> None:
        turns = self.api.browsing.told(limit=self.RECENT_TURNS)
        self._open_one_of(
            [each["id"] for turn in turns for each in turn["lessons"] if each["state"] == "live"]
        )

    def review(self) -> None:
        while entries := self.api.browsing.review():
            entry = choose("Look at", entries, lambda each: _listed(each, *each["reasons"]), optional=True)
            self._open(entry["id"], entry["actions"])
            click.echo()
        click.echo("Nothing needs a look.")

    def _nearest_first(self) -> list[ListedMemory]:
        """Those at or above the cursor, the rest of its file, then all others, lessons before the rest."""
        live = [
            m for m in self.api.browsing.memories(kind=None, forgotten=False) if m["kind"] not in EVENT_KINDS
        ]
        live.sort(key=lambda memory: memory["kind"] not in LESSON_KINDS)
        if not self.cursor:
            return live
        lines_above = {
            each["id"]: self.cursor.row - 1 - each["spans"][0][0]
            for each in self.api.editor.annotations(path=self.cursor.path)
        }
        near = sorted(lines_above, key=lambda each: (lines_above[each] < 0, abs(lines_above[each])))
        return sorted(
            live, key=lambda memory: near.index(memory["id"]) if memory["id"] in near else len(near)
        )

    def _one_of(self, verb: str, memories: Sequence[ListedMemory]) -> ListedMemory:
        if not memories:
            raise NotFoundError(f"there is nothing to {verb.lower()}")
        return choose(verb, memories, _listed)

    def _open_one_of(self, ids: Sequence[str]) -> bool:
        memories = [self.api.browsing.show(memory_id=each, patient=False) for each in dict.fromkeys(ids)]
        if memories:
            self._open(choose("Open", memories, _listed, optional=True)["id"])
        return bool(memories)

    def _open(self, memory_id: str, suggested: Sequence[Action] = ()) -> None:
        memory = self.api.browsing.show(memory_id=memory_id)
        click.secho(printable(f"\n{memory['content']}"), bold=True)
        click.echo(printable("\n".join([f"From {credit(memory)}", *memory["evidence"], ""])))
        actions: dict[str, Callable[[ListedMemory], None]] = {
            each["label"]: partial(self._perform, each) for each in suggested
        }
        actions |= {"Edit": self._edit, "Forget": self._forget}
        actions["Unpin" if memory["pinned"] else "Pin"] = self._pin
        if memory["anchor"]:
            actions["Go to its code"] = self._jump
        if memory["kind"] in LESSON_KINDS:
            actions["Mark followed"] = partial(self._mark, followed=True)
            actions["Mark ignored"] = partial(self._mark, followed=False)
        if memory["trial"]:
            on = memory["trial"] == "offered"
            label = "Start a trial" if on else "Stop its trial"
            actions[label] = partial(
                self._perform, Action(label=label, command="pmb.trial", argument={"on": on})
            )
        actions["History"] = self._history
        actions |= {each["label"]: partial(self._perform, each) for each in _rarer_actions(memory)}
        actions[choose("Action", list(actions), optional=True)](memory)

    def _perform(self, action: Action, memory: ListedMemory) -> None:
        argument = {"id": memory["id"], "revision": memory["revision"], **action["argument"]}
        if field := action.get("asks"):
            answer = ask_text(field.capitalize(), memory["content"] if field == "text" else "")
            self._save(action["command"], argument, field, answer)
            click.echo("Done.")
        else:
            _say("Done.", perform(self.api, action["command"], argument))

    def _save(self, command: str, argument: dict[str, object], field: str, answer: str) -> None:
        """After somebody else's change, which is shown, the answer is offered again."""
        while True:
            try:
                perform(self.api, command, argument | {field: require_text(answer, f"the {field}")})
                return
            except ChangedMeanwhileError as error:
                warn(str(error))
                argument = argument | {"revision": error.revision}
                answer = ask_text("Enter saves yours over that, and Ctrl+C keeps it", answer)

    def _history(self, memory: ListedMemory) -> None:
        click.get_current_context().invoke(history, memory_id=memory["id"], workspace=self.root)

    def _edit(self, memory: ListedMemory) -> None:
        if (text := ask_text("Text", memory["content"])) == memory["content"]:
            click.echo("Unchanged.")
            return
        self._save("pmb.edit", {"id": memory["id"], "revision": memory["revision"]}, "text", text)
        click.echo("Edited.")

    def _forget(self, memory: ListedMemory) -> None:
        if also := self.api.corrections.forget(memory_id=memory["id"], revision=memory["revision"])["also"]:
            click.echo(also)
        if ask_text("Forgotten. Type u to undo, or press Enter").casefold() in ("u", "undo"):
            self.api.corrections.restore(memory_id=memory["id"])
            click.echo("Restored.")

    def _pin(self, memory: ListedMemory) -> None:
        seen = {"id": memory["id"], "revision": memory["revision"]}
        perform(self.api, "pmb.pin", {**seen, "pinned": not memory["pinned"]})
        click.echo("Unpinned." if memory["pinned"] else "Pinned.")

    def _mark(self, lesson: ListedMemory, *, followed: bool) -> None:
        self.api.evidence.mark_lesson(memory_id=lesson["id"], followed=followed)
        click.echo(f"Marked {'followed' if followed else 'ignored'}.")

    def _jump(self, memory: ListedMemory) -> None:
        if (place := self.api.browsing.locate(memory_id=memory["id"])) is None:
            raise NotFoundError(f"its code is not in this checkout: {memory['anchor']}")
        target = f"{place['path']}:{place['line'] + 1}"
        click.echo(printable(target))  # an editor's terminal makes this a link
        # Some Linux distributions call Zed's command zeditor, since ZFS has a zed.
        if os.environ.get("ZED_TERM") and (zed := find_program("zeditor") or find_program("zed")):
            subprocess.run([zed, target], check=False)


def _say(done: str, answer: object) -> None:
    also = answer.get("also") if isinstance(answer, dict) else None
    click.echo(f"{done} {also}" if also else done)


def _rarer_actions(memory: ListedMemory) -> list[Action]:
    undo = Action(label="Undo its last change", command="pmb.undo", argument={})
    if memory["scope"] == "user":
        return [
            undo,
            Action(label="Make project-only", command="pmb.move", argument={"scope": "project"}),
        ]
    return [
        undo,
        Action(label="Make user-wide", command="pmb.move", argument={"scope": "user"}),
        Action(label="Share with the team", command="pmb.share", argument={}),
    ]


def _listed(memory: ListedMemory, *remarks: str) -> str:
    place = memory["anchor"] or ("every project" if memory["scope"] == "user" else "whole project")
    traits = [place, memory["summary"] or memory["kind"], memory["pinned"] and "pinned"]
    details = " · ".join(str(each) for each in [*traits, *(remarks or [memory["stale"] and "stale"])] if each)
    return f"{one_line(memory['content'], _MARGIN).lstrip()}\n{one_line(details, _MARGIN)}"

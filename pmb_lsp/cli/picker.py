"""The `pick` command: questions in a terminal, for an editor that has no prompts of its own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from pmb_lsp.cli.checks import run
from pmb_lsp.cli.common import command, credit, engine_api, one_line, warn
from pmb_lsp.cli.memories import history
from pmb_lsp.code.files import saved_source
from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import Argument, perform, place_of
from pmb_lsp.contract.pages import rule_actions, trigger_actions
from pmb_lsp.contract.rule_forms import RuleChoice, RuleField, rule_choices
from pmb_lsp.contract.sentences import on_branch, rule_lines, trigger_lines
from pmb_lsp.contract.views import Action, ActionableMemory, ListedMemory
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import EVENT_KINDS, LESSON_KINDS
from pmb_lsp.domain.text import printable, require_text
from pmb_lsp.domain.times import format_moment
from pmb_lsp.workspace.checkout import Checkout, find_checkout, find_git_project
from pmb_lsp.workspace.processes import find_program

_MARGIN = 4  # of a numbered list
_FEWEST, _MOST = 3, 9  # of its entries that are shown at once
_RESULTS = 9
_UNDO = ("u", "undo")
_RECENT_TURNS = 3
_EXPLAINED_TURNS = 5  # an editor's terminal is low, and the newest is the first to scroll away
_DIALOGUES = (
    "add",
    "edit",
    "triggers",
    "rule",
    "forget",
    "restore",
    "pin",
    "mark",
    "jump",
    "search",
    "review",
    "told",
    "why",
)
_LISTS = {
    "commands": "The starts of the commands that it concerns, such as git commit.",
    "when": "Tasks or symptoms in which it matters.",
}
_ANOTHER = "Why not another lesson?\n    Choose any lesson, to see why it was told or not"
_TEST_COMMANDS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pytest.ini": "pytest",
    "pyproject.toml": "pytest",
    "package.json": "npm test",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "Makefile": "make test",
}

_Option = TypeVar("_Option")


@command(with_json=False)
@click.argument("action", type=click.Choice([*_DIALOGUES, "test"]))
@click.option("--at", metavar="FILE:ROW", help="The cursor, with rows from 1 (default: that of Zed's task).")
@click.pass_context
def pick(context: click.Context, action: str, at: str | None, workspace: Path) -> None:
    """Act on a lesson by answering questions. Zed's tasks run this.

    Examples:
      pmb-lsp pick review
      pmb-lsp pick add --at shop/money.py:12
    """
    if action == "test":
        context.invoke(run, words=_ask_for_test_command(workspace), workspace=workspace)
    else:
        checkout, cursor = _place(workspace, at)
        getattr(Picker(engine_api(checkout.root), checkout, cursor), action)()


class Cursor(NamedTuple):
    path: str  # from the checkout's root
    row: int  # from 1

    def __str__(self) -> str:
        return f"{self.path}:{self.row}"


@dataclass(frozen=True, slots=True)
class Picker:
    """Each public method is one dialogue. The actions, their messages and their undo are the server's."""

    api: Api
    checkout: Checkout
    cursor: Cursor | None

    def add(self) -> None:
        places: dict[str, dict[str, object]] = {"The whole project": {}, "Every project": {"scope": "user"}}
        if self.cursor:
            # The file may change while the person types, and the row is of the text that they saw.
            seen = saved_source(self.checkout, self.cursor.path)
            line, file = str(self.cursor), self.cursor.path
            places = {line: {"anchor": line, "source": seen and seen.text}, file: {"anchor": file}, **places}
        # The place is asked last, so that a refused one does not cost the text.
        text = require_text(_ask_text("Lesson"), "the lesson")
        while True:
            place = places[_choose("It is about", list(places))]
            try:
                answer = perform(self.api, "pmb.remember", {"text": text, **place})
                break
            except (InvalidInputError, NotFoundError) as error:
                warn(str(error))
        typed = self._report(answer, "t to choose when it is given", "r to give it a rule")
        if typed in ("t", "r"):
            self._offer(answer["id"], trigger_actions if typed == "t" else rule_actions)

    def edit(self) -> None:
        self._run_named(_one_of("Edit", self._nearest_first()), "pmb.edit", asks="text")

    def triggers(self) -> None:
        self._offer(_one_of("Change", self._lessons())["id"], trigger_actions)

    def rule(self) -> None:
        self._offer(_one_of("Change", self._lessons())["id"], rule_actions)

    def forget(self) -> None:
        self._pick_and_run("Forget", self._nearest_first(), "pmb.forget")

    def restore(self) -> None:
        self._pick_and_run("Restore", perform(self.api, "pmb.list", {"forgotten": True}), "pmb.restore")

    def pin(self) -> None:
        self._pick_and_run("Pin or unpin", self._nearest_first(), "pmb.pin")

    def mark(self) -> None:
        self._run_named(_one_of("Mark", self._lessons()), "pmb.markFollowed", "pmb.markIgnored")

    def jump(self) -> None:
        self._jump(_one_of("Go to", [each for each in self._nearest_first() if each["anchor"]]))

    def search(self) -> None:
        query = _ask_text("Search [Enter: list all]")
        if not (memories := self._matching(query) if query else self._nearest_first()):
            click.echo("Nothing matches.")
        elif len(chosen := _choose_some("Open", memories, _listed, optional=True)) == 1:
            self._open(chosen[0]["id"])
        else:
            self._offer_selection([self._as_seen(each) for each in chosen])

    def told(self) -> None:
        replies = perform(self.api, "pmb.told", {"limit": _RECENT_TURNS})
        for each in reversed(replies):  # so that the newest stays on the screen
            heading = f"{format_moment(each['at'])} · {each['recipient']} · {each['occasion']}"
            click.secho(printable(heading), bold=True)
            click.echo(printable(textwrap.indent(each["text"], "  │ ", lambda _: True)) + "\n")
        if not replies:
            click.echo("No agent has been told anything yet.")
        labels = {"": _ANOTHER}  # by id
        for lesson in (lesson for each in replies for lesson in each["lessons"]):
            if lesson["state"] == "live" and lesson["id"] not in labels:
                remarks = filter(None, [lesson["standing"], f"why: {lesson['why']}", lesson["follow"]])
                labels[lesson["id"]] = _two_lines(lesson["content"], remarks)
        if memory_id := _choose("Open", list(labels), labels.__getitem__, optional=True):
            self._open(memory_id)
        else:
            self.why()

    def why(self) -> None:
        self._explain(_one_of("Explain", self._lessons()))

    def review(self) -> None:
        while entries := perform(self.api, "pmb.review", {}):
            chosen = _choose_some(
                "Look at", entries, lambda each: _listed(each, *each["reasons"]), optional=True
            )
            if len(chosen) == 1:
                self._open(chosen[0]["id"], chosen[0]["actions"], chosen[0]["reasons"])
            else:
                for entry in chosen:
                    _introduce(entry, entry["reasons"])
                self._offer_selection(chosen)
            click.echo()
        click.echo("Nothing needs a look.")

    def _nearest_first(self) -> list[ListedMemory]:
        """Those at or above the cursor, the rest of its file, then all others, lessons before the rest."""
        live = [each for each in perform(self.api, "pmb.list", {}) if each["kind"] not in EVENT_KINDS]
        live.sort(key=lambda memory: memory["kind"] not in LESSON_KINDS)
        if not self.cursor:
            return live
        lines_above = {
            each["id"]: self.cursor.row - 1 - each["spans"][0][0]
            for each in self.api.editor.annotations(path=self.cursor.path)
        }
        path, row, files = self.cursor.path, self.cursor.row - 1, self.api.rules_files
        if files.is_rules_file(path=path):
            rules = files.overview(path=path, text=None)["rules"]
            lines_above |= {each["id"]: row - each["span"][0] for each in rules if each["id"]}
        near = sorted(lines_above, key=lambda each: (lines_above[each] < 0, abs(lines_above[each])))
        return sorted(live, key=lambda each: near.index(each["id"]) if each["id"] in near else len(near))

    def _matching(self, query: str) -> list[ListedMemory]:
        recalled = perform(self.api, "pmb.recall", {"query": query, "topK": _RESULTS})
        if notice := recalled.get("notice"):
            warn(notice)
        return [self._show(each["ulid"]) for each in recalled["results"] if each["score"] > 0]

    def _lessons(self) -> list[ListedMemory]:
        return [each for each in self._nearest_first() if each["kind"] in LESSON_KINDS]

    def _show(self, memory_id: str) -> Any:
        return perform(self.api, "pmb.show", {"id": memory_id})

    def _pick_and_run(self, verb: str, memories: Sequence[ListedMemory], command: str) -> None:
        chosen = _choose_some(verb, _require_any(verb, memories), _listed)
        if len(chosen) == 1:
            self._run_named(chosen[0], command)
        else:
            self._offer_selection([self._as_seen(each, command) for each in chosen])

    def _as_seen(self, seen: ListedMemory, command: str = "") -> dict[str, list[Action]]:
        """A row with its actions, or only those of `command`, for the revision that was in the list."""
        actions = [each for each in self._show(seen["id"])["actions"] if command in ("", each["command"])]
        for action in actions:
            action["argument"]["revision"] = seen["revision"]
        return {"actions": actions}

    def _offer_selection(self, rows: Sequence[object]) -> None:
        """It asks even if there is one action, as `*` may have taken rows that were not on the screen."""
        menu = perform(self.api, "pmb.selection", {"rows": rows})
        click.secho(f"\n{menu['summary']}", bold=True)
        if menu["actions"]:
            action = _choose("Action", menu["actions"], lambda each: each["label"], optional=True)
            self._report(perform(self.api, action["command"], action["argument"]))

    def _run_named(self, seen: ListedMemory, *commands: str, asks: str = "") -> None:
        memory = self._show(seen["id"])
        named = [a for a in memory["actions"] if a["command"] in commands and a.get("asks", "") == asks]
        if asks == "text":  # a rules file's lesson is edited on its line
            named = [a for a in memory["actions"] if a["argument"].get("rulesFile")] or named
        if not named:
            raise InvalidInputError(f"that does not apply to it: it is a {memory['state']} {memory['kind']}")
        action = _choose("Action", named, lambda each: each["label"]) if len(named) > 1 else named[0]
        if not asks:  # a question shows the memory as it is now; otherwise the person saw only the list
            action["argument"]["revision"] = seen["revision"]
        self._run(action, memory)

    def _offer(self, memory_id: str, part_of_menu: Callable[[ActionableMemory], list[Action]]) -> None:
        """Until the person chooses none."""
        while True:
            memory = self._show(memory_id)
            _introduce(memory)
            if not (actions := part_of_menu(memory)):
                raise InvalidInputError(
                    f"that does not apply to it: it is a {memory['state']} {memory['kind']}"
                )
            self._run(_choose("Action", actions, lambda each: each["label"], optional=True), memory)

    def _explain(self, memory: ListedMemory) -> None:
        turns = perform(self.api, "pmb.why", {"id": memory["id"], "limit": _EXPLAINED_TURNS})["turns"]
        _introduce(memory)
        click.echo("" if turns else "No agent's turn is on record yet.")
        for each in turns:
            verdict, colour = ("Told", "green") if each["told"] else ("Not told", "yellow")
            facts = f"turn {each['turn']} · {each['agent']} · {format_moment(each['at'])}"
            click.echo(click.style(verdict, fg=colour) + printable(f" · {facts}\n  {each['why']}"))

    def _open(self, memory_id: str, suggested: Sequence[Action] = (), reasons: Sequence[str] = ()) -> None:
        memory = self._show(memory_id)
        _introduce(memory, reasons)
        click.echo(printable("\n".join([f"From {credit(memory)}", *memory["evidence"], ""])))
        actions = {each["label"]: each for each in suggested}
        actions |= {each["label"]: each for each in memory["actions"] if each["label"] not in actions}
        self._run(actions[_choose("Action", list(actions), optional=True)], memory)

    def _run(self, action: Action, memory: ListedMemory) -> None:
        command, argument = action["command"], action["argument"]
        if "confirm" in action and not click.confirm(printable(action["confirm"])):
            return
        if command == "pmb.locate":
            self._jump(memory, argument)
        elif command == "pmb.history":
            click.get_current_context().invoke(history, memory_id=memory["id"], workspace=self.checkout.root)
        elif command == "pmb.why":
            self._explain(memory)
        elif command == "pmb.origin":
            origin = perform(self.api, command, argument)
            click.echo(printable(origin["text"]) if origin else "No conversation is on record for it.")
        elif action.get("asks") == "rule":
            self._ask_for_rule(command, argument, memory)
        elif "asks" in action:
            self._ask_and_run(command, argument, action["asks"], memory)
        else:
            self._report(perform(self.api, command, argument))

    def _ask_and_run(self, command: str, argument: dict[str, Any], field: str, memory: ListedMemory) -> None:
        """After a refusal, or somebody else's change, which is shown, the answer is offered again."""
        texts = {"text": memory["content"], "anchor": memory["anchor"]}
        lists = {"commands": _joined(memory["commands"]), "when": _joined(memory["when"])}
        current = (texts | lists).get(field) or ""
        if field in _LISTS:
            click.secho(f"{_LISTS[field]} Put ; between them, and ;; for a semicolon itself.", dim=True)
        start = str(self.cursor) if self.cursor and field == "anchor" else current
        typed = _ask_text(field.capitalize(), start)
        if typed == current:
            click.echo("Unchanged.")
            return
        while True:
            try:
                value = _entries(typed) if field in _LISTS else typed
                answer = perform(self.api, command, argument | {field: value})
            except ChangedMeanwhileError as error:
                warn(str(error))
                argument = argument | {"revision": error.revision}
                typed = _ask_text("Enter saves yours over that, and Ctrl+C keeps it", typed)
            except (InvalidInputError, NotFoundError) as error:
                warn(str(error))
                typed = _ask_text(field.capitalize(), typed)
            else:
                break
        self._report(answer)

    def _ask_for_rule(self, command: str, argument: dict[str, Any], memory: ListedMemory) -> None:
        """After a refusal, or somebody else's change, what was typed is offered again."""
        fields = _choose("The rule", rule_choices(memory["details"].get("rule", {})), _choice_label)["fields"]
        rule = {field["key"]: field["value"] for field in fields}
        while True:
            rule = {field["key"]: _ask_for_field(field, rule[field["key"]]) for field in fields}
            try:
                answer = perform(self.api, command, argument | {"rule": rule or ""})
            except ChangedMeanwhileError as error:
                if not fields:
                    raise
                warn(f"{error} Enter saves yours over that, and Ctrl+C keeps it.")
                argument = argument | {"revision": error.revision}
            except InvalidInputError as error:
                if not fields:
                    raise
                warn(str(error))
            else:
                break
        self._report(answer)

    def _report(self, answer: dict[str, Any], *offers: str) -> str:
        """Returns what the person typed, for the caller that made further offers."""
        click.echo(printable(answer["done"]))
        typed, undo = "", answer["undo"]
        if keys := ", ".join([*(["u to undo"] if undo else []), *offers]):
            with suppress(click.Abort):  # the change is made, so the end of the input is no failure
                typed = _ask_text(f"Type {keys}, or press Enter").lower()
        if undo and typed in _UNDO:
            click.echo(printable(perform(self.api, undo["command"], undo["argument"])["done"]))
        return typed

    def _jump(self, memory: ListedMemory, argument: dict[str, Any] | None = None) -> None:
        if (place := place_of(self.api, Argument(argument or {"id": memory["id"]}))) is None:
            raise NotFoundError(f"its code is not in this checkout: {memory['anchor']}")
        target = f"{place['path']}:{place['line'] + 1}"
        click.echo(printable(target))  # an editor's terminal makes this a link
        # Some Linux distributions call Zed's command zeditor, since ZFS has a zed.
        if os.environ.get("ZED_TERM") and (zed := find_program("zeditor") or find_program("zed")):
            subprocess.run([zed, target], check=False)


def _introduce(memory: ListedMemory, reasons: Sequence[str] = ()) -> None:
    click.secho(printable(f"\n{memory['content']}"), bold=True)
    for reason in reasons:
        click.echo(printable("  ! " + reason.replace("\n", "\n    ")))
    for line in rule_lines(memory):
        click.echo(printable(line))
    for label, entries in trigger_lines(memory):
        click.echo(printable(f"{label}: {' · '.join(entries)}"))


def _choice_label(choice: RuleChoice) -> str:
    if choice["current"]:
        return f"{choice['label']} (as now)"
    return f"{choice['label']}: “{choice['example']}”" if choice["example"] else choice["label"]


def _ask_for_field(field: RuleField, start: str) -> str:
    question = f"{field['label']}, such as {field['example']}{' (optional)' * field['optional']}"
    return _ask_verbatim(question, start)  # a space at the end of a regular expression is part of it


def _joined(entries: Sequence[str]) -> str:
    """A semicolon ends an entry, so an entry's own is doubled."""
    return "; ".join(each.replace(";", ";;") for each in entries)


def _entries(typed: str) -> list[str]:
    parts = (each.replace(";;", ";").strip() for each in re.findall(r"(?:[^;\n]|;;)+", typed))
    return [each for each in parts if each]


def _one_of(verb: str, memories: Sequence[ListedMemory]) -> ListedMemory:
    return _choose(verb, _require_any(verb, memories), _listed)


def _require_any(verb: str, memories: Sequence[ListedMemory]) -> Sequence[ListedMemory]:
    if not memories:
        raise NotFoundError(f"there is nothing to {verb.lower()}")
    return memories


def _listed(memory: ListedMemory, *remarks: str) -> str:
    place = memory["anchor"] or ("every project" if memory["scope"] == "user" else "whole project")
    if memory["branch"]:
        place = " ".join(filter(None, [memory["anchor"], on_branch(memory["branch"])]))
    traits = [place, memory["summary"] or memory["kind"], memory["pinned"] and "pinned"]
    details = [*traits, memory["enforced"] and "enforced", *(remarks or [memory["stale"] and "stale"])]
    return _two_lines(memory["content"], (str(each) for each in details if each))


def _two_lines(text: str, details: Iterable[str]) -> str:
    return f"{one_line(text, _MARGIN).lstrip()}\n{one_line(' · '.join(details), _MARGIN)}"


def _place(workspace: Path, at: str | None) -> tuple[Checkout, Cursor | None]:
    # Read from the environment, a file's name never passes through a shell.
    if at is None and "ZED_FILE" in os.environ:
        at = f"{os.environ['ZED_FILE']}:{os.environ.get('ZED_ROW', 1)}"
    if at is None:
        return find_checkout(workspace), None
    if not (found := re.fullmatch(r"(.+):([1-9][0-9]{0,8})", at, re.DOTALL)):
        raise click.BadParameter("expected FILE:ROW, such as shop/money.py:12", param_hint="--at")
    file = Path(os.path.realpath(workspace / found[1]))
    checkout = (file.is_relative_to(workspace) and find_git_project(file)) or find_checkout(workspace)
    path = checkout.relative(file)
    return checkout, Cursor(path, int(found[2])) if path else None


def _ask_for_test_command(workspace: Path) -> tuple[str, ...]:
    likely = next((command for file, command in _TEST_COMMANDS.items() if (workspace / file).exists()), "")
    try:
        line = _ask_text("Command", likely)
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InvalidInputError(f"cannot read the command: {str(error).lower()}") from error
    if not words:
        raise InvalidInputError("the command is empty")
    return tuple(words)


def _ask_text(question: str, start: str = "") -> str:
    return _ask_verbatim(question, start).strip()


def _ask_verbatim(question: str, start: str) -> str:
    """`start` is there to be edited. Pasted line breaks stay in the text."""
    try:
        if sys.stdin.isatty():
            from prompt_toolkit import prompt

            # Or it prints a warning when a busy editor answers late.
            os.environ["PROMPT_TOOLKIT_NO_CPR"] = "1"
            return prompt(f"{question}: ", default=start)
        return input(f"{question}: ") or start
    except EOFError as error:
        raise click.Abort from error


def _choose(
    question: str, options: Sequence[_Option], label: Callable[[_Option], str] = str, optional: bool = False
) -> _Option:
    return _choose_some(question, options, label, optional, several=False)[0]


def _choose_some(
    question: str,
    options: Sequence[_Option],
    label: Callable[[_Option], str],
    optional: bool = False,
    several: bool = True,
) -> list[_Option]:
    """By number, or by words that narrow the list. Enter takes the first, or if `optional`, exits."""
    everything = shown = [(option, printable(label(option))) for option in options]
    # An editor's terminal is low, and the best options are the first to scroll away.
    rows_each = 1 + everything[0][1].count("\n")
    fitting = max(_FEWEST, min(_MOST, (shutil.get_terminal_size().lines - 3) // rows_each))
    while True:
        for number, (_, text) in enumerate(shown[:fitting], start=1):
            first, *details = text.split("\n")
            click.echo(f"{click.style(f'{number:>2}', bold=True)}  {first}")
            for line in details:
                click.secho(line, dim=True)
        if rest := [text for _, text in shown[fitting:]]:
            # Nobody can type the words of an action that they have not seen.
            more = ", ".join(rest) if rows_each == 1 else f"{len(rest):,} more"
            click.secho(f"    and {more}: type words to narrow the list", dim=True)
        hint = f"; several: 1 2, 1-2, or * for all {len(shown):,}" if several and len(shown) > 1 else ""
        answer = _ask_text(f"{question} [Enter: {'none' if optional else '1'}{hint}]")
        if not answer and optional:
            raise click.exceptions.Exit
        if several and answer == "*":
            return [option for option, _ in shown]
        numbers = _numbers(answer or "1", min(len(shown), fitting))
        if len(numbers) == 1 or (several and numbers):
            return [shown[number - 1][0] for number in numbers]
        words = answer.casefold().split()
        matches = [each for each in everything if all(word in each[1].casefold() for word in words)]
        if not matches:
            click.secho("None of them has those words.", fg="yellow")
        shown = matches or shown


def _numbers(typed: str, last: int) -> list[int]:
    """Of `1 3-5`, say. Anything else, and a number that is not on the screen, is words."""
    numbers: set[int] = set()
    for part in typed.replace(",", " ").split():
        if not (found := re.fullmatch(r"([1-9])(?:-([1-9]))?", part)):
            return []
        start, end = int(found[1]), int(found[2] or found[1])
        if not start <= end <= last:
            return []
        numbers.update(range(start, end + 1))
    return sorted(numbers)

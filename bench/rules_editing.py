"""Typing in an imported rules file of 500 and of 5,000 lines, as a client of the real processes sees it."""

import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.corpus import sentences
from bench.timing import TABLE_HEAD, medians, milliseconds, row
from tests.story.play import FILE, LINE
from tests.support.editor import Editor
from tests.support.machine import Machine

RULES = "AGENTS.md"
SIZES = (500, 5_000)
ROUNDS = 10
_SECTION_LINES = 10
_HEAD_START_SECONDS = 0.1


def rules_file(lines: int) -> str:
    """Seven lines in ten are rules. The third line is the one that is typed in."""
    text = sentences(seed=lines)
    rules = (f"- {next(text)}." for _ in itertools.count())
    sections = (
        [f"## Part {number}", "", *itertools.islice(rules, _SECTION_LINES - 3), ""]
        for number in range(lines // _SECTION_LINES)
    )
    return "\n".join(itertools.chain.from_iterable(sections))


def open_editor(machine: Machine, lines: int) -> Editor:
    project = machine.project(f"lines-{lines}")
    project.write(RULES, rules_file(lines))
    project.printed("import")
    project.remember("Never use float for money", f"{FILE}::to_cents")
    editor = project.editor()
    for path in (RULES, FILE):
        editor.open(path)
    assert len(editor.lenses(RULES)) > lines // 2
    return editor


def press_key(editor: Editor) -> None:
    editor.type(RULES, "x", (2, 9))


def after_a_key(editor: Editor, ask: Callable[[Editor], object]) -> None:
    press_key(editor)
    assert ask(editor)


def underlined(editor: Editor, numbers: itertools.count) -> None:
    """This includes the pause for which the server waits after a key."""
    name = f"ledgerly/absent_{next(numbers)}.py"
    editor.type(RULES, f"- Keep this in `{name}`.\n", (3, 0), (4, 0))
    while name not in str(editor.expect("textDocument/publishDiagnostics")):
        pass


def hover_on_code(editor: Editor) -> None:
    assert editor.hover(FILE, LINE, 6)


def hover_beside_a_reading(editor: Editor) -> float:
    """A hover on the changed line has the file read again. The client fails unless it is answered last."""
    press_key(editor)
    place = {"textDocument": {"uri": editor.uri(RULES)}, "position": {"line": 2, "character": 5}}
    reading = editor.begin("textDocument/hover", place)
    time.sleep(_HEAD_START_SECONDS)
    taken = milliseconds(lambda: hover_on_code(editor))
    editor.result(reading)
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            editors = [open_editor(machine, lines) for lines in SIZES]
            actions = {
                "lenses": partial(after_a_key, ask=lambda editor: editor.lenses(RULES)),
                "a hover": partial(after_a_key, ask=lambda editor: editor.hover(RULES, 4, 5)),
                "diagnostics": partial(underlined, numbers=itertools.count()),
            }
            print(TABLE_HEAD)
            for name, action in actions.items():
                at_small, at_large = medians(ROUNDS, *(partial(action, each) for each in editors))
                row(f"Keystroke, then {name}, at 5,000 lines", at_large, "At 500 lines", at_small)
            [idle] = medians(ROUNDS, lambda: hover_on_code(editors[-1]))
            beside = statistics.median(hover_beside_a_reading(editors[-1]) for _ in range(ROUNDS))
            row("Hover in another file, while 5,000 lines are read", beside, "While idle", idle)
        finally:
            machine.close()


if __name__ == "__main__":
    main()

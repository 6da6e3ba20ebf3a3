"""What a lens costs with many stored turns, at rest and just after a new outcome."""

import random
import tempfile
import time
from pathlib import Path

from bench.timing import TABLE_HEAD, medians, row
from pmb_lsp.domain.evidence import Chance, Mark
from pmb_lsp.domain.rule import digest_of
from pmb_lsp.engine.state.enforcements import Enforcements
from pmb_lsp.engine.state.ledger import Ledger
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.store.records import Records
from tests.story.play import FILE
from tests.support.editor import Editor
from tests.support.machine import Machine, Project

ROUNDS = 200
TURNS_PER_CONVERSATION = 5


def stock(project: Project, turns: int) -> Editor:
    """Half of the conversations are shown the one lesson, and mark it. First turns break its rule."""
    given = ("Mind invoice rounding", "--at", f"{FILE}::to_cents", "--rule", "round($X)")
    lesson_id, file = project.ask("remember", *given)["id"], project.store / "memory.sqlite"
    project.ask("stop")
    database, chance = Database(file), random.Random(1)
    records, lesson = Records(database), MemoryTable(database).get(lesson_id)
    with database.transaction():
        for number in range(turns):
            conversation, place = divmod(number, TURNS_PER_CONVERSATION)
            turn_id = records.turns.begin(str(conversation), "agent:bench", str(project.root), time.time())
            if conversation % 2 and not place:
                shown = records.surfacings.add(lesson, "prompt", str(conversation), turn_id)
                records.surfacings.mark(shown, Mark("followed", "agent"), "agent:bench")
            outcome, rule = "kept" if place else "broken", digest_of(lesson.details["rule"])
            records.chances.add(str(conversation), Chance(lesson_id, 1, rule, outcome, turn_id, time.time()))
            records.turns.set_result(turn_id, "pass" if chance.random() < 0.7 else "fail")
            records.turns.stop(turn_id, time.time())
        Ledger(records, database, Enforcements([database])).settle()
    database.close()
    editor = project.editor()
    editor.open(FILE)
    assert f"kept {turns - turns // TURNS_PER_CONVERSATION:,} of {turns:,} times" in editor.titles(FILE)[0][1]
    project.agent().call("prepare", message="invoice rounding")
    return editor


def outcome_then_lens(editor: Editor) -> None:
    report = {"command": "pytest", "cwd": str(editor.root), "exitCode": 0, "output": "1 passed in 0.01s"}
    editor.notify("pmb/commandFinished", report)
    editor.lenses(FILE)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            many, few = (stock(machine.project(f"turns-{turns}"), turns) for turns in (100_000, 1_000))
            print(TABLE_HEAD)
            for what, action in [
                ("Lens", lambda editor: editor.lenses(FILE)),
                ("Outcome, then lens", outcome_then_lens),
            ]:
                large, small = medians(ROUNDS, lambda act=action: act(many), lambda act=action: act(few))
                row(f"{what}, 100,000 turns", large, "1,000 turns", small)
        finally:
            machine.close()


if __name__ == "__main__":
    main()

"""What a turn remembers of the files as they were, in a folder outside git."""

import time
import tracemalloc

import pytest

from pmb_lsp.code.changes import CLOCK_TICK_SECONDS
from pmb_lsp.code.listing import Listing
from pmb_lsp.engine.state.workbench import MAX_TURNS, Workbench
from pmb_lsp.workspace.checkout import find_checkout

TEXT = "total = 1\n" * 2_000
FILES = 50


@pytest.fixture
def folder(tmp_path):
    for number in range(FILES):
        (tmp_path / f"{number}.py").write_text(TEXT)
    return Listing(find_checkout(tmp_path))


def begin(workbench, turn_id, folder):
    time.sleep(2 * CLOCK_TICK_SECONDS)
    snapshot = workbench.work_in(turn_id, folder, time.time()).snapshot
    snapshot.wait()
    return snapshot


def test_turns_share_the_text_of_unchanged_files(folder):
    workbench = Workbench()
    begin(workbench, 0, folder)
    tracemalloc.start()
    try:
        for turn_id in range(1, 6):
            (folder.checkout.root / "0.py").write_text(f"total = {turn_id}\n")
            begin(workbench, turn_id, folder)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert held < FILES * len(TEXT) / 4


def test_each_turn_keeps_the_text_that_it_began_with(folder):
    workbench, file = Workbench(), folder.checkout.root / "0.py"
    first = begin(workbench, 1, folder)
    file.write_text(TEXT.replace("1", "2"))
    second = begin(workbench, 2, folder)
    file.write_text(TEXT.replace("1", "3"))

    began_with = [[change.before.lines[0] for change in each.changes()] for each in (first, second)]

    assert began_with == [["total = 1"], ["total = 2"]]


def test_abandoned_turns_give_way_to_one_that_is_still_at_work(folder):
    workbench = Workbench()
    busy = workbench.work_in(0, folder, time.time())
    for turn_id in range(1, 2 * MAX_TURNS):
        workbench.work_in(turn_id, folder, time.time()).snapshot.wait()
        assert workbench.work_in(0, folder, time.time()) is busy

    assert len(workbench.turns) == MAX_TURNS

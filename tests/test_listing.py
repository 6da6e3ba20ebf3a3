"""The listing of a checkout's files and a turn's snapshot, held against git after each kind of change."""

import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pmb_lsp.code import listing as listing_module
from pmb_lsp.code.changes import CLOCK_TICK_SECONDS, Snapshot
from pmb_lsp.code.files import stamp_of
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.places import Places
from pmb_lsp.code.removed_symbols import RemovedSymbols
from pmb_lsp.code.tree import Tree
from pmb_lsp.outcomes.junit.finder import ReportFinder
from pmb_lsp.workspace import inotify
from pmb_lsp.workspace.checkout import find_checkout

FOLDERS = ("", "a/", "a/b/", "a/b/c/", "d/", "d/build/", "é f/")
NAMES = ("one.py", "two.py", "run.log", "b", "build")
IGNORES = ("", "*.log\n", "build/\n", "b\n", "*\n!*/\n!*.py\n", "/a/*\n!/a/b\n")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux notifies")


@pytest.fixture(params=["notified", "polled", "polled as on Windows"])
def watching(request, monkeypatch):
    if request.param != "notified":  # as on a network disk
        monkeypatch.setattr(inotify, "_LOCAL_DISKS", set())
    if request.param == "polled as on Windows":
        monkeypatch.setattr(listing_module, "_FOLDERS_HOLD_STAMPS", True)


@pytest.fixture
def processes(monkeypatch):
    """The arguments of each one that is started."""
    started, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda line, **more: started.append(line) or run(line, **more))
    return started


def listed_by_git(project):
    checkout = find_checkout(project.root)
    paths = project.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    real = (path for path in paths if checkout.relative(Path(path)) == path)
    return {path: stamp for path in real if (stamp := stamp_of(checkout, path))}


def change_something(project, chance):
    folder, other = (project.root / chance.choice(FOLDERS[1:]) for _ in range(2))
    path = chance.choice(FOLDERS) + chance.choice(NAMES)
    changes = [
        *[lambda: project.write(path, f"value = {chance.random()}\n")] * 6,
        lambda: (project.root / path).unlink(),
        lambda: (project.root / path).rename(folder / chance.choice(NAMES)),
        lambda: (project.root / path).symlink_to(project.root / "ledgerly"),
        lambda: folder.mkdir(parents=True),
        lambda: folder.rename(other),
        lambda: shutil.rmtree(folder),
        lambda: project.write(f"{chance.choice(FOLDERS)}.gitignore", chance.choice(IGNORES)),
        lambda: project.write(".git/info/exclude", chance.choice(IGNORES)),
        lambda: project.git("add", "--force", "--all", ":/"),
        lambda: project.git("rm", "-rqf", "--cached", "--ignore-unmatch", folder.name),
        lambda: project.git("commit", "-qm", "Go on", "--allow-empty"),
    ]
    try:
        chance.choice(changes)()
    except OSError:  # the tree as it is has no room for this one
        change_something(project, chance)


def test_it_lists_what_git_lists_straight_after_any_change(project, watching):
    listing, chance = Listing(find_checkout(project.root)), random.Random(0)
    before, (version, _) = listing.files(), listing.changes_since(None)
    for _ in range(40):
        for _ in range(chance.randint(1, 4)):
            change_something(project, chance)

        files, (version, changed) = listing.files(), listing.changes_since(version)

        assert files == listed_by_git(project)
        assert listing.untracked() == files.keys() - project.git("ls-files", "-z").split("\0")
        places, anew = listing.places(), Places(files)
        assert places.matching("a/**/*.py") == anew.matching("a/**/*.py")
        assert vars(places) == vars(anew)
        assert changed is None or changed >= {path for path, _ in files.items() ^ before.items()}
        moment = chance.choice([*files.values()]).changed_at
        assert {*listing.written_since(moment)} == {
            path for path in files if files[path].changed_at >= moment
        }
        before = files


def test_a_snapshot_knows_each_text_whatever_happened_since_the_last(project, watching):
    listing, chance, snapshot = Listing(find_checkout(project.root)), random.Random(0), None
    for _ in range(8):
        for _ in range(6):
            change_something(project, chance)
        texts = {path: (project.root / path).read_text() for path in listing.files() if path.endswith(".py")}
        snapshot = Snapshot(listing, time.time(), snapshot)
        snapshot.wait()
        edited = chance.sample(sorted(texts), 3)

        for path in edited:
            project.write(path, texts[path] + "edited = True\n")

        began_with = {each.after.path: each.before.text for each in snapshot.changes(edited)}
        assert began_with == {path: texts[path] for path in edited}


def test_outside_git_it_follows_gitignore_and_then_a_new_repository(machine, watching):
    project = machine.project("plain", git=False)
    listing = Listing(find_checkout(project.root))
    before = {*listing.files()}
    for path in ("out/a.py", "src/b.py", ".hidden/c.py", "node_modules/d.js"):
        project.write(path, "")
    assert listing.files().keys() - before == {"out/a.py", "src/b.py"}

    project.write("out/.gitignore", "!\n*\n")
    assert listing.files().keys() - before == {"src/b.py"}
    assert listing.is_ignored("out/not/yet.py")

    project.git("init", "-q")
    assert listing.files().keys() - before == {"src/b.py", ".hidden/c.py"}


def test_it_follows_the_ignore_file_that_gits_settings_name(project, tmp_path):
    listing, own = Listing(find_checkout(project.root)), tmp_path / "ignore"
    project.write("notes.txt", "")
    own.write_text("*.txt\n*.py\n")
    assert "notes.txt" in listing.files()

    project.git("config", "core.excludesFile", str(own))
    assert "notes.txt" not in listing.files()
    assert [*map(listing.is_ignored, ["ledgerly/money.py", "ledgerly/new.py"])] == [False, True]

    own.write_text("")
    assert "notes.txt" in listing.files()


def test_a_submodule_that_is_added_later_is_listed_by_its_own_rules(project, machine, watching):
    library, listing = machine.project("library"), Listing(find_checkout(project.root))
    listing.files()

    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    project.write(".gitignore", "*.py\n")
    for path, text in ((".gitignore", "*.log\n"), ("new.py", ""), ("run.log", "")):
        project.write(f"lib/{path}", text)

    paths = {"lib/ledgerly/money.py", "lib/new.py", "lib/run.log", "lib/.git"}
    assert listing.files().keys() & paths == {"lib/ledgerly/money.py", "lib/new.py"}


def test_a_nested_worktree_is_left_out_even_if_its_folder_came_first(project, watching):
    listing = Listing(find_checkout(project.root))
    (project.root / "inner").mkdir()
    before = {*listing.files()}

    project.git("worktree", "add", "-q", "inner")

    assert {*listing.files()} == before


def test_a_checkout_that_is_put_in_the_place_of_another_is_listed_anew(machine, watching):
    old, new = machine.project("above/app", git=False), machine.project("other/app", git=False)
    listing = Listing(find_checkout(old.root))
    assert "ledgerly/new.py" not in listing.files()
    new.write("ledgerly/new.py", "")

    old.root.parent.rename(machine.folder / "gone")
    new.root.parent.rename(old.root.parent)
    assert "ledgerly/new.py" in listing.files()

    old.write("ledgerly/newer.py", "")
    assert "ledgerly/newer.py" in listing.files()


@on_linux
def test_more_changes_than_the_kernel_queues_lose_nothing(project):
    listing = Listing(find_checkout(project.root))
    listing.files()
    busy = [os.open(project.root / name, os.O_CREAT | os.O_WRONLY) for name in ("a.txt", "b.txt")]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.write(busy[number % 2], b".")
    for each in busy:
        os.close(each)
    project.write("ledgerly/last.py", "")

    assert listing.files() == listed_by_git(project)


@on_linux
def test_it_polls_once_it_has_had_its_share_of_watches(project, tmp_path, monkeypatch):
    for name, limit in (("max_user_watches", "40"), ("max_user_instances", "4")):
        (tmp_path / name).write_text(limit)
    monkeypatch.setattr(inotify, "_LIMITS", tmp_path)
    budget = inotify.WatchBudget()
    listing, second = (Listing(find_checkout(project.root), budget=budget) for _ in range(2))
    for number in range(20):
        project.write(f"ignored/{number}/file.py", "")
    project.write(".gitignore", "ignored/\n")
    assert listing.files() == second.files()
    assert (listing.is_notified, second.is_notified) == (True, False)

    project.write(".gitignore", "")
    listing.files()
    project.write("ignored/19/file.py", "written = True\n")

    assert listing.files() == listed_by_git(project)
    assert not listing.is_notified


def test_a_tree_beyond_the_limit_is_cut_off_and_git_still_tells_what_differed(project, monkeypatch):
    monkeypatch.setattr(listing_module, "MAX_FILES", 3)
    listing, path = Listing(find_checkout(project.root)), "ledgerly/money.py"
    assert path not in listing.files()
    first = Snapshot(listing, time.time())
    first.wait()
    project.write(path, "earlier = 1\n")
    second = Snapshot(listing, time.time(), first)
    second.wait()
    project.write(path, "later = 2\n")

    assert [each.before.text for each in second.changes([path])] == ["earlier = 1\n"]


@on_linux
@pytest.mark.parametrize("is_ignored", [True, False])
def test_a_first_turn_has_git_walk_the_folders_only_for_files_that_are_not_listed(
    project, processes, is_ignored
):
    paths = ["ledgerly/new.py", "web/node_modules/a/index.js"]
    project.write(".gitignore", "node_modules/\n" * is_ignored)
    for path in paths:
        project.write(path, "earlier = 1\n")
    listing = Listing(find_checkout(project.root))
    listing.files()
    snapshot = Snapshot(listing, time.time())
    snapshot.wait()
    for path in paths:
        project.write(path, "later = 2\n")

    assert [each.before.text for each in snapshot.changes(paths)] == ["earlier = 1\n"] * (
        1 if is_ignored else 2
    )
    assert any("--others" in line for line in processes) != is_ignored


@on_linux
@pytest.mark.parametrize("room", [0, 10**6])
def test_a_later_turn_has_git_look_at_no_files(project, processes, monkeypatch, room):
    monkeypatch.setattr("pmb_lsp.code.changes._MAX_KEPT_BYTES", room)
    listing = Listing(find_checkout(project.root))
    listing.files()
    first = Snapshot(listing, time.time())
    first.wait()
    project.write("ledgerly/money.py", "committed = 1\n")
    project.git("commit", "-qam", "Go on")
    listing.files()
    processes.clear()
    time.sleep(2 * CLOCK_TICK_SECONDS)

    second = Snapshot(listing, time.time(), first)
    second.wait()
    project.write("deep/new.py", "through_the_shell = 1\n")

    assert [each.after.path for each in second.changes()] == ["deep/new.py"]
    assert not {"ls-files", "diff-index"} & {word for line in processes for word in line}


def test_a_removed_symbol_is_sought_again_only_in_the_files_that_changed(project, watching, worker):
    listing = Listing(find_checkout(project.root))
    indexer = Indexer(listing.checkout, worker, listing=listing)
    for text in ("def old_total():\n    return 1\n", ""):
        project.write("ledgerly/totals.py", text)
        project.git("add", ".")
        project.git("commit", "-qm", "Go on")
    first = RemovedSymbols(tree := Tree(listing))
    steps = len([*first.search(["old_total"], indexer)])
    assert "old_total" in first
    assert steps > 2
    again = RemovedSymbols(Tree(listing, tree), first)
    assert not [*again.search(["old_total"], indexer)]
    assert "old_total" in again

    project.write("ledgerly/money.py", "def old_total():\n    return 2\n")
    second = RemovedSymbols(Tree(listing), first)

    assert len([*second.search(["old_total"], indexer)]) == 1
    assert "old_total" not in second


def test_a_report_is_found_in_folders_that_came_after_the_last_search(tmp_path, watching):
    finder, globs = ReportFinder(tmp_path), ["**/out/*.trx"]
    assert not finder.find(globs)
    for path in ("app/build/test-results/test/TEST-a.xml", "a/b/c/d/out/run.trx"):
        (tmp_path / path).parent.mkdir(parents=True)
        assert path not in finder.find(globs)
        (tmp_path / path).touch()
        assert path in finder.find(globs)

    (tmp_path / "app").rename(tmp_path / "old")
    (tmp_path / "app/build/test-results/test").mkdir(parents=True)
    assert {*finder.find([])} == {"old/build/test-results/test/TEST-a.xml"}
    (tmp_path / "app/build/test-results/test/TEST-b.xml").touch()
    assert "app/build/test-results/test/TEST-b.xml" in finder.find([])

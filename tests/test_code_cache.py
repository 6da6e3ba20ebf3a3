"""The code index on disk: what it spares, what it keeps, and that no answer from it is stale."""

import math
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.structure import reader_version
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.code.worker import WorkerError
from pmb_lsp.store.code_cache import CodeCache
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.machine import Project, eventually

MONEY, API = "ledgerly/money.py", "ledgerly/api.py"
CALLER = "from .money import to_cents\ndef checkout():\n    to_cents('1')\n"
APP = "from lib import f\ndef main():\n    f()\n"
TWO = "def a(): ...\ndef b(): ...\n"


class Tree:
    """A folder whose every question is asked of a cache that has just been opened, as after a restart."""

    def __init__(self, folder, worker):
        self.root, self.file, self.version = folder / "tree", folder / "code.index", 1
        self.resolved, self._worker = [], worker

    def write(self, files):
        """An edit keeps the time of the last modification, as `cp -p` can."""
        for path, text in files.items():
            (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_text(text)
                os.utime(file, (1e9, 1e9))

    def ask(self, question):
        checkout = find_checkout(self.root)
        with closing(CodeCache(self.file, lambda: self.version)) as cache:
            return question(CallGraph(checkout, Indexer(checkout, self._worker, cache=cache).refresh(), self))

    def calls(self):
        return {f"{caller.name} {callee}" for caller, callee in self.ask(CallGraph.calls)}

    def run(self, job, checkout, path, *arguments):
        self.resolved.append(path)
        return self._worker.run(job, checkout, path, *arguments)


@pytest.fixture
def tree(tmp_path, worker):
    return Tree(tmp_path, worker)


@pytest.fixture
def parsed(monkeypatch):
    """The paths that have been parsed for the index. A few small files are, in this process."""
    paths = []

    def noting(source, **options):
        paths.append(source.path)
        return read_outline(source, **options)

    monkeypatch.setattr("pmb_lsp.code.structure.read_outline", noting)
    return paths


@pytest.mark.parametrize(
    ("files", "edit", "before", "after"),
    [
        pytest.param(
            {"app.py": APP, "lib.py": "from impl import a as f", "impl.py": TWO},
            {"lib.py": "from impl import b as f"},
            {"main impl.py::a"},
            {"main impl.py::b"},
            id="an edit of the same size between the caller and the callee",
        ),
        pytest.param(
            {"app.py": APP, "lib.py": "def f(): ..."},
            {"lib/__init__.py": "def f(): ..."},
            {"main lib.py::f"},
            {"main lib/__init__.py::f"},
            id="a new package hides a module",
        ),
        pytest.param(
            {"app.py": APP}, {"src/lib.py": "def f(): ..."}, set(), {"main src/lib.py::f"}, id="a new root"
        ),
        pytest.param(
            {".gitignore": "lib.py", "app.py": APP, "lib.py": "from impl import a as f", "impl.py": TWO},
            {"lib.py": "from impl import b as f"},
            {"main impl.py::a"},
            {"main impl.py::b"},
            id="an ignored file",
        ),
        pytest.param(
            {"lib.py": "def apply(job):\n    job.go()", "jobs.py": "class A:\n    def go(self): ..."},
            {"use.py": "import jobs, lib\nlib.apply(jobs.A())"},
            set(),
            {"apply jobs.py::A.go", "<module> lib.py::apply"},
            id="a new caller tells a parameter's type",
        ),
        pytest.param(
            {"a.go": "package a\nfunc main() { f() }", "b.go": "package a\nfunc f() {}"},
            {"c.go": "package a\nfunc f() {}"},
            {"main b.go::f"},
            set(),
            id="a second definition",
        ),
        pytest.param(
            {
                "app.ts": "import { f } from '@lib';\nfunction main() { f() }",
                "tsconfig.json": '{"compilerOptions": {"paths": {"@lib": ["a"]}}}',
                "a.ts": "export function f() {}",
                "b.ts": "export function f() {}",
            },
            {"tsconfig.json": '{"compilerOptions": {"paths": {"@lib": ["b"]}}}'},
            {"main a.ts::f"},
            {"main b.ts::f"},
            id="an alias in the settings",
        ),
        pytest.param(
            {"app.c": "int main() { f(); }", "f.c": "int f() {}"},
            {"f.c": None},
            {"main f.c::f"},
            set(),
            id="a deletion",
        ),
    ],
)
def test_a_stored_call_follows_a_change_in_another_file(tree, files, edit, before, after):
    tree.write(files)
    assert tree.calls() == before

    tree.write(edit)

    assert tree.calls() == after


def test_an_edit_costs_only_its_file_and_the_calls_that_rest_on_it(tree, parsed):
    other = "from helpers import a\ndef other():\n    a()\n"
    tree.write({"app.py": APP, "lib.py": "def f(): ...", "other.py": other, "helpers.py": TWO})
    calls = tree.calls()
    del parsed[:], tree.resolved[:]
    assert (tree.calls(), parsed, tree.resolved) == (calls, [], [])

    tree.write({"lib.py": "def f(): 1", "new.py": ""})

    assert (tree.calls(), parsed, tree.resolved) == (calls, ["lib.py", "new.py"], ["app.py"])


def test_a_question_resolves_only_the_files_that_bear_on_it(tree):
    tree.write({"app.py": APP, "lib.py": "def f(): ...", "other.py": f"{TWO}a()"})

    callers, finished = tree.ask(lambda graph: graph.callers([Target("lib.py", "f")], 6, math.inf))

    assert (callers, finished, tree.resolved) == ({Target("app.py", "main"): 1}, True, ["app.py"])


def test_no_statement_reads_a_whole_table_that_grows_with_the_files(tree, worker):
    tree.write({"a.c": "int f() {}", "b.c": "int main() { f(); }", "c.c": ""})
    checkout, cache, statements = find_checkout(tree.root), CodeCache(), set()
    indexer = Indexer(checkout, worker, cache=cache)
    indexer.refresh()
    cache._connection.set_trace_callback(statements.add)

    tree.write({"a.c": "int f() { }", "c.c": None})
    CallGraph(checkout, indexer.refresh(), worker).callers([Target("a.c", "f")], 6, math.inf)

    cache._connection.set_trace_callback(None)
    steps = [step for each in statements for *_, step in cache._rows(f"EXPLAIN QUERY PLAN {each}")]
    scanned = {step.replace("TABLE ", "").split()[1] for step in steps if step.startswith("SCAN")}
    assert scanned == {"checkouts", "new_names"}


def test_no_prose_no_secret_and_no_removed_file_is_kept(tree):
    key = "ghp_" + "Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh0Jk4Lm8Nb3V"
    tree.write(
        {
            "a.py": f'def kept():\n "telltale"\n {key}("telltale")  # TODO: telltale\ndef {key}(): ...',
            "b.js": "import x from 'https://me:hunter2secret@example.invalid/x.js'; // telltale",
            f"{key}.py": "",
            "gone.py": "def departed(): departed()",
        }
    )
    tree.calls()
    tree.write({"gone.py": None})

    def everything(graph):
        index = graph.index
        digests = [index.digest(path) for path in index.code_paths()]
        stored = [(index.structure(each), index.cache.sites(each)) for each in digests]
        return f"{stored} {index.cache.calls(index.checkout_id, 'a.py')} {tree.file.read_bytes()}"

    tree.calls()
    kept = tree.ask(everything)

    assert "kept" in kept
    assert [each for each in ("telltale", key, "hunter2", "departed", "gone.py") if each in kept] == []
    assert tree.file.stat().st_mode & 0o077 == 0


def kept_on_disk(project):
    return b"".join(file.read_bytes() for file in project.store.glob("code.index*"))


def test_the_words_of_an_erased_shared_lesson_are_not_kept_as_its_file_name(project):
    lesson = project.remember("Telltale amounts are whole cents", f"{MONEY}::to_cents")
    project.ask("share", lesson)
    assert [*project.root.glob(".pmb-lsp/lessons/telltale-*")]
    project.ask("warmup")

    project.ask("delete", lesson, "--yes")

    assert MONEY.encode() in kept_on_disk(project)
    assert b"telltale" not in kept_on_disk(project)


def test_a_new_secret_pattern_holds_for_what_a_running_engine_has_indexed(project):
    project.write(API, "def acme_4711(): ...\n")
    callers = callers_of(project)
    assert b"acme_4711" in kept_on_disk(project)

    project.ask("config", "set", "secrets.patterns", "acme_[0-9]+")

    assert callers_of(project) == callers
    assert b"acme_4711" not in kept_on_disk(project)


def test_a_file_that_the_helper_failed_on_is_tried_again_only_by_the_next_engine(tree):
    tree.write({"lib.py": TWO + "# filler\n" * 3_000})
    time.sleep(0.03)  # until then, no stamp is trusted
    jobs = []

    class KilledHelper:
        def run(self, *job):
            jobs.append(job)
            raise WorkerError("it was killed")

    with closing(CodeCache(tree.file)) as cache:
        indexer = Indexer(find_checkout(tree.root), KilledHelper(), cache=cache)
        assert indexer.refresh() is indexer.refresh()
        assert (indexer.index.code_paths(), len(jobs)) == ([], 1)

    assert tree.ask(lambda graph: graph.index.code_paths()) == ["lib.py"]


def test_another_version_reads_the_files_again(tree, parsed):
    tree.write({"lib.py": TWO})
    tree.calls()
    tree.version = reader_version([])
    tree.calls()
    tree.version = reader_version(["ACME-[0-9]+"])
    tree.calls()

    assert parsed == ["lib.py"] * 3


def test_a_disk_that_takes_no_index_costs_no_answer(tree):
    tree.write({"a.c": "int f() {}\nint main() { f(); }"})
    tree.file = tree.root / "a.c" / "code.index"

    assert tree.calls() == {"main a.c::f"}


def test_an_index_that_fills_the_disk_gives_its_space_back(tree, worker):
    tree.write({"a.c": "int f() {}"})
    cache = CodeCache(tree.file)
    indexer = Indexer(find_checkout(tree.root), worker, cache=cache)
    indexer.refresh()
    cache._rows("PRAGMA max_page_count = 1")  # SQLite now finds the disk full

    tree.write({"b.c": "".join(f"int f{number}() {{}}\n" for number in range(500))})

    assert indexer.refresh().code_paths() == ["a.c", "b.c"]
    assert [*tree.file.parent.glob("code.index*")] == []


def callers_of(project):
    radius = project.agent().call("blast_radius", anchor=f"{MONEY}::to_cents")
    assert radius["complete"]
    return [each["name"] for each in radius["callers"]]


def stop(project):
    while project.machine.clients:
        project.machine.clients.pop().close()
    project.ask("stop")


@pytest.mark.parametrize("damage", ["header", "calls"])
def test_a_damaged_index_is_rebuilt_by_the_question_that_meets_it(project, damage):
    project.write(API, CALLER)
    callers, file = callers_of(project), project.store / "code.index"
    stop(project)
    if damage == "header":
        file.write_bytes(b"?" * 100 + file.read_bytes()[100:])
    else:
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            assert connection.execute("UPDATE calls SET resolved = x'00'").rowcount

    assert callers_of(project) == callers
    assert "the code index is rebuilt: " in (project.store / "engine.log").read_text()

    file.unlink()
    assert (callers_of(project), file.exists()) == (callers, True)


def test_branches_and_worktrees_have_their_own_answers_and_share_what_was_parsed(project, parsed):
    project.git("checkout", "-qb", "api")
    project.write(API, CALLER)
    project.git("add", ".")
    project.git("commit", "-qm", "Add the API")
    assert callers_of(project) == [f"{API}::checkout"]
    file = project.store / "code.index"
    stop(project)
    project.git("checkout", "-q", "-")
    project.git("worktree", "add", "-q", "../linked", "api")
    del parsed[:]

    assert callers_of(project) == []
    assert callers_of(Project(project.machine, project.root.parent / "linked")) == [f"{API}::checkout"]
    assert parsed == [API]

    stop(project)
    shutil.rmtree(project.root.parent / "linked")
    assert callers_of(project) == []
    stop(project)
    assert project.query("SELECT count(*) FROM checkouts", file) == [(1,)]
    assert project.query("SELECT * FROM names WHERE value = 'checkout'", file) == []


def test_after_a_restart_recall_knows_the_callers_without_resolving_them(project, monkeypatch):
    project.write(API, CALLER)
    lesson = project.remember("Round half to even", f"{MONEY}::to_cents")
    project.ask("warmup")
    stop(project)
    monkeypatch.delattr("pmb_lsp.code.calls.resolver.resolve_calls")

    def reached_through_a_caller():
        return [
            each["ulid"] for each in project.ask("recall", "checkout")["results"] if each["signals"]["graph"]
        ]

    assert eventually(reached_through_a_caller) == [lesson]

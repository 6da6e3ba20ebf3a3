"""The search for removed symbols reads little, and says what a reading of everything would."""

import time

import pytest

from pmb_lsp.code import files, history
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.removed_symbols import RemovedSymbols
from pmb_lsp.code.tree import Tree
from pmb_lsp.store.code_cache import CodeCache
from pmb_lsp.workspace.checkout import find_checkout

TOTALS, OLD = "ledgerly/totals.py", "def old_total():\n    return 1\n"


class Checkout:
    def __init__(self, project, worker):
        self.project, self.cache = project, CodeCache()
        self.listing = Listing(find_checkout(project.root))
        self.indexer = Indexer(self.listing.checkout, worker, listing=self.listing, cache=self.cache)

    def commit(self, *texts):
        for text in texts:
            self.project.write(TOTALS, text)
            self.project.git("add", ".")
            self.project.git("commit", "-qm", "Go on")

    def index(self):
        time.sleep(0.03)  # until then, no stamp is trusted
        self.indexer.refresh()

    def search(self, *words, before=None):
        symbols = RemovedSymbols(Tree(self.listing), before)
        list(symbols.search(words, self.indexer))
        return symbols


@pytest.fixture
def checkout(project, worker):
    return Checkout(project, worker)


@pytest.fixture
def read(monkeypatch):
    names, read_source = [], files.read_source
    monkeypatch.setattr(files, "read_source", lambda path: names.append(path.name) or read_source(path))
    return names


def test_the_index_spares_the_reading_of_all_but_one_file_with_a_word(checkout, read):
    checkout.commit(OLD, "")
    checkout.project.write("NOTES.md", "Call old_total.\n")
    checkout.index()
    read.clear()

    symbols = checkout.search("old_total", "to_cents")

    assert ("old_total" in symbols, "to_cents" in symbols) == (True, False)
    assert len(read) == 1


@pytest.mark.parametrize(
    ("path", "text", "is_indexed_after"),
    [
        (TOTALS, OLD, False),
        ("ledgerly/new.py", OLD, False),
        ("ledgerly/made.py", f"# @generated\n{OLD}", True),
        ("setup.cfg", "entry = old_total\n", True),
    ],
)
def test_a_symbol_is_found_whatever_the_index_knows_of_its_file(checkout, path, text, is_indexed_after):
    checkout.commit(OLD, "")
    checkout.index()
    checkout.project.write(path, text)
    if is_indexed_after:
        checkout.index()

    assert "old_total" not in checkout.search("old_total")


def test_a_symbol_that_only_an_outdated_index_has_is_removed(checkout):
    checkout.commit(OLD)
    checkout.index()
    checkout.commit("")

    assert "old_total" in checkout.search("old_total")


def test_a_search_that_a_newer_look_overtook_is_not_in_vain(checkout, read):
    first = RemovedSymbols(Tree(checkout.listing))
    second = RemovedSymbols(Tree(checkout.listing), first)
    list(first.search(["old_total"], checkout.indexer))
    assert read
    read.clear()

    list(second.search(["old_total"], checkout.indexer))

    assert not read


def test_only_new_commits_are_searched_for_a_word_that_none_defined(checkout, monkeypatch):
    found, search = [], history.commits_mentioning
    monkeypatch.setattr(history, "commits_mentioning", lambda *a: found.append(search(*a)) or found[-1])
    checkout.commit("# old_total\n", "")
    first = checkout.search("old_total")
    checkout.commit("x = 1\n")
    second = checkout.search("old_total", before=first)
    checkout.commit(OLD, "")

    assert "old_total" not in second
    assert "old_total" in checkout.search("old_total", before=second)
    assert [*map(len, found)] == [2, 0, 2]


def test_history_is_searched_though_the_last_head_has_been_pruned(checkout):
    checkout.commit("x = 1\n")
    first = checkout.search("old_total")
    checkout.project.git("reset", "-q", "--hard", "HEAD~")
    checkout.commit(OLD, "")
    checkout.project.git("update-ref", "-d", "ORIG_HEAD")
    checkout.project.git("reflog", "expire", "--expire=now", "--all")
    checkout.project.git("prune")

    assert "old_total" in checkout.search("old_total", before=first)

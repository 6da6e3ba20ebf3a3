"""Keeps one look at a checkout for as long as it holds, since a rules file is checked at each keystroke."""

import logging
import threading
import time
from collections.abc import Callable

from pmb_lsp.code.index import Indexer
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.tree import Tree
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.rules.mentions import Mentions

log = logging.getLogger(__name__)

_REST = 10  # times as long as it took to see that nothing had changed


class KnownNames:
    """Use it outside the engine's lock."""

    def __init__(
        self,
        listing: Listing,
        indexer: Indexer,
        spawn: Callable[[Callable[[], None]], threading.Thread],
        stopping: threading.Event,
        announce: Callable[[], None],
    ) -> None:
        self._listing, self._spawn, self._stopping, self._announce = listing, spawn, stopping, announce
        self._indexer = indexer
        # By path, a rules file's text and its rules, whose globs depend on the checkout's folders.
        self.placed_rules: dict[str, tuple[str, list[MarkdownItem]]] = {}
        self._lock = threading.Lock()
        self._mentions: Mentions | None = None
        self._is_outdated = False
        self._next_look = 0.0
        self._search: threading.Thread | None = None

    def current(self) -> Mentions:
        with self._lock:
            before = self._mentions
            if before is None or self._is_outdated or self._has_changed(before.tree):
                before = Mentions(Tree(self._listing, before.tree if before else None), before)
                self._mentions, self._is_outdated, self.placed_rules = before, False, {}
            return before

    def poll(self) -> None:
        """Has editors ask again once a file has come or gone. If none does, there is no more to poll."""
        with self._lock:
            if not self._mentions or self._is_outdated or not self._mentions.tree.is_outdated():
                return
            self._is_outdated = True
        self._announce()

    def search(self, mentions: Mentions, symbols: set[str], patience: float) -> None:
        """Reads code and history in the background, one search at a time, and announces its end."""
        deadline, is_own = time.monotonic() + patience, False
        while not is_own and mentions.removed_symbols.unsearched(symbols) and time.monotonic() < deadline:
            with self._lock:
                is_own = self._search is None
                self._search = search = self._search or self._spawn(lambda: self._run(mentions, symbols))
            search.join(deadline - time.monotonic())

    def _run(self, mentions: Mentions, symbols: set[str]) -> None:
        try:
            for _ in mentions.removed_symbols.search(symbols, self._indexer):
                if self._stopping.is_set():
                    return
        except Exception:  # the job's boundary
            log.exception("symbols could not be searched for in %s", self._listing.checkout.root)
            return
        finally:
            with self._lock:
                self._search = None
        self._announce()

    def _has_changed(self, tree: Tree) -> bool:
        if (start := time.monotonic()) < self._next_look:
            return False
        is_outdated = tree.is_outdated()
        self._next_look = start + _REST * (time.monotonic() - start)
        return is_outdated

"""Resolves the calls that one question needs. Those resolved before are reused while their facts hold."""

import logging
import time
from collections.abc import Callable
from typing import Any

from pmb_lsp.code.calls.facts import Fact, Facts
from pmb_lsp.code.calls.linker import Linker
from pmb_lsp.code.calls.python import resolve_calls
from pmb_lsp.code.calls.targets import Callee, Target
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.structure import digest_of
from pmb_lsp.code.syntax.languages import BUILT_IN_NAMES, language_of
from pmb_lsp.code.syntax.sites import Site, read_sites
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.worker import Worker, WorkerError
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_SITES_PER_JOB = 100

Resolved = dict[Site, list[Callee]]


class Resolver:
    def __init__(
        self, checkout: Checkout, index: CodeIndex, worker: Worker, deadline: float, failed: set[str]
    ) -> None:
        """`failed` has the files on which the helper has crashed. They are not tried again."""
        self.facts = Facts(checkout, index)
        self.is_late = False  # the deadline has made it leave something out
        self.has_gaps = False  # so has a file that changed meanwhile, or `only_stored`
        self._checkout, self._index, self._worker = checkout, index, worker
        self._deadline, self._failed = deadline, failed

    def sites(self, path: str) -> list[Site]:
        """The file's calls as they are written."""
        self.is_late |= time.monotonic() > self._deadline
        if self.is_late or not language_of(path) or not (digest := self.facts.indexed_digest(path)):
            return []
        if (stored := self._index.cache.sites(digest)) is not None:
            return [*map(_read_site, stored)]
        if not (source := self._indexed_source(path)):
            return []
        self._index.cache.save_sites(digest, sites := read_sites(source))
        return sites

    def resolve(
        self, path: str, wanted: Callable[[Site], bool] = lambda _: True, *, only_stored: bool = False
    ) -> Resolved:
        """What the wanted calls in a saved file lead to."""
        every = enumerate(self.sites(path))
        sites = {
            number: site for number, site in every if wanted(site) and self._is_worth_resolving(path, site)
        }
        known = self._stored(path) if sites else {}
        missing = [number for number in sites if number not in known]
        self.has_gaps |= only_stored and bool(missing)
        source = self._indexed_source(path) if missing and not only_stored else None
        for start in range(0, len(missing), _SITES_PER_JOB):
            self.is_late |= bool(start) and time.monotonic() > self._deadline
            if self.is_late or not source or path in self._failed:
                break
            known |= self._resolve_and_store(source, {n: sites[n] for n in missing[start:][:_SITES_PER_JOB]})
        is_indexed = self.facts.indexed_digest
        return {
            site: [each for each in known[number] if is_indexed(each.target.path)]
            for number, site in sites.items()
            if number in known
        }

    def resolve_in(self, source: Source, sites: list[Site]) -> tuple[list[list[Callee]], list[Fact]]:
        """For any text of a file, saved or not."""
        if _is_python(source.path):
            found, reads, failures = self._worker.run(
                resolve_calls, self._checkout, source.path, source.text, sites
            )
            if failures:
                log.info("jedi failed on %d calls, first at %s", len(failures), failures[0])
            return found, reads.facts(self._index.generation)
        linker = Linker(self.facts)
        return self.facts.behind(lambda: [linker.callees(source.path, site) for site in sites])

    def _resolve_and_store(self, source: Source, sites: dict[int, Site]) -> dict[int, list[Callee]]:
        try:
            found, facts = self.resolve_in(source, [*sites.values()])
        except WorkerError as error:
            log.warning("some calls in %s are left out: %s", source.path, error)
            self._failed.add(source.path)
            return {}
        resolved = dict(zip(sites, found, strict=True))
        batch = (self.facts.indexed_digest(source.path), facts, [*resolved.items()])
        self._index.cache.save_calls(self._index.checkout_id, source.path, batch)
        return resolved

    def _stored(self, path: str) -> dict[int, list[Callee]]:
        """By the numbers of their sites."""
        known: dict[int, list[Callee]] = {}
        cache = self._index.cache
        for batch_id, (digest, facts, resolved) in cache.calls(self._index.checkout_id, path).items():
            if digest == self.facts.indexed_digest(path) and self.facts.still_hold(facts):
                known |= {number: [*map(_read_callee, callees)] for number, callees in resolved}
            else:
                cache.drop_calls(batch_id)
        return known

    def _indexed_source(self, path: str) -> Source | None:
        source = saved_source(self._checkout, path)
        if source and digest_of(source) == self.facts.indexed_digest(path):
            return source
        self.has_gaps = True
        return None

    def _is_worth_resolving(self, path: str, site: Site) -> bool:
        """Most calls are to built-ins and most arguments are data, and jedi is slow to say so."""
        is_unlikely = site.is_passed or site.name in BUILT_IN_NAMES
        return not (is_unlikely and _is_python(path)) or self.facts.is_defined(site.name)


def _is_python(path: str) -> bool:
    return (language := language_of(path)) is not None and language.name == "python"


def _read_site(stored: Any) -> Site:
    caller, chain, name, constructs, line, column, factory, *others = stored
    return Site(caller, tuple(chain), name, constructs, line, column, factory and tuple(factory), *others)


def _read_callee(stored: Any) -> Callee:
    target, direct, caller = stored
    return Callee(Target(*target), direct, caller and Target(*caller))

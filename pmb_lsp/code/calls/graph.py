"""The call graph. Resolving is slow, so it is filled in for what is asked, and kept until files change."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import networkx

from pmb_lsp.code.calls.linker import Linker
from pmb_lsp.code.calls.python import resolve_calls
from pmb_lsp.code.calls.targets import Callee, Target
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.languages import BUILT_IN_NAMES
from pmb_lsp.code.syntax.sites import MODULE, Site, read_sites
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.worker import Worker, WorkerError
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_SITES_PER_JOB = 100
_MAX_REACHED = 500
_MAX_ANCESTORS = 6


class CallGraph:
    """The graph of one `CodeIndex`. A method stops at its deadline, and a later call goes on."""

    def __init__(self, checkout: Checkout, index: CodeIndex, worker: Worker) -> None:
        self.index = index
        self._checkout = checkout
        self._worker = worker
        self._linker = Linker(checkout, index)
        self._written: dict[str, list[Site]] = {}
        self._resolved: defaultdict[str, dict[Site, list[Callee]]] = defaultdict(dict)
        self._finished: set[str] = set()
        self._graph = networkx.DiGraph()
        self._lock = threading.Lock()

    def complete(self, deadline: float) -> tuple[int, int]:
        """Resolve every call. Returns the files done, and how many there are."""
        paths = [path for path, file in self.index.files.items() if file.language]
        for path in paths:
            if path not in self._finished and self._resolve(path, lambda _: True, deadline):
                self._finished.add(path)
        return len(self._finished), len(paths)

    def calls(self) -> list[tuple[Target, Target]]:
        with self._lock:
            return sorted((caller, to) for caller, to, direct in self._graph.edges(data="direct") if direct)

    def callers(
        self, targets: Iterable[Target], max_depth: int, deadline: float
    ) -> tuple[dict[Target, int], bool]:
        """Whatever reaches the targets, with its distance, and whether the search was finished.

        The search is ours, as each level's calls must be resolved before the graph has their edges.
        """
        distances = dict.fromkeys(targets, 0)
        frontier, finished = list(distances), True
        for depth in range(1, max_depth + 1):
            frontier += [base for target in frontier for base in self._overridden_by(target)]
            finished = self._resolve_calls_to(frontier, deadline) and finished
            with self._lock:
                reached = {caller for caller, _ in self._graph.in_edges(frontier)}
            frontier = sorted(reached - distances.keys())
            distances.update(dict.fromkeys(frontier, depth))
            if not frontier or len(distances) > _MAX_REACHED:
                break
        return {target: depth for target, depth in distances.items() if depth}, finished and not frontier

    def sites(self, path: str) -> dict[Site, list[Callee]]:
        """The file's calls that have been resolved so far."""
        with self._lock:
            return dict(self._resolved.get(path, {}))

    def callees(self, path: str, lines: range, deadline: float) -> set[Target]:
        self._resolve(path, lambda site: site.line in lines, deadline)
        called = (callees for site, callees in self.sites(path).items() if site.line in lines)
        return {callee.target for callees in called for callee in callees if not callee.caller}

    def resolve_in(self, source: Source, sites: list[Site]) -> list[list[Callee]]:
        """For any text of a file, saved or not."""
        if source.language and source.language.name == "python":
            found, failures = self._worker.run(resolve_calls, self._checkout, source.path, source.text, sites)
            if failures:
                log.info("jedi failed on %d calls, first at %s", len(failures), failures[0])
            return found
        indexed = source.path in self.index.files
        return [self._linker.callees(source.path, site) if indexed else [] for site in sites]

    def names_for(self, targets: Iterable[Target]) -> set[str]:
        """The names that may call these: their own, their classes' and subclasses', and aliases."""
        names, classes = set(), set()
        for path, name in targets:
            owner, _, short = name.rpartition(".")
            names.add(short)
            if short in ("__init__", "constructor", owner):
                classes.add(owner.rpartition(".")[2])
            file = self.index.files.get(path)
            if file and any(each.alias == "default" for each in file.outline.imports):
                names.add("default")
        for each in filter(self._inheritance.has_node, classes):
            names |= networkx.descendants(self._inheritance, each)
        names |= classes
        names |= {alias for name in names for alias in self._aliases.get(name, ())}
        return names - {"default", MODULE}

    @cached_property
    def _inheritance(self) -> networkx.DiGraph:
        """An edge from each class to each subclass, by their short names."""
        graph = networkx.DiGraph()
        for file in self.index.files.values():
            for subclass, bases in file.outline.bases.items():
                graph.add_edges_from((base.rpartition(".")[2], subclass.rpartition(".")[2]) for base in bases)
        return graph

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for each in (each for file in self.index.files.values() for each in file.outline.imports):
            if each.name and each.alias:
                found[each.name].add(each.alias)
        return found

    def _overridden_by(self, method: Target, depth: int = 0) -> list[Target]:
        """A call of a base class's method may land on its override."""
        owner, _, name = method.name.rpartition(".")
        file, found = self.index.files.get(method.path), []
        is_inherited = file and owner and name not in ("__init__", "constructor") and depth < _MAX_ANCESTORS
        for base in file.outline.bases.get(owner, []) if file and is_inherited else []:
            classes = self.index.defining(base.rpartition(".")[2])
            in_same_file = [each for each in classes if each[0] == method.path]
            for path, base_name in in_same_file or (classes if len(classes) == 1 else []):
                inherited = Target(path, f"{base_name}.{name}")
                found += [inherited, *self._overridden_by(inherited, depth + 1)]
        return found

    def _resolve_calls_to(self, targets: list[Target], deadline: float) -> bool:
        finished = True
        indexed = [target for target in targets if target.path in self.index.files]
        families = {language.family for path, _ in indexed if (language := self.index.files[path].language)}
        names = self.names_for(indexed)
        # Nearly every file mentions __init__, but one that calls it mentions the class too.
        distinctive = names - {"__init__", "constructor"}

        def may_call_them(imported: set[str | None], site: Site) -> bool:
            if site.name in names or site.name == "super" or not site.name:
                return True
            # A bare name that is neither defined nor imported is a variable, and could hold anything.
            return len(site.chain) == 1 and site.name not in imported and not self.index.defining(site.name)

        for path in {path for family in families for path in self.index.mentioning(distinctive, family)}:
            imported = {each.alias or each.name for each in self.index.files[path].outline.imports}
            finished = self._resolve(path, partial(may_call_them, imported), deadline) and finished
        return finished

    def _resolve(self, path: str, wanted: Callable[[Site], bool], deadline: float) -> bool:
        if path in self._finished:
            return True
        if time.monotonic() > deadline:
            return False
        resolved = self._resolved[path]
        sites = [site for site in self._sites_in(path) if site not in resolved and wanted(site)]
        if not sites or not (source := saved_source(self._checkout, path)):
            return True
        for start in range(0, len(sites), _SITES_PER_JOB):
            if start and time.monotonic() > deadline:
                return False
            batch = sites[start : start + _SITES_PER_JOB]
            try:
                results = self.resolve_in(source, batch)
            except WorkerError as error:
                log.warning("some calls in %s are left out: %s", path, error)
                results = [[] for _ in batch]
            self._add(path, dict(zip(batch, results, strict=True)))
        return True

    def _sites_in(self, path: str) -> list[Site]:
        if path not in self._written:
            source = saved_source(self._checkout, path) if path in self.index.files else None
            sites = read_sites(source) if source else []
            if source and source.language and source.language.name == "python":
                sites = [site for site in sites if self._is_worth_resolving(site)]
            self._written.setdefault(path, sites)
        return self._written[path]

    def _is_worth_resolving(self, site: Site) -> bool:
        """Most calls are to built-ins and most arguments are data, and jedi is slow to say so."""
        return bool(self.index.defining(site.name)) or not (site.is_passed or site.name in BUILT_IN_NAMES)

    def _add(self, path: str, resolved: dict[Site, list[Callee]]) -> None:
        with self._lock:
            self._resolved[path].update(resolved)
            for site, callees in resolved.items():
                for target, direct, other_caller in callees:
                    caller = other_caller or Target(path, site.caller)
                    known = self._graph.get_edge_data(caller, target, {"direct": False})["direct"]
                    if target.path in self.index.files:
                        self._graph.add_edge(caller, target, direct=direct or known)

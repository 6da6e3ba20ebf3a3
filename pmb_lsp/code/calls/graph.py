"""Questions about calls. Resolving is slow, so each builds only the part of the graph that it needs."""

import heapq
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from posixpath import commonpath

import networkx

from pmb_lsp.code.calls.facts import Facts
from pmb_lsp.code.calls.resolver import Resolved, Resolver
from pmb_lsp.code.calls.targets import Callee, Target, is_test
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.structure import Key
from pmb_lsp.code.syntax.languages import BUILT_IN_NAMES, language_of
from pmb_lsp.code.syntax.sites import MODULE, Site
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.worker import Worker
from pmb_lsp.workspace.checkout import Checkout

_MAX_REACHED = 500
_MAX_ANCESTORS = 6
_CONSTRUCTORS = {"__init__", "constructor"}
_NEAREST_FILES = 20
_SAMPLED_FILES = 200
_COMMONEST_NAMES = 30


class CallGraph:
    """The calls of one `CodeIndex`. A method stops at its deadline, and a later call goes on."""

    def __init__(self, checkout: Checkout, index: CodeIndex, worker: Worker) -> None:
        self.index = index
        self._resolver = partial(Resolver, checkout, index, worker, failed=set())
        self._finished = 0
        self._last_names: tuple[frozenset[Target], set[str]] = (frozenset(), set())

    def complete(self, deadline: float) -> tuple[int, int]:
        """Resolve every call. Returns the files done, and how many there are."""
        resolver = self._resolver(deadline)
        for number in range(self._finished, len(self._paths)):
            resolver.resolve(self._paths[number])
            if resolver.is_late:
                break
            self._finished = number + 1
        return self._finished, len(self._paths)

    def resolved(self) -> Iterator[tuple[str, Resolved]]:
        """Every file's calls. After `complete`, they only have to be read."""
        resolver = self._resolver(math.inf)
        return ((path, resolver.resolve(path)) for path in self._paths)

    def calls(self) -> list[tuple[Target, Target]]:
        return sorted({edge for each in self.resolved() for edge in _edges(*each, only_direct=True)})

    def callers(
        self, targets: Iterable[Target], max_depth: int, deadline: float
    ) -> tuple[dict[Target, int], bool]:
        """Whatever reaches the targets, with its distance, and whether the search was finished.

        The search is ours, as each level's calls must be resolved before the graph has their edges.
        """
        resolver, graph, distances = self._resolver(deadline), networkx.DiGraph(), dict.fromkeys(targets, 0)
        frontier = list(distances)
        for depth in range(1, max_depth + 1):
            frontier += [base for target in frontier for base in _overridden_by(resolver.facts, target)]
            graph.add_edges_from(self._calls_that_may_reach(frontier, resolver))
            frontier = sorted({caller for caller, _ in graph.in_edges(frontier)} - distances.keys())
            distances.update(dict.fromkeys(frontier, depth))
            if not frontier or len(distances) > _MAX_REACHED:
                break
        finished = not (frontier or resolver.is_late or resolver.has_gaps)
        return {target: depth for target, depth in distances.items() if depth}, finished

    def nearest_callers(
        self,
        targets: Iterable[Target],
        deadline: float,
        give_way: Callable[[], None] = lambda: None,
        after_generation: int = 0,
        *,
        only_stored: bool = False,
    ) -> tuple[dict[Target, list[Target]], bool]:
        """What calls each by name, in the nearest files that hold its name; and whether that is all."""
        resolver, graph = self._resolver(deadline), networkx.DiGraph()
        meant = {target: [target, *_overridden_by(resolver.facts, target)] for target in targets}
        names = {target: self._names_for(each, resolver.facts) for target, each in meant.items()}
        searched = self.index.changed_since(after_generation)
        holders = searched.mentioning(set().union(*names.values()) - _CONSTRUCTORS)
        sought: defaultdict[str, set[str]] = defaultdict(set)
        for target, own_names in names.items():
            paths = {path for name in own_names - _CONSTRUCTORS for path in holders[name]}
            for path in _by_nearness(target.path, _of_the_same_family([target], paths))[:_NEAREST_FILES]:
                sought[path] |= own_names
        for path, its_names in sought.items():
            give_way()
            resolved = resolver.resolve(path, partial(_is_named, its_names), only_stored=only_stored)
            graph.add_edges_from(_edges(path, resolved))
        callers = {target: {caller for caller, _ in graph.in_edges(each)} for target, each in meant.items()}
        is_complete = not (resolver.is_late or resolver.has_gaps)
        return {target: sorted(each - {target}) for target, each in callers.items()}, is_complete

    def most_called(self, deadline: float) -> tuple[Counter[Target], bool]:
        """Numbers of callers outside tests, for the commonest names in a sample of the files."""
        resolver = self._resolver(deadline)
        product = (path for path in self._paths if not is_test(Target(path, "")))
        sample = heapq.nsmallest(_SAMPLED_FILES, product, key=lambda path: zlib.crc32(path.encode()))
        written: Counter[str] = Counter()
        for path in sample:
            aliases = {each.alias: each.name for each in resolver.facts.structure(path).imports if each.name}
            calls = {(site.caller, site.name) for site in resolver.sites(path) if not site.is_passed}
            written.update(aliases.get(name) or name for _, name in calls if name not in BUILT_IN_NAMES)
        defined = (name for name, _ in written.most_common() if resolver.facts.is_defined(name))
        names = {name for name, _ in zip(defined, range(_COMMONEST_NAMES), strict=False)}
        is_wanted = partial(_is_named, names | self._aliases_of(names))
        resolved = ((path, resolver.resolve(path, is_wanted)) for path in sample)
        edges = {edge for each in resolved for edge in _edges(*each, only_direct=True)}
        return Counter(to for caller, to in sorted(edges) if not is_test(caller)), not resolver.is_late

    def callees(self, path: str, lines: range, deadline: float) -> set[Target]:
        called = self._resolver(deadline).resolve(path, lambda site: site.line in lines).values()
        return {callee.target for callees in called for callee in callees if not callee.caller}

    def resolve_in(self, source: Source, sites: list[Site]) -> list[list[Callee]]:
        """For any text of a file, saved or not."""
        return self._resolver(math.inf).resolve_in(source, sites)[0]

    def names_for(self, targets: Iterable[Target]) -> set[str]:
        """The names that may call these. Each hover asks about the same ones."""
        asked, (earlier, names) = frozenset(targets), self._last_names
        if asked != earlier:
            names = self._names_for(asked, self._resolver(math.inf).facts)
            self._last_names = (asked, names)
        return names

    @cached_property
    def _paths(self) -> list[str]:
        return self.index.code_paths()

    def _names_for(self, targets: Iterable[Target], facts: Facts) -> set[str]:
        """Their own, their classes' and subclasses', and aliases."""
        names, classes = set(), set[str]()
        for path, name in targets:
            owner, _, short = name.rpartition(".")
            names.add(short)
            if short in (*_CONSTRUCTORS, owner):
                classes.add(owner.rpartition(".")[2])
            if any(each.alias == "default" for each in facts.structure(path).imports):
                names.add("default")
        newest = set(classes)
        while newest := {each for base in newest for each in self.index.values(Key.EXTENDS, base)} - classes:
            classes |= newest
        names |= classes
        return (names | self._aliases_of(names)) - {"default", MODULE}

    def _aliases_of(self, names: Iterable[str]) -> set[str]:
        return {alias for name in names for alias in self.index.values(Key.RENAMES, name)}

    def _calls_that_may_reach(
        self, targets: list[Target], resolver: Resolver
    ) -> Iterator[tuple[Target, Target]]:
        facts = resolver.facts
        indexed = [target for target in targets if facts.indexed_digest(target.path)]
        names = self._names_for(indexed, facts)

        def may_call_them(imported: set[str | None], site: Site) -> bool:
            if site.name in names or site.name == "super" or not site.name:
                return True
            # A bare name that is neither defined nor imported is a variable, and could hold anything.
            return len(site.chain) == 1 and site.name not in imported and not facts.is_defined(site.name)

        # Nearly every file mentions __init__, but one that calls it mentions the class too.
        holders = set().union(*self.index.mentioning(names - _CONSTRUCTORS).values())
        # If time runs out, the likeliest callers have been found.
        for path in _by_nearness(indexed[0].path, _of_the_same_family(indexed, holders)) if indexed else ():
            if not resolver.is_late:
                imported = {each.alias or each.name for each in facts.structure(path).imports}
                yield from _edges(path, resolver.resolve(path, partial(may_call_them, imported)))


def _overridden_by(facts: Facts, method: Target, depth: int = 0) -> list[Target]:
    """A call of a base class's method may land on its override."""
    owner, _, name = method.name.rpartition(".")
    is_inherited, found = owner and name not in _CONSTRUCTORS and depth < _MAX_ANCESTORS, []
    for base in facts.structure(method.path).bases.get(owner, []) if is_inherited else []:
        classes = facts.defining(base.rpartition(".")[2])
        in_same_file = [each for each in classes if each[0] == method.path]
        for path, base_name in in_same_file or (classes if len(classes) == 1 else []):
            inherited = Target(path, f"{base_name}.{name}")
            found += [inherited, *_overridden_by(facts, inherited, depth + 1)]
    return found


def _edges(path: str, resolved: Resolved, *, only_direct: bool = False) -> Iterator[tuple[Target, Target]]:
    for site, callees in resolved.items():
        for target, direct, other_caller in callees:
            if direct or not only_direct:
                yield other_caller or Target(path, site.caller), target


def _is_named(names: Collection[str], site: Site) -> bool:
    return site.name in names


def _of_the_same_family(targets: Iterable[Target], paths: Iterable[str]) -> list[str]:
    families = {language.family for target in targets if (language := language_of(target.path))}
    return [path for path in paths if (language := language_of(path)) and language.family in families]


def _by_nearness(home: str, paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path != home, -len(commonpath([home, path])), path))

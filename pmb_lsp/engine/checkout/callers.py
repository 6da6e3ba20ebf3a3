"""The functions that call each anchored one. After a first search, only changed files are looked at."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.index import CodeIndex


@dataclass(frozen=True, slots=True)
class _Search:
    index: CodeIndex
    callers: dict[Target, int | None]  # each with its file's digest


class KnownCallers:
    def __init__(self) -> None:
        self._finished: dict[Target, _Search] = {}

    def of(
        self,
        targets: Collection[Target],
        graph: CallGraph,
        deadline: float,
        give_way: Callable[[], None],
        *,
        only_stored: bool = False,
    ) -> tuple[dict[Target, list[Target]], bool]:
        """And whether that is all."""
        index, by_generation = graph.index, defaultdict(list)
        earlier = {t: each for t in targets if (each := self._finished.get(t)) and not each.index.is_lost}
        for target in targets:
            by_generation[earlier[target].index.generation if target in earlier else 0].append(target)
        self._finished, found, has_finished = dict(earlier), {}, True
        for generation, some in by_generation.items():
            new, is_complete = graph.nearest_callers(
                some, deadline, give_way, generation, only_stored=only_stored
            )
            has_finished &= is_complete
            for target in some:
                before = earlier[target].callers if target in earlier else {}
                callers = {
                    each: digest for each, digest in before.items() if index.digest(each.path) == digest
                }
                callers |= {each: index.digest(each.path) for each in new[target]}
                found[target] = sorted(callers)
                if is_complete:
                    self._finished[target] = _Search(index, callers)
        return found, has_finished

"""What a lesson names and the checkout no longer has."""

from collections.abc import Iterator, Sequence
from itertools import chain

from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import PATIENTLY, Located, Request
from pmb_lsp.rules.documents import references_in
from pmb_lsp.rules.mentions import Mentions, missing_globs, missing_tasks, symbols_among, uninstalled_programs
from pmb_lsp.rules.tasks import Tasks

_READ = 4_000  # characters of a lesson


class MissingNames:
    """A user-wide lesson is also about other projects, so nothing is missing for it."""

    def __init__(self, request: Request, lessons: Sequence[Memory]) -> None:
        self.by_id: dict[str, list[str]] = {each.id: [] for each in lessons}
        self._request, self._lessons = request, [each for each in lessons if each.scope == "project"]

    def search(self) -> Iterator[None]:
        """It yields now and then, so that the caller can give way."""
        tracker = self._request.tracker
        mentions = Mentions(Tree(tracker.listing))
        named = {each.id: [*references_in(each.content[:_READ].split("\n"))] for each in self._lessons}
        yield from mentions.removed_symbols.search(symbols_among(chain(*named.values())), tracker.indexer)
        for located in self._request.locate(self._lessons, drop=["elsewhere"], patience=PATIENTLY):
            lesson, anchor = located.memory, _lost_anchor(mentions.tree, located)
            missing = mentions.missing(named[lesson.id], lesson.details.get("rules_file", ""))
            in_rule = [*_in_rule(mentions.tasks, lesson)]
            in_text = (each.name for each in missing if not any(r.startswith(each.name) for r in in_rule))
            names = [*in_text, *in_rule]
            # An inferred anchor is something that the text names.
            if anchor and (lesson.chosen_anchor or not any(map(anchor.endswith, names))):
                names.insert(0, anchor)
            self.by_id[lesson.id] = [*dict.fromkeys(map(redact, names))]
            yield


def _lost_anchor(tree: Tree, located: Located) -> str | None:
    if (anchor := located.memory.anchor) is None:
        return None
    if anchor.kind == "glob":
        return None if anchor.inferred or tree.matches(anchor.path) else anchor.path
    if located.state not in ("gone", "waiting"):
        return None
    return anchor.path if not tree.has(anchor.path) else anchor.portable if anchor.symbol else None


def _in_rule(tasks: Tasks, lesson: Memory) -> Iterator[str]:
    if rule := lesson.details.get("rule"):
        yield from missing_globs(tasks.tree, rule)
        yield from missing_tasks(tasks, rule) or uninstalled_programs(tasks, rule)

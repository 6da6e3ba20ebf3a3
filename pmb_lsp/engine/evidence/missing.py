"""What a lesson names and the checkout no longer has, and the rules that can therefore no longer fire."""

from collections.abc import Iterator, Sequence

from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import PATIENTLY, Located, Request
from pmb_lsp.rules.mentions import missing_globs, missing_in_texts, needed_programs
from pmb_lsp.rules.tasks import Tasks


def missing_names(request: Request, lessons: Sequence[Memory]) -> dict[str, list[str]]:
    """By id. A user-wide lesson is also about other projects, so nothing is missing for it."""
    tasks, own = Tasks(Tree(request.checkout)), [each for each in lessons if each.scope == "project"]
    located = {each.memory.id: each for each in request.locate(own, patience=PATIENTLY)}
    here = [each for each in own if located[each.id].state != "elsewhere"]
    missing: dict[str, list[str]] = {each.id: [] for each in lessons}
    for lesson, in_text in zip(here, missing_in_texts(tasks, [each.content for each in here]), strict=True):
        names = [*in_text, *_in_rule(tasks, lesson)]
        anchor = _lost_anchor(tasks.tree, located[lesson.id])
        # An inferred anchor is something that the text names.
        is_new = anchor and (lesson.chosen_anchor or not any(map(anchor.endswith, names)))
        missing[lesson.id] = [*dict.fromkeys(map(redact, [anchor, *names] if anchor and is_new else names))]
    return missing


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
        yield from filter(
            None, (tasks.missing(each) or tasks.uninstalled(each) for each in needed_programs(rule))
        )

"""The lesson on each line of a rules file."""

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import is_retired
from pmb_lsp.engine.rules_files.alignment import Alignment, key_of, key_of_lesson
from pmb_lsp.engine.rules_files.finding import placed_rules
from pmb_lsp.exchange.records import MarkdownItem


def lessons_on_lines(request: Request, source: Source) -> list[tuple[MarkdownItem, Memory | None]]:
    """Each rule of a saved or unsaved text, in order. Call it outside the lock.

    A lesson may be forgotten, shared, or in other words than its line: it is as the store has it.
    """
    engine, rules = request.engine, placed_rules(request, source.path, source.text)
    keys = set(map(key_of, rules))
    watch = engine.workbench.rules_watches[request.checkout.root]
    # Two files that repeat a rule share its lesson.
    lessons = [each for each in watch.lessons if each.path == source.path or key_of_lesson(each.line) in keys]
    aligned = {key: each for key, each in watch.restated.items() if key in keys} | Alignment(
        rules, lessons
    ).lessons
    with engine.locked():
        found = {key: request.catalog.find(each.id) for key, each in aligned.items()}
        others = request.catalog.select(LESSON_KINDS) if len(found) < len(keys) else []
    present = {key: each for key, each in found.items() if each and not is_retired(each)}
    # A lesson that was there first keeps a line from getting one of its own.
    twins = {each.content.casefold(): each for each in others if "rules_file" not in each.details}
    return [(rule, present.get(key_of(rule)) or twins.get(rule.text.casefold())) for rule in rules]

"""The lesson on each line of a rules file."""

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.reader import read_rules


def lessons_on_lines(request: Request, source: Source) -> list[tuple[MarkdownItem, Memory | None]]:
    """Each rule of a saved or unsaved text, in order. Its lesson may be forgotten: look at its state."""
    with request.engine.locked():
        own = [each for each in request.catalog.ever() if each.details.get("rules_file") == source.path]
    by_text = {each.content: each for each in sorted(own, key=lambda each: each.state == "live")}
    return [(rule, by_text.get(rule.text)) for rule in read_rules(source.text).items]

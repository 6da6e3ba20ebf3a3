"""Mends an imported memory whose text does not start with the headings that its item stands under."""

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import Details, Memory
from pmb_lsp.engine.transfer.revisions import History, next_revision
from pmb_lsp.exchange.markdown import endings


def lacks_heading(memory: Memory) -> bool:
    """It was imported by a version that kept only some headings."""
    return "heading" not in memory.details


def bare_texts(text: str, words: str) -> list[str]:
    """The texts that such a version may have stored for an item."""
    return [each for each in endings(text)[1:] if each.endswith(words)]


def mended(history: History, text: str, details: Details, reason: str) -> Memory:
    """Evidence belongs to a wording. It is kept if the heading was only missing, or the text has returned.

    Any other new heading may turn the rule around, so its evidence starts anew.
    """
    memory = history[-1]
    same = [memory] if lacks_heading(memory) else [each for each in history if each.content == text]
    wording = same[-1].wording if same else memory.revision + 1
    return next_revision(
        memory, "mend", ENGINE, reason, content=text, details=details, wording=wording, state="live"
    )

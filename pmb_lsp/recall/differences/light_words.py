"""Words that one text has and its restatement does without."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from pmb_lsp.recall.differences.lexicon import Lexicon
from pmb_lsp.recall.differences.reading import Word


def lightened(words: Sequence[Word], lexicon: Lexicon) -> list[Word]:
    """Without the words that a text can do without, as in "it lives in X" and "the X function"."""
    kept: list[Word] = []
    rest = deque(words)
    while rest:
        word = rest.popleft()
        after = rest[0] if rest else None
        lists = {name for name, listed in lexicon.lists.items() if not word.senses.isdisjoint(listed)}

        if (
            kept
            and kept[-1].kind == "name"
            and not (word.link or word.opens_clause)
            and "after-name" in lists
        ):
            continue
        if word.is_passive and "light" in lists and not (after and not after.link):
            if after and after.link == "to" and after.kind == "number":  # "is set to 5"
                rest[0] = replace(after, link="")
        elif after and after.link in ("in", "with") and kept and "light" in lists:
            continue
        elif after and not after.link and after.kind == "name" and "light-before-name" in lists:
            rest[0] = replace(after, link="use", opens_clause=word.opens_clause)
        elif after and not after.link and word.opens_clause and "light-first" in lists:
            rest[0] = replace(after, link="kept", opens_clause=True)
        else:
            kept.append(word)
    return kept


def without_use(words: Sequence[Word]) -> list[Word]:
    """The verb "use" as a link, so that "use X" can stand for "with X", and "never use X" for "avoid X"."""
    kept: list[Word] = []
    for before, word in zip([None, *words], words, strict=False):
        if before and before.kind == "use" and not before.is_passive:
            word = replace(
                word, link=word.link or "use", opens_clause=word.opens_clause or before.opens_clause
            )
        if word.kind != "use":
            kept.append(word)
    return kept

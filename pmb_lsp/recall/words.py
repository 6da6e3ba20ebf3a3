"""Turns any text into the terms that BM25 counts."""

import re
import sys
import unicodedata
from functools import lru_cache

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[{_MARKS}])+)")
_WORD_BREAK = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PUNCTUATED = re.compile(
    r"\b(?P<name>[A-Za-z]{1,20}(?=\+\+)|[A-Za-z](?=[#♯]))(?P<mark>\+\+|[#♯])(?![A-Za-z+#])"
    r"|(?:(?<![\w.)\]])\.|\.(?=[A-Z]{2,20}\b))(?P<dotted>[A-Za-z]{2,20})\b(?!\()",
    re.ASCII,
)
_CYRILLIC = re.compile("[а-яё]")
_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could did do does for
    from had has have he her here him his how i if in into is it its just let me my no not of on or our
    please s she should so some t than that the their them then there these they this those to too us use was
    we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)
_ONLY_ENGLISH = {word for word in _STOP_WORDS if len(word) > 2} - {"also", "has", "her", "was", "will"}


def search_terms(text: str) -> list[str]:
    """Its `terms`, with names spelt as people type them without punctuation: cpp, csharp, dotnet."""
    return terms(_PUNCTUATED.sub(_spelt_out, unicodedata.normalize("NFKC", text)))


def terms(text: str) -> list[str]:
    """Stems without stop words. An identifier counts whole and by its parts.

    The stored index of transcripts holds these, and can only erase a message by the same terms.
    """
    found: list[str] = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        if unspaced:
            found += (unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
        else:
            found += _word_terms(word)
    return found


def is_english(text: str) -> bool:
    """A guess from its small words."""
    return not _ONLY_ENGLISH.isdisjoint(text.casefold().split())


def _spelt_out(match: re.Match[str]) -> str:
    if dotted := match["dotted"]:
        return f" {dotted} dot{dotted.lower()}"
    name = match["name"]
    # The counter in `retries++` is still that word, but C++ is not C.
    return f"{name if len(name) > 1 else ''} {name.lower()}{'pp' if match['mark'] == '++' else 'sharp'} "


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.casefold() for part in _WORD_BREAK.split(word) if part]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(sys.intern(_stem(each)) for each in words if each not in _STOP_WORDS)


def _stem(word: str) -> str:
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("russian" if _CYRILLIC.match(word) else "english", 0).stemWord(word))

"""Turns any text into the terms that BM25 counts."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[{_MARKS}])+)")
_WORD_BREAK = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CYRILLIC = re.compile("[а-яё]")
_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could did do does for
    from had has have he her here him his how i if in into is it its just let me my no not of on or our
    please s she should so some t than that the their them then there these they this those to too us use was
    we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)
_ONLY_ENGLISH = {word for word in _STOP_WORDS if len(word) > 2} - {"also", "has", "her", "was", "will"}

# Thanks and assent, for when no model is there to recognise them.
_PLEASANTRIES = """
    ok okay k yes yep yeah nope sure fine good great nice cool perfect thanks thank thx cheers hi hello hey
    go ahead continue proceed done lgtm looks sounds right much very danke schön bitte ja nein gut vielen
    dank gracias muchas vale sí merci beaucoup oui non accord grazie mille obrigado obrigada sim dziękuję
    dzięki tak bedankt tack teşekkürler tamam спасибо большое да нет хорошо отлично ладно ок дякую 谢谢 好的
    可以 继续 ありがとうございます はい お願いします 了解 감사합니다 고마워요 네 شكرا نعم धन्यवाद ठीक
"""
# The commonest small words of the languages whose stop words the index keeps.
_GRAMMAR = """
    never always must only don doesn isn won cannot instead every each one two first last more most other
    same own now still again ever once out up down over under through between without within because whether
    like such both either well even many few may might get got make made take put keep let see give want need
    try way thing something anything everything really actually maybe think know come ve ll re
    der die das den dem des ein eine einen einem einer und oder nicht nie immer ist sind wird werden soll mit
    für von zu zur zum im auf aus bei nach wie wenn dass sich es el la los las un una del de en que por para
    con se al y o lo le les une du et ou dans sur pour pas ne est au aux ce cette il di per che della da
    os um uma não em na com и в во не на с со что как по для из к у о это при от или ли же бы можно нужно надо
"""
# What any programmer's request is made of.
_TRADE = """
    add create write implement build fix change update remove delete rename move replace set run call check
    show find read return handle support work fail break start stop open close load save send pass convert
    generate explain refactor review clean improve ensure avoid prefer follow apply define include provide
    allow require new old small large big long short simple clear proper specific different existing multiple
    code file folder function method class module package variable value name type field line list string
    number data object test error bug issue problem script command project app application service user
    page component option config configuration setting default example case result output input time step
    feature version api endpoint request response client server message text table helper logic pattern
"""


def terms(text: str) -> list[str]:
    """Stems without stop words. An identifier counts whole and by its parts."""
    found: list[str] = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        if unspaced:
            found += (unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
        else:
            found += _word_terms(word)
    return found


_SILENT = frozenset(terms(_PLEASANTRIES + _GRAMMAR))
_COMMON = frozenset(terms(_TRADE))


def is_english(text: str) -> bool:
    """A guess from its small words."""
    return not _ONLY_ENGLISH.isdisjoint(text.casefold().split())


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.casefold() for part in _WORD_BREAK.split(word) if part]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(sys.intern(_stem(each)) for each in words if each not in _STOP_WORDS)


def _stem(word: str) -> str:
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("russian" if _CYRILLIC.match(word) else "english", 0).stemWord(word))


# Uninformative words and related words, which a store of a few dozen lessons is too small to show.


def _read_topics() -> dict[str, tuple[str, ...]]:
    """Each line of topics.txt is a subject in programming, named by its first word."""
    found: dict[str, tuple[str, ...]] = {}
    for line in files(__package__).joinpath("topics.txt").read_text(encoding="utf-8").splitlines():
        for term in set(terms(line)) - _COMMON:
            found[term] = (*found.get(term, ()), f"#{line.split()[0]}")
    return found


_TOPICS = _read_topics()


def topics_of(stems: Iterable[str]) -> list[str]:
    """Terms such as `#money`, which no text can spell."""
    return [topic for stem in stems for topic in _TOPICS.get(stem, ())]


def reads_as_english(text: str, stems: Iterable[str]) -> bool:
    return is_english(text) or (text.isascii() and not _COMMON.isdisjoint(stems))


def telling(term: str) -> float:
    """How much a word says about a text's subject, from 0 to 1."""
    if term in _SILENT or term[0] in "#@" or (len(term) == 1 and term.isascii()):
        return 0.0
    return 0.3 if term in _COMMON or (len(term) == 2 and term.isdecimal()) else 1.0

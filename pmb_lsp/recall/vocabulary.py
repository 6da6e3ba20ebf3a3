"""Uninformative words and related words, which a store of a few dozen lessons is too small to show."""

from collections.abc import Iterable
from importlib.resources import files

from pmb_lsp.recall.words import is_english, terms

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
    try way thing something anything everything really actually maybe think know come happen ve ll re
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

_SILENT = frozenset(terms(_PLEASANTRIES + _GRAMMAR))
_COMMON = frozenset(terms(_TRADE))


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

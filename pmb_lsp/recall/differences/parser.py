"""Reduces a text to the words that carry its meaning, each with its grammatical context."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from pmb_lsp.recall.differences.lexicon import LONGEST_PHRASE, Lexicon
from pmb_lsp.recall.differences.tokens import Token, joined

Kind = Literal["word", "name", "number", "not", "opener", "use", "adverb"]

# These say so little that a text may leave them out.
FAINT_LINKS = frozenset({"", "use", "of", "as", "and", "because", "every"})

_senses_of = lru_cache(maxsize=10_000)(Lexicon.senses_of)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    senses: frozenset[str]
    kind: Kind = "word"
    link: str = ""  # the kind of preposition before it
    opens_clause: bool = False
    is_passive: bool = False
    follows_be: bool = False
    has_article: bool = False

    def means(self, other: "Word") -> bool:
        if "name" in (self.kind, other.kind):
            return not self._spellings.isdisjoint(other._spellings)
        return not self.senses.isdisjoint(other.senses)

    @property
    def _spellings(self) -> set[str]:
        return {self.text, self.text.lower()} if self.text.istitle() and self.text.isalpha() else {self.text}


@dataclass
class Parse:
    words: list[Word] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)  # tense and the like, from words that were left out


def parse(text: Sequence[Token], lexicon: Lexicon) -> Parse:
    return _Parser(text, lexicon).parse()


class _Parser:
    def __init__(self, text: Sequence[Token], lexicon: Lexicon) -> None:
        self._tokens, self._lexicon = text, lexicon
        self._folded = [token.text.casefold() for token in text]
        self._parse = Parse()
        self._link = self._link_text = ""
        self._opens_clause, self._after_be, self._after_article = True, False, False
        self._is_hedged = False  # by "not" or "if", after which "all" and "must" say something

    def parse(self) -> Parse:
        at = 0
        while at < len(self._tokens):
            if self._tokens[at].kind in ("pause", "stop"):
                self._end_clause()
                at += 1
            else:
                at += self._take(at)
        self._end_clause()
        return self._parse

    def _take(self, at: int) -> int:
        """Read the longest known phrase that starts here, and return its length."""
        self._after_article = at > 0 and self._folded[at - 1] in self._lexicon.lists["article"]
        if self._is_name(at):
            text = self._tokens[at].text
            self._add(text, {text}, "number" if re.fullmatch(r"[^\w\s]?\d[\d\W]*", text) else "name")
            return 1
        for length in range(min(LONGEST_PHRASE, len(self._tokens) - at), 0, -1):
            phrase = tuple(self._folded[at : at + length])
            role, senses = self._lexicon.roles.get(phrase), _senses_of(self._lexicon, phrase)
            if role or senses:  # a single word always has a sense
                break
        text = joined(token.text for token in self._tokens[at : at + length])
        if role:
            self._take_small(text, *role, senses)
        else:
            self._take_word(text, phrase[0], senses)
        return length

    def _is_name(self, at: int) -> bool:
        token, word, lexicon = self._tokens[at], self._folded[at], self._lexicon
        role = lexicon.roles.get((word,), ("",))[0]
        if token.kind == "literal":
            is_stressed = token.text.isupper() and len(word) > 2 and role in ("not", "mark", "filler", "all")
            return not (is_stressed or token.text in lexicon.lists["short"])
        before = self._tokens[at - 1] if at else Token("", "stop")
        if lexicon.script:
            return word.isascii() and word.isalpha()
        if token.text.istitle() and before.kind != "stop" and word != "i" and lexicon.language != "de":
            return not role or (len(word) == 1 and before.kind != "pause")
        after = self._folded[at + 1] if at + 1 < len(self._folded) else ""
        lists = lexicon.lists
        return not role and (before.text.lower() in lists["before-name"] or after in lists["after-name"])

    def _take_small(self, text: str, role: str, name: str, senses: set[str]) -> None:
        words = self._parse.words
        follows_not = bool(words) and words[-1].kind == "not"
        if (role == "all" and self._is_hedged) or (name == "duty" and follows_not):
            self._add(text, {f"={name if role == 'mark' else role}"})
        elif role in ("mark", "be", "all"):
            self._parse.marks.add(name)
            self._after_be |= role == "be"
            self._link = self._link or ("every" if name == "every" else "")
        elif role == "link":
            self._keep_stray_link()
            if name == "by" and words and self._is_participle(words[-1].text):  # "the dates returned by"
                words[-1] = replace(words[-1], is_passive=True)
            self._link, self._link_text = name, text
            self._opens_clause |= name in ("and", "because")
        elif role == "not":
            self._add(text, {"=not"}, "not")
            self._is_hedged = True
        elif role == "opener":
            self._add(text, {f"={name}", *senses}, "opener")
            self._opens_clause, self._is_hedged = True, self._is_hedged or name == "if"
        elif role == "number":
            self._add(text, {name}, "number")
        elif role == "habit" and not self._after_be:  # "we used to", but not "it is used to"
            self._add(text, {"=habit"}, "not")
        elif role in ("use", "habit"):
            self._add(text, {"=use"}, "use", is_passive=self._after_be)
            self._link = "to" if role == "habit" else ""

    def _take_word(self, text: str, first: str, senses: set[str]) -> None:
        is_english = self._lexicon.language == "en"
        is_participle = self._is_participle(first)
        if is_participle and not self._after_be and self._lexicon.bases.get(first) != first:
            self._parse.marks.add("past")
        is_adverb = is_english and text.endswith("ly") and first not in self._lexicon.lists["no-adverb"]
        kind: Kind = "adverb" if is_adverb or text in self._lexicon.lists["adverb"] else "word"
        self._add(text, senses, kind, is_passive=is_participle and self._after_be)

    def _is_participle(self, word: str) -> bool:
        return self._lexicon.language == "en" and (word.endswith("ed") or word in self._lexicon.bases)

    def _add(self, text: str, senses: set[str], kind: Kind = "word", *, is_passive: bool = False) -> None:
        context = (self._link, self._opens_clause, is_passive, self._after_be, self._after_article)
        self._parse.words.append(Word(text, frozenset(senses), kind, *context))
        self._link, self._opens_clause = "", False
        self._after_be &= kind in ("not", "adverb")

    def _keep_stray_link(self) -> None:
        """With nothing after it, it is a word of its own, as in "turn it on"."""
        link, self._link = self._link, ""
        if link not in FAINT_LINKS:
            self._add(self._link_text, {self._link_text.casefold()})

    def _end_clause(self) -> None:
        self._keep_stray_link()
        self._opens_clause, self._after_be, self._is_hedged = True, False, False

"""What is known of each language's words. The files in `lexicons/` say what each role means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.recall.differences.tokens import Token, tokens

Phrase = tuple[str, ...]

LONGEST_PHRASE = 7
_SHORTEST_STEM = 2
_SAMPLE = 200
_SCRIPT_SHARE = 0.15


class Rivals(NamedTuple):
    """Choices that rule each other out."""

    choices: frozenset[str]
    topic: frozenset[str]  # words that only say what is being chosen


@dataclass(eq=False)
class Lexicon:
    language: str
    script: str = ""  # a pattern, unless it is written in Latin letters
    roles: dict[Phrase, tuple[str, str]] = field(default_factory=dict)  # each role with its name
    senses: defaultdict[Phrase, set[str]] = field(default_factory=lambda: defaultdict(set))
    continuations: set[str] = field(default_factory=set)  # the second words of phrases
    endings: list[tuple[str, str]] = field(default_factory=list)
    bases: dict[str, str] = field(default_factory=dict)
    opposites: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    rivals: list[Rivals] = field(default_factory=list)
    lists: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def forms(self, word: str) -> set[str]:
        """The word, and each that it could be an inflection of."""
        stems = ((word[: -len(old)], new) for old, new in self.endings if word.endswith(old))
        guesses = {stem + new for stem, new in stems if len(stem) >= _SHORTEST_STEM}
        return {word, self.bases.get(word, word), *guesses}

    def senses_of(self, phrase: Phrase) -> set[str]:
        """Two phrases that share a sense can stand for each other."""
        if len(phrase) > 1 and phrase[1] not in self.continuations:
            return set()
        forms = {(form, *phrase[1:]) for form in self.forms(phrase[0])}
        forms |= {(*phrase[:-1], form) for form in self.forms(phrase[-1])}
        known = {sense for form in forms for sense in self.senses.get(form, ())}
        return known | {" ".join(form) for form in forms} if known or len(phrase) == 1 else known

    def learn(self, heading: str, entries: list[str]) -> None:
        role, _, name = heading.partition(" ")
        if role == "same":
            self._learn_group([*map(_phrase, entries)])
        elif role == "script":
            self.script = entries[0]
        elif role == "opposite":
            self._learn_opposites(entries)
        elif role == "rivals":
            self.rivals.append(Rivals(frozenset(entries), frozenset(name.split())))
        elif role == "endings":
            self.endings += [(old, new) for old, _, new in (each.partition(">") for each in entries)]
        elif role == "irregular":
            self.bases |= {form: each.split()[0] for each in entries for form in each.split()[1:]}
        elif role == "list":
            self.lists[name].update(entries)
        elif role == "numbers":
            for value, entry in enumerate(entries, int(name)):
                self.roles[_phrase(entry)] = ("number", str(value))
        else:
            self.roles |= {_phrase(entry): (role, name) for entry in entries}

    def _learn_group(self, phrases: list[Phrase]) -> None:
        sense = "=" + "/".join(map(" ".join, phrases))
        for phrase in phrases:
            self.senses[phrase].add(sense)
            self.continuations.update(form for word in phrase[1:2] for form in (word, f"{word}s"))

    def _learn_opposites(self, pairs: list[str]) -> None:
        for one, other in (pair.split("/") for pair in pairs):
            for sense in self.senses_of((one,)):
                self.opposites[sense] |= self.senses_of((other,))


def lexicon_for(text: Sequence[Token]) -> Lexicon:
    """By its script, or else by whose small words are the most common in it. English wins a tie."""
    words = [token.text.casefold() for token in text[:_SAMPLE] if token.kind == "word"]
    if not (initials := "".join(word[0] for word in words)).isascii():
        for lexicon in _lexicons():
            if lexicon.script and len(re.findall(lexicon.script, initials)) > len(words) * _SCRIPT_SHARE:
                return lexicon
    latin = (lexicon for lexicon in _lexicons() if not lexicon.script)
    return max(latin, key=lambda lexicon: sum((word,) in lexicon.roles for word in words))


@cache
def _lexicons() -> list[Lexicon]:
    found: list[Lexicon] = []
    for path in sorted((Path(__file__).parent / "lexicons").glob("*.txt")):
        for line in re.sub(r"\n +", " ", path.read_text(encoding="utf-8")).splitlines():
            if line.startswith("["):
                found.append(Lexicon(line.strip("[]")))
            elif line and not line.startswith("#"):
                heading, _, groups = line.partition(": ")
                for group in groups.split(";"):
                    found[-1].learn(heading, [entry.strip() for entry in group.split(",")])
    return found


def _phrase(entry: str) -> Phrase:
    return tuple(token.text.casefold() for token in tokens(entry))

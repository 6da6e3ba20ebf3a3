"""Cuts a lesson into clauses, sets their reasons apart, and finds what their pronouns stand for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pmb_lsp.rules.suggestions.names import MARK, NAMES, is_command, names_in
from pmb_lsp.rules.suggestions.wording import sentences_of

PRONOUN = (
    r"\b(?:it|them|they|th[eo]se|(?:this|that)(?= (?:file|folder|directory|command)|$)|both|all \w+ing)\b"
)
_MAX_CLAUSES = 30  # each is read against the others
_BREAK = re.compile(
    r"[;:] ?|,? (?:which is why|which means|that's why|therefore|hence|so(?! that)|but(?! not| never"
    r"| (?!its|this)\w+s (?:the|an?|it) )) "
    rf"|(?:(?<!{MARK}), (?:and|while|whereas)|, (?:and|while|whereas)(?! {MARK}(?:$|[,;:]| before| after)))"
    r" (?!not )"
)
_REASON = re.compile(
    r"^(?:because|since|as|even (?:if|when|for)) [^,]*,|, which [^,]*,?"
    r"|,? \b(?:because|since|so that|otherwise|or else|even|(?:as|or) (?=it |they |this |that |you'll ))\b.*"
    rf"|, (?:as (?!well)|or (?=the |ci |(?:after|when) |{MARK} (?:will|\w+s)\b)).*"
)
_OPENER = re.compile(
    r"(?:in|inside|within|under|on|for|if|when\w*|while|during|after|before|once|having) [^,:]*[,:]"
)
# The names after these are where a thing comes from or is changed, and not the thing.
_SOURCE = re.compile(rf"\b(?:from|by|with|via|using|of|changes? (?:in|to)|^edit) (?:[\w-]+ ){{0,2}}{NAMES}")


@dataclass(frozen=True, slots=True)
class Clause:
    text: str  # in lower case, with a mark for each name
    sentence: int
    opener: str  # such as "in tests,", from an earlier clause of its sentence
    link: str = ""  # the word that brings in a reason, such as "because"

    @property
    def is_reason(self) -> bool:
        return bool(self.link)


@dataclass(frozen=True, slots=True)
class Reading:
    """One clause among the others of its lesson."""

    clauses: list[Clause]
    names: list[str]
    is_anchored: bool
    own_files: str | None  # the file or glob that the lesson is on, which it may call "this file"
    at: int = 0

    @property
    def clause(self) -> Clause:
        return self.clauses[self.at]

    @property
    def earlier(self) -> list[Clause]:
        """The nearest first."""
        return self.clauses[: self.at][::-1]

    @property
    def later(self) -> list[Clause]:
        return self.clauses[self.at + 1 :]

    @property
    def prose(self) -> str:
        """All of the lesson."""
        return " ".join(each.text for each in self.clauses)

    def named(self, text: str) -> list[str]:
        return names_in(text, self.names)

    def antecedent(self, fits: Callable[[str], object] = bool, before: str = "") -> str:
        """The names that a pronoun stands for: the first that fit, in the nearest clause that has any."""
        for text in (before, *(each.text for each in self.earlier)):
            about = text if fits is is_command else _SOURCE.sub("", text)
            for found in re.finditer(rf"{NAMES}(?: (?:in|under) {MARK})?", about):
                if fits(self.named(found[0])[0]):
                    return found[0]
        return ""


def readings_of(text: str, is_anchored: bool, own_files: str | None) -> list[Reading]:
    sentences, names = sentences_of(text)
    clauses = [each for at, sentence in enumerate(sentences) for each in _clauses_in(sentence, at)]
    if len(clauses) > _MAX_CLAUSES:
        return []
    whole = Reading(clauses, names, is_anchored, own_files)
    return [replace(whole, at=at) for at in range(len(clauses))]


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z][\w'#+-]*", text)


def _clauses_in(sentence: str, number: int) -> Iterator[Clause]:
    opener = found[0] if (found := _OPENER.match(sentence)) else ""
    for at, part in enumerate(_BREAK.split(sentence)):
        if text := _REASON.sub(",", part).strip(" ,"):
            yield Clause(text, number, opener if at else "")
        for reason in _REASON.findall(part):
            link, _, text = reason.strip(" ,").partition(" ")
            yield from (Clause(each, number, "", link) for each in re.split(rf" and (?=an? {MARK})", text))

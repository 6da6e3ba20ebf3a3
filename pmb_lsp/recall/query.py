"""A question or a prompt, taken apart for searching."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from pmb_lsp.domain.redaction import LONGEST_SECRET, redact, redacted_start
from pmb_lsp.recall.entities import Entity, named_code
from pmb_lsp.recall.periods import period_in
from pmb_lsp.recall.vocabulary import telling, topics_of
from pmb_lsp.recall.words import search_terms

MAX_QUERY_LENGTH = 8_000

# The model's time grows with its input, and a prompt waits for it.
_GIST_LENGTH = 280
_MAX_ERRORS = 3
_TOPIC_WEIGHT = 0.25
_ERROR_WEIGHT = 0.5
_REPEATS = 2  # BM25's k3: how slowly a repeated word of the query stops counting

_ERROR = re.compile(r"(Error|Exception)\b|\b(ERROR|FATAL|FAILED|ERR!)|\b(error|fatal|panic)(:|\[| [A-Z]+\d)")
_OUTPUT = re.compile(
    r"^(?:\s{2}|\t|\[|\$ |E  |at \S+ ?\(|Traceback \(|npm |\d+\s{2}"
    r"|[\w.]*(?:[Ee]rror|Exception|warning|fatal):)"
    r"|\d\d:\d\d:\d\d|^\S+:\d+[:(]|^\W*(?:INFO|DEBUG|WARN|WARNING|ERROR|FATAL|FAILED|PASSED)\b|[{};]$"
)
_LETTERS = re.compile(r"[^\W\d_]")


class Query:
    def __init__(
        self, text: str, errors: Iterable[str] = (), *, is_prompt: bool = False, now: float | None = None
    ) -> None:
        """`errors` are lines of a log that came with it. A prompt also finds what shares only a topic."""
        self.is_prompt = is_prompt
        self.text = text
        self.terms = search_terms(text)
        self.errors = [search_terms(line) for line in errors]
        self.period = period_in(text, time.time() if now is None else now)

    @classmethod
    def in_prompt(cls, prompt: str) -> "Query":
        """What was asked, without the logs and code pasted around it."""
        lines = prompt.strip().splitlines()
        if len(lines) < 2:
            return cls(prompt, is_prompt=True)
        asked: list[str] = []
        pasted: list[str] = []
        fenced = False
        for line in lines:
            fenced ^= line.lstrip().startswith("```")
            (pasted if fenced or not _is_prose(line) else asked).append(line)
        errors = [line[:_GIST_LENGTH] for line in dict.fromkeys(pasted) if _ERROR.search(line)][-_MAX_ERRORS:]
        query = cls("\n".join(dict.fromkeys(asked)), errors, is_prompt=True)
        if any(map(telling, query.terms)) and (query.substance >= 1 or not pasted):
            return query
        # "Why does this fail?" has its subject in what was pasted.
        return cls("\n".join(dict.fromkeys([*asked, *(errors or pasted)])), is_prompt=True)

    @property
    def gist(self) -> str:
        """The start and the end, which is where people say what they want."""
        if len(self.text) <= _GIST_LENGTH:
            return self.text
        return f"{self.text[: _GIST_LENGTH * 2 // 3]} {self.text[-_GIST_LENGTH // 3 :]}"

    @cached_property
    def substance(self) -> float:
        """About how many words say something."""
        return sum(map(telling, set(self.terms)))

    @cached_property
    def subject(self) -> set[str]:
        """Its terms, but for those that name a period."""
        return set(search_terms(self.period.rest) if self.period else self.terms)

    @cached_property
    def asks_only_when(self) -> bool:
        """It names a period and no subject, as "what did we do yesterday" does."""
        return self.period is not None and sum(map(telling, self.subject)) < 1

    @cached_property
    def code(self) -> set[Entity]:
        return named_code(self.text)

    @cached_property
    def weights(self) -> dict[str, float]:
        """For BM25."""
        weights = {term: _ERROR_WEIGHT * _worth(term) for line in self.errors for term in line}
        weights |= dict.fromkeys(topics_of(self.terms) if self.is_prompt else (), _TOPIC_WEIGHT)
        for term, count in Counter(self.terms).items():
            weights[term] = _worth(term) * count * (_REPEATS + 1) / (count + _REPEATS)
            weights[f"@{term}"] = 1.0
        return weights


def within_limit(text: str) -> str:
    """A long text's start and end."""
    if len(text) <= MAX_QUERY_LENGTH:
        return text
    half = MAX_QUERY_LENGTH // 2
    start, end = redacted_start(text, half), redact(text[-half - LONGEST_SECRET :])[-half:]
    # Half a line of a log would read as prose.
    return "\n".join([start, end.partition("\n")[2].strip() or end])


def _worth(term: str) -> float:
    return 0.3 + 0.7 * telling(term)


def _is_prose(line: str) -> bool:
    marks = "".join(line.split())
    return len(_LETTERS.findall(marks)) > len(marks) / 2 and not _OUTPUT.search(line[:_GIST_LENGTH])

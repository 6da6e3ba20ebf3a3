"""Infers an anchor for a lesson that has none, if it clearly names one path or symbol."""

import re
from collections.abc import Iterable

from rank_bm25 import BM25Plus

from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.languages import BUILT_IN_NAMES

_TOKEN = re.compile(r"(`?)([\w$./:-]+)(\(\)|\()?")
# Plain words are prose, even when a function has that name. These are not.
_CODE_LIKE = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]|\w[./]\w|::")
_CLEAR_LEAD = 1.25

_Target = tuple[str, str]  # a path, and a symbol's name or nothing


def mentions(text: str) -> list[str]:
    found = []
    for quoted, written, called in _TOKEN.findall(text):
        token = written.rstrip(".:-").removeprefix("./")
        if token and (quoted or called or _CODE_LIKE.search(token)):
            found.append(token)
    return list(dict.fromkeys(found))


def infer_anchor(text: str, index: CodeIndex) -> str | None:
    named = [places for mention in mentions(text) if (places := _meant(mention, text, index))]
    files = [{path for path, _ in places} for places in named if not places[0][1]]
    symbols = [places for places in named if places[0][1]]
    if symbols:
        # "to_cents in money.py" names one thing, and so does "Cart" with "Cart.save".
        candidates = [
            (path, name)
            for path, name in dict.fromkeys(place for places in symbols for place in places)
            if all(path in paths for paths in files)
            and all(any(p == path and f"{name}.".startswith(f"{n}.") for p, n in each) for each in symbols)
        ]
    else:
        candidates = [(path, "") for path in sorted(set.intersection(*files))] if files else []
    best = _clear_winner(text, candidates)
    return best and "::".join(filter(None, best))


def _meant(mention: str, text: str, index: CodeIndex) -> list[_Target]:
    """A plain word such as `open` or `commit` means a method only if its class is named too."""
    if not re.fullmatch("[a-z]+", mention):
        return _places(mention, index)
    words = set(re.findall(r"\w+", text))
    return [
        (path, name)
        for path, name in _places(mention, index)
        if (name.rpartition(".")[0] in words if "." in name else mention not in BUILT_IN_NAMES)
    ]


def _places(mention: str, index: CodeIndex) -> list[_Target]:
    path, _, symbol = mention.partition("::") if re.match(r"[^:]*\.\w+::", mention) else ("", "", mention)
    if not path and (files := index.paths_ending(mention)):
        return [(each, "") for each in files]
    dotted = "." + symbol.replace("::", ".")
    return [
        (each, name)
        for each, name in index.defining(dotted.rpartition(".")[2])
        if f"/{each}".endswith(f"/{path}" if path else "")
        and f".{each.rpartition('.')[0].replace('/', '.')}.{name}".endswith(dotted)
    ]


def _clear_winner(text: str, candidates: list[_Target]) -> _Target | None:
    """Namesakes differ in their paths and classes, and the rest of the lesson may mention those."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    corpus = [_words(" ".join(place)) for place in candidates]
    distinctive = set(_words(text)) - set.intersection(*map(set, corpus))
    scores = BM25Plus(corpus, b=0, delta=0).get_scores(distinctive)
    second, first = sorted(scores)[-2:]
    return candidates[scores.argmax()] if first > _CLEAR_LEAD * second else None


def closest_name(name: str, candidates: Iterable[str]) -> str | None:
    """BM25 over runs of three letters, which forgives a typo, another case and words out of order."""

    def runs(text: str) -> list[str]:
        letters = re.sub(r"[\W_]", "", text.lower())
        return [letters[start : start + 3] for start in range(max(1, len(letters) - 2))]

    names = list(candidates)
    scores = BM25Plus([runs(each) for each in names], delta=0).get_scores(runs(name)) if names else None
    return names[scores.argmax()] if scores is not None and scores.max() > 0 else None


def _words(text: str) -> list[str]:
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d+", text)
    return [word.lower().removesuffix("s") for word in words] or [""]

"""The changes that keep a meaning: voice, "of", adverbs, a phrase put first, and light words left out."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from pmb_lsp.recall.differences.lexicon import Lexicon
from pmb_lsp.recall.differences.parser import FAINT_LINKS, Word

_LONGEST_MOVE = 60
_LIKE_LINKS = {frozenset(pair.split()) for pair in ("in for", "use with", "by with", "of for")}


def say_the_same(one: Sequence[Word], other: Sequence[Word], lexicon: Lexicon) -> bool:
    if contrasted := _contrasted(one) | _contrasted(other):
        one, other = ([replace(w, senses=w.senses - contrasted) for w in each] for each in (one, other))
    # Never both without their light words: "is kept in" and "is written in" each restate only "is in".
    versions = ((one, other), (lightened(one, lexicon), other), (one, lightened(other, lexicon)))
    return any(
        _agree(first, second)
        for a, b in versions
        if a and b and _weight(a) == _weight(b)
        for first, second in product(_arrangements(a), _arrangements(b))
    )


def _contrasted(words: Sequence[Word]) -> set[str]:
    """The groups of synonyms that a text takes two from, and so may set against each other."""
    first: dict[str, set[str]] = {}
    found = set()
    for word in (each for each in words if each.kind == "word"):
        forms = {sense for sense in word.senses if not sense.startswith("=")}
        groups = word.senses - forms if forms else ()
        found |= {group for group in groups if first.setdefault(group, forms).isdisjoint(forms)}
    return found


def _weight(words: Sequence[Word]) -> int:
    return sum(word.kind != "use" for word in words)


def _arrangements(words: Sequence[Word]) -> Iterator[list[Word]]:
    clauses = _split(words)
    voices = [clauses]
    if any(word.is_passive for word in words):
        voices += [[_active(clause, by_agent=by_agent) for clause in clauses] for by_agent in (False, True)]
    if (turned := [*map(_name_first, clauses)]) != clauses:
        voices.append(turned)
    for voice in voices:
        arranged = without_use([word for clause in voice for word in _adverbs_last(clause)])
        yield arranged
        for link in {"of", "for", "from"}.intersection(word.link for word in arranged):
            yield from (_compounded(arranged, link, length) for length in (1, 2))


def _split(words: Sequence[Word]) -> list[list[Word]]:
    clauses: list[list[Word]] = []
    for word in words:
        if word.opens_clause or word.kind == "opener" or not clauses:
            clauses.append([])
        clauses[-1].append(word)
    return clauses


def _active(clause: list[Word], *, by_agent: bool) -> list[Word]:
    """Reads "B is called" as "call B"; with `by_agent`, "B is called by A" as "A calls B"."""
    verb = next((at for at, word in enumerate(clause) if word.is_passive), 0)
    start = verb
    while start and clause[start - 1].kind in ("not", "adverb"):
        start -= 1
    if not start:
        return clause
    subject, rest, agent = clause[:start], clause[verb + 1 :], []
    verbs = [*clause[start:verb], replace(clause[verb], is_passive=False)]
    if by_agent and (by := next((at for at, word in enumerate(rest) if word.link == "by"), None)) is not None:
        end = _phrase_end(rest, by)
        agent, rest = rest[by:end], rest[:by] + rest[end:]
    return _headed_like(clause[0], [*agent, *verbs, *_headed_like(None, subject), *rest])


def _name_first(clause: list[Word]) -> list[Word]:
    """Reads "the main store is Redis" as "Redis is the main store"."""
    *subject, name = clause
    if not (subject and subject[-1].kind == "word" and name.follows_be and name.kind == "name") or name.link:
        return clause
    return _headed_like(clause[0], [name, *_headed_like(None, subject)])


def _adverbs_last(clause: list[Word]) -> list[Word]:
    moved = sorted(clause, key=lambda word: word.kind == "adverb" and word.link in ("", "and", "because"))
    return moved if moved[0] is clause[0] else [replace(moved[0], opens_clause=True), *moved[1:]]


def _compounded(words: list[Word], link: str, length: int) -> list[Word]:
    """Reads "the size of the pool" as "the pool size". `length` counts the words of "size"."""
    words = list(words)
    for at in range(length, len(words)):
        head = words[at - length : at]
        # What starts a clause may be a verb: "write reports for admins" is not "admins write reports".
        is_first = head[0].opens_clause or words[at - length - 1].kind == "not"
        is_noun = head[0].has_article or not is_first or (link, length) == ("of", 1)
        if words[at].link == link and is_noun and head[-1].kind == "word" and _phrase_end(head, 0) == length:
            end = _phrase_end(words, at)
            words[at - length : end] = _headed_like(head[0], [*words[at:end], *_headed_like(None, head)])
    return words


def _phrase_end(words: list[Word], start: int) -> int:
    for at in range(start + 1, len(words)):
        word = words[at]
        if word.link or word.opens_clause or word.follows_be or word.kind in ("opener", "adverb", "not"):
            return at
    return len(words)


def _headed_like(head: Word | None, words: list[Word]) -> list[Word]:
    first = replace(words[0], link=head.link if head else "", opens_clause=bool(head and head.opens_clause))
    return [first, *words[1:]]


def _agree(one: list[Word], other: list[Word]) -> bool:
    if len(one) != len(other):
        return False
    unlike = [at for at, (a, b) in enumerate(zip(one, other, strict=True)) if not _fit(a, b)]
    if not unlike:
        return True
    start, end = unlike[0], unlike[-1] + 1
    is_first = one[start].opens_clause or other[start].opens_clause or one[start - 1].kind == "not"
    a, b = one[start:end], other[start:end]
    return len(a) <= _LONGEST_MOVE and (_is_moved(a, b, is_first) or _is_moved(b, a, is_first))


def _is_moved(one: list[Word], other: list[Word], is_first: bool) -> bool:
    """Whether `one` starts with a phrase that ends `other`, and takes along the word that gives its role."""
    for length in range(1, len(one)):
        phrase, rest, moved = one[:length], one[length:], other[-length:]
        role, next_role = _role(phrase), _role(rest)
        if not role or role != _role(moved) or role == next_role or not (is_first or next_role):
            continue
        passed = other[:-length]
        # In "use X to do Y" and "do Y with X", the "to" goes.
        if phrase[0].link == "use" and rest[0].link in ("to", "for") and not passed[0].link:
            rest = [replace(rest[0], link=""), *rest[1:]]
        if all(map(_fit, [*phrase, *rest], [*moved, *passed])):
            return True
    return False


def _role(phrase: list[Word]) -> str:
    first = phrase[0]
    if first.kind == "opener":
        return min(first.senses) if len(phrase) > 1 else ""
    return {"use": "with", "and": "", "of": "", "kept": ""}.get(first.link, first.link)


def _fit(one: Word, other: Word) -> bool:
    if not one.means(other):
        return False
    links = frozenset((one.link, other.link))
    if one.kind == "number" and links & {"for", "every"}:  # "kept for 5 days" is "kept 5 days", and no other
        return len(links) == 1 or links == {"", "for"}
    # "Keep X short" is "X is short", but not "use X".
    return len(links) == 1 or links in _LIKE_LINKS or ("" in links and links <= FAINT_LINKS | {"kept"})


def lightened(words: Sequence[Word], lexicon: Lexicon) -> list[Word]:
    """Without the words that a text can do without, as in "it lives in X" and "the X function"."""
    kept: list[Word] = []
    rest = deque(words)
    while rest:
        word = rest.popleft()
        after = rest[0] if rest else None
        lists = {name for name, listed in lexicon.lists.items() if not word.senses.isdisjoint(listed)}
        follows_a_name = kept and kept[-1].kind == "name" and not (word.link or word.opens_clause)
        if follows_a_name and "after-name" in lists:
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
            opens_clause = word.opens_clause or before.opens_clause
            word = replace(word, link=word.link or "use", opens_clause=opens_clause)
        if word.kind != "use":
            kept.append(word)
    return kept

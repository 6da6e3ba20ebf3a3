"""Decides which lesson each rule of the files is: by the same words, then by similar words and position.

Each step takes only what the earlier ones left, and looks its candidates up, so the time grows linearly.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

from pmb_lsp.domain.memory import Memory, plain
from pmb_lsp.engine.memories.revisions import is_retired, lacks_heading
from pmb_lsp.engine.state.rules_watch import RuleLesson
from pmb_lsp.exchange.markdown import endings, unstruck
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem
from pmb_lsp.recall.words import terms
from pmb_lsp.rules.meaning import words_hold

Key = tuple[str, str]  # a text and its glob. Two files that repeat a rule share its lesson
Gap = tuple[str, str]  # a path, and the lesson that last stands unchanged above

TYPING_SECONDS = 600  # for so long, a line that is gone may be being retyped
_IN_PLACE, _ELSEWHERE = 0.4, 0.7  # how similar an edited line must be
_SAME = 3  # the least score of words that mean the same
_MAX_CANDIDATES, _MAX_COMPARED = 30, 3
_CLAUSE_END = re.compile(r"[.!?:;](?:\s+|$)|[。！？：；]|\s\(|\)(?=[\s.]|$)")
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
_SAYS_LITTLE = frozenset(terms("never always use must should avoid prefer don't"))


class Alignment:
    """`lessons` are in the order of their lines. `was_erased` says if a rule holds words that were erased.

    Of several lessons that become one rule, that with the most `evidence` goes on. Nobody has touched the
    `unedited` files, so no lesson of theirs has come to say something else.
    """

    def __init__(
        self,
        rules: Iterable[MarkdownItem],
        lessons: Sequence[RuleLesson],
        was_erased: Callable[[MarkdownItem], bool] = lambda _: False,
        evidence: Callable[[RuleLesson], int] = lambda _: 0,
        unedited: Collection[str] = (),
    ) -> None:
        self.rules: dict[str, MarkdownItem] = {}  # by lesson. It may be a part of the rule that the file has
        self.lessons: dict[Key, RuleLesson] = {}
        self.restated: dict[Key, RuleLesson] = {}  # those among them whose own line is in another file
        self.heirs: dict[str, str] = {}  # by lesson: the one whose rule now has its words too
        self._evidence, self._unedited = evidence, unedited
        self._copies: defaultdict[Key, list[MarkdownItem]] = defaultdict(list)
        self._all_rules = list(rules)
        for rule in self._all_rules:
            self._copies[key_of(rule)].append(rule)
        self._in_order, self._was_erased = lessons, was_erased
        self._by_same_text()
        self._by_same_words()
        self._by_sentences()
        self._by_similarity()
        self._by_restating()

    @property
    def new_rules(self) -> list[MarkdownItem]:
        return [copies[0] for key, copies in self._copies.items() if key not in self.lessons]

    @property
    def without_a_line(self) -> list[RuleLesson]:
        """The retired ones last."""
        left = (each for each in self._in_order if each.id not in self.rules)
        return sorted(left, key=lambda each: is_retired(each.newest))

    def _join(self, lesson: RuleLesson, key: Key, words: str | None = None) -> None:
        copies = self._copies[key]
        rule = next((each for each in copies if each.path == lesson.path), copies[0])
        self.rules[lesson.id] = rule if words is None else rule._replace(words=words)
        self.lessons.setdefault(key, lesson)

    def _by_same_text(self) -> None:
        for is_any_version in (False, True):
            for lesson in self.without_a_line:
                if is_retired(lesson.newest) and not is_any_version:
                    continue
                versions = reversed(lesson.versions) if is_any_version else [lesson.line]
                keys = (key for key in map(key_of_lesson, versions) if key in self._copies)
                if key := next((each for each in keys if each not in self.lessons), None):
                    self._join(lesson, key)

    def _by_same_words(self) -> None:
        """Under other headings or globs."""
        by_words: defaultdict[str, dict[Key, MarkdownItem]] = defaultdict(dict)
        for rule in self.new_rules:
            by_words[rule.words][key_of(rule)] = rule
        for is_any_file in (False, True):
            for lesson in self.without_a_line if by_words else ():
                parts = set(lesson.line.content.split(SEPARATOR))
                found = (islice(by_words[each].values(), _MAX_CANDIDATES) for each in words_of(lesson.line))
                free = [rule for rules in found for rule in rules if is_any_file or rule.path == lesson.path]
                if free:
                    rule = max(free, key=lambda each: len(parts.intersection(each.text.split(SEPARATOR))))
                    del by_words[rule.words][key_of(rule)]
                    self._join(lesson, key_of(rule))

    def _by_sentences(self) -> None:
        """A rule that has gained sentences, as when two lines are joined."""
        is_wanted = (each for each in self.without_a_line if self._has_new_rules or is_dear(each))
        for key, held in self._holders(list(is_wanted)).items():
            members = [each for each in held if not is_retired(each[0].newest)] or held[:1]
            if key not in self.lessons:
                # The whole rule would bring back words that somebody has taken away.
                is_blocked = not all(each.follows for each, _ in members) and len(members) > 1
                if is_blocked or self._was_erased(self._copies[key][0]):
                    for lesson, words in sorted(members, key=lambda each: not each[0].follows):
                        self._join(lesson, key, words)
                    continue
                self._join(max((each for each, _ in members), key=self._worth), key)
            for lesson, words in members:
                if lesson.id not in self.rules and is_dear(lesson):
                    self._join(lesson, key, words)
                elif lesson.id not in self.rules:
                    self.heirs[lesson.id] = self.lessons[key].id

    def _worth(self, lesson: RuleLesson) -> tuple[bool, int]:
        return is_dear(lesson), self._evidence(lesson)

    @property
    def _has_new_rules(self) -> bool:
        return len(self.lessons) < len(self._copies)

    def _holders(self, lessons: list[RuleLesson]) -> dict[Key, list[tuple[RuleLesson, str]]]:
        """The rules that hold all the sentences of a lesson of their file, with its words."""
        paths = {each.path for each in lessons}
        by_clause: defaultdict[tuple[str, str], list[MarkdownItem]] = defaultdict(list)
        for rule in (each for each in self._all_rules if each.path in paths):
            for clause in clauses(rule.words):
                by_clause[rule.path, clause].append(rule)
        found = defaultdict(list)
        for lesson in lessons:
            heading = lesson.line.details.get("heading")
            holders = [
                (rule, words)
                for words in words_of(lesson.line)
                for rule in _rarest(by_clause[lesson.path, each] for each in clauses(words))
                if clauses(words) <= clauses(rule.text)
                and (key_of(rule) not in self.lessons or rule.heading == heading)
            ]
            if holders:
                rule, words = max(holders, key=lambda each: (heading or "").endswith(each[0].heading))
                found[key_of(rule)].append((lesson, words))
        return found

    def _by_similarity(self) -> None:
        since = time.time() - TYPING_SECONDS
        left = (each for each in self.without_a_line if self._has_new_rules)
        lessons = [each for each in left if not is_retired(each.newest) or each.newest.revised_at > since]
        pairs = [
            (score, lesson, rule)
            for rule, candidates in (self._candidates(lessons) if lessons else ())
            for lesson, is_in_place in candidates
            if (score := _score(lesson, rule, is_in_place=is_in_place))
            and (score >= _SAME or not (lesson.is_detached or lesson.path in self._unedited))
            and (rule.path == lesson.path or lesson.path not in self._unedited)
        ]
        for _, lesson, rule in sorted(pairs, key=lambda pair: -pair[0]):
            if lesson.id not in self.rules and key_of(rule) not in self.lessons:
                self._join(lesson, key_of(rule))

    def _by_restating(self) -> None:
        """Of two files that repeat a rule, one is always corrected first. They still share its lesson."""
        new = self.new_rules
        headings = {(rule.heading, rule.glob) for rule in new}
        by_term: defaultdict[tuple[str, str, str], list[MarkdownItem]] = defaultdict(list)
        for rule in (self._copies[key][0] for key in self.lessons):
            for term in _subject(rule.words) if (rule.heading, rule.glob) in headings else ():
                by_term[rule.heading, rule.glob, term].append(rule)
        for rule in new if by_term else ():
            groups = (by_term[rule.heading, rule.glob, term] for term in sorted(_subject(rule.words)))
            others = (each for group in groups for each in group[:_MAX_CANDIDATES] if each.path != rule.path)
            for other, _ in Counter(others).most_common(1):
                if words_hold(other.words, rule.words):
                    self.lessons[key_of(rule)] = self.restated[key_of(rule)] = self.lessons[key_of(other)]

    def _candidates(
        self, lessons: list[RuleLesson]
    ) -> Iterator[tuple[MarkdownItem, list[tuple[RuleLesson, bool]]]]:
        """For each new rule, the lessons that stood about there, and those that share the most words."""
        gap_of = dict(self._gaps_of_lessons())
        by_gap: defaultdict[Gap, list[int]] = defaultdict(list)
        by_term: defaultdict[str, list[int]] = defaultdict(list)
        for number, lesson in enumerate(lessons):
            by_gap[gap_of[lesson.id]].append(number)
            for term in _subject(finished(lesson).words):
                by_term[term].append(number)
        seen: Counter[Gap] = Counter()
        for rule, gap in self._gaps_of_rules():
            near = by_gap[gap][max(0, seen[gap] - _MAX_COMPARED) : seen[gap] + _MAX_COMPARED + 1]
            near = near or by_gap[gap][-1:]
            seen[gap] += 1
            rare = (by_term[each] for each in _subject(rule.words) if len(by_term[each]) <= _MAX_CANDIDATES)
            alike = Counter(sorted(number for numbers in rare for number in numbers))
            numbers = sorted({*near, *dict(alike.most_common(_MAX_COMPARED))})
            yield rule, [(lessons[each], gap_of[lessons[each].id] == gap) for each in numbers]

    def _gaps_of_lessons(self) -> Iterator[tuple[str, Gap]]:
        above: dict[str, str] = {}
        for lesson in self._in_order:
            if lesson.id not in self.rules:
                yield lesson.id, (lesson.path, above.get(lesson.path, ""))
            elif self.lessons.get(key_of(self.rules[lesson.id])) is lesson:
                above[lesson.path] = lesson.id

    def _gaps_of_rules(self) -> Iterator[tuple[MarkdownItem, Gap]]:
        above: dict[str, str] = {}
        for rule in self._all_rules:
            if (lesson := self.lessons.get(key_of(rule))) is None:
                yield rule, (rule.path, above.get(rule.path, ""))
            elif lesson.path == rule.path:
                above[rule.path] = lesson.id


def key_of(rule: MarkdownItem) -> Key:
    return rule.text, rule.glob


def key_of_lesson(lesson: Memory) -> Key:
    return lesson.content, lesson.details.get("glob", "")


def words_of(lesson: Memory) -> list[str]:
    """Its text without headings. The first release did not say where those end, so there may be several."""
    if not lacks_heading(lesson):
        return [lesson.words]
    return [*dict.fromkeys([*endings(lesson.content), *endings(plain(unstruck(lesson.content)))])]


@lru_cache(maxsize=20_000)
def clauses(text: str) -> frozenset[str]:
    """By their letters, since versions of pmb-lsp have kept more or less of the markup."""
    found = _CLAUSE_END.split(_LINK_TARGET.sub("", text))
    return frozenset(filter(None, (re.sub(r"[\W_]+", "", each) for each in found)))


def finished(lesson: RuleLesson) -> Memory:
    """Its line, or what that said before somebody began to delete it from the end."""
    if lesson.line.revised_at < time.time() - TYPING_SECONDS:
        return lesson.line
    whole = (each for each in lesson.versions if _is_cut_from(each.words, lesson.line.words))
    return max(whole, key=lambda each: len(each.words), default=lesson.line)


def is_typed_on(before: str, after: str) -> bool:
    """One is how the other begins."""
    shorter, longer = sorted((before.rstrip(".`"), after.rstrip(".`")), key=len)
    return longer.startswith(shorter)


def _is_cut_from(whole: str, start: str) -> bool:
    return len(start) < 0.7 * len(whole) and whole.startswith(start) and not start.endswith((".", "。"))


def is_dear(lesson: RuleLesson) -> bool:
    """A person has given it something that another lesson would lack."""
    newest = lesson.newest
    return lesson.follows and not is_retired(newest) and (newest.pinned or "rule" in newest.details)


def _rarest(groups: Iterable[list[MarkdownItem]]) -> list[MarkdownItem]:
    return min(filter(None, groups), key=len, default=[])[:_MAX_CANDIDATES]


def _score(lesson: RuleLesson, rule: MarkdownItem, *, is_in_place: bool) -> float:
    """0 if the rule is no edit of the lesson's line."""
    old, new = finished(lesson).words, rule.words
    likeness = _dice(_subject(old), _subject(new))
    if is_in_place:
        is_edited = is_typed_on(old, new) or _is_one_word_apart(old, new) or _is_spelled_alike(old, new)
        likeness = likeness + _IN_PLACE if is_edited else likeness
    if likeness >= _IN_PLACE and words_hold(old, new):
        return _SAME + likeness
    if likeness < (_IN_PLACE if is_in_place else _ELSEWHERE):
        return 0
    return likeness + is_in_place / 2 + (not is_retired(lesson.newest)) / 2


@lru_cache(maxsize=20_000)
def _subject(words: str) -> frozenset[str]:
    return frozenset(terms(words)) - _SAYS_LITTLE


def _dice(one: Collection[str], other: frozenset[str]) -> float:
    return 2 * len(other.intersection(one)) / max(1, len(one) + len(other))


def _is_one_word_apart(old: str, new: str) -> bool:
    """As "Use tabs" and "Use spaces" are."""
    one, other = (each.casefold().rstrip(".").split() for each in (old, new))
    return len(one) == len(other) > 1 and sum(map(str.__ne__, one, other)) <= 1


def _is_spelled_alike(old: str, new: str) -> bool:
    """Only a short line can lose most of its words to a few typos."""
    return len(old) + len(new) < 120 and SequenceMatcher(None, old, new).ratio() >= 0.85

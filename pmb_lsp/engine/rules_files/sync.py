"""Lessons that come from rules files, which live as long as their files hold them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import RETIRE, Details, Memory, plain
from pmb_lsp.domain.triggers import with_triggers
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import is_retired, lacks_heading, mended
from pmb_lsp.engine.rules_files.finding import placed_rules, rules_files
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.exchange.markdown import endings, unstruck
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem
from pmb_lsp.exchange.rules_files.finding import governed_folder, read_rules_file
from pmb_lsp.workspace.checkout import worktrees


@dataclass(frozen=True, slots=True)
class RuleChanges:
    retired: list[Memory] = field(default_factory=list)
    mended: list[Memory] = field(default_factory=list)  # with their new texts
    # The texts and globs of rules whose lessons a person has changed or forgotten.
    settled: set[tuple[str, str]] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)


class _RuleLesson(NamedTuple):
    now: Memory
    as_read: Memory  # with the text that its file last gave it
    follows: bool  # one that a person has changed, pinned or restored does not


def details_of(rule: MarkdownItem) -> Details:
    limit: Details = {"glob": rule.glob} if rule.glob else {}
    always: Details = {"always": True} if rule.always else {}
    limit |= {"on_request": True} if rule.on_request else {}
    limit |= {"when": [rule.when]} if rule.when else {}
    return {"source": "rules", "rules_file": rule.path, "heading": rule.heading, **limit, **always}


class RuleSearch:
    """Finds the rule that a lesson stands for, reading each file once.

    `taken` has the texts and globs of the rules that have a lesson already.
    """

    def __init__(self, request: Request, taken: Collection[tuple[str, str]]) -> None:
        self._request, checkout = request, request.checkout
        self._faults: dict[Path, str] = {}
        self._root = checkout.root
        self._taken = set(taken)
        self._roots = cache(lambda: worktrees(checkout))
        self._paths = cache(lambda: list(rules_files(request)))
        self._by_words = cache(self._read)

    def in_own_file(self, lesson: Memory) -> MarkdownItem | None:
        """Word for word, in any worktree."""
        path = lesson.details["rules_file"]
        rules = (rule for root in self._each_root() for rule in self._with_its_words(lesson, root, path))
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def fault_in_own_file(self, lesson: Memory) -> str | None:
        """Why its file cannot be read in some worktree. Ask after `in_own_file` has found nothing."""
        files = (root / lesson.details["rules_file"] for root in self._roots())
        return next(filter(None, map(self._faults.get, files)), None)

    def in_other_file(self, lesson: Memory) -> MarkdownItem | None:
        rules = (rule for path in self._paths() for rule in self._with_its_words(lesson, self._root, path))
        return next((rule for rule in rules if rule.text == lesson.content), None)

    def take_under_other_heading(self, lesson: Memory) -> MarkdownItem | None:
        """Its words under headings that no other lesson has them under. Its own file comes first."""
        own = [(root, lesson.details["rules_file"]) for root in self._roots()]
        parts = set(lesson.content.split(SEPARATOR))
        for root, path in own + [(self._root, path) for path in self._paths()]:
            rules = self._with_its_words(lesson, root, path)
            if free := [rule for rule in rules if (rule.text, rule.glob) not in self._taken]:
                rule = max(free, key=lambda rule: len(parts.intersection(rule.text.split(SEPARATOR))))
                self._taken.add((rule.text, rule.glob))
                return rule
        return None

    def _each_root(self) -> Iterator[Path]:
        yield self._root  # which mostly saves asking git for the others
        yield from self._roots()[1:]

    def _with_its_words(self, lesson: Memory, root: Path, path: str) -> list[MarkdownItem]:
        if lacks_heading(lesson):
            wordings = [*endings(lesson.content), *endings(plain(unstruck(lesson.content)))]
        else:
            wordings = [lesson.words]
        rules, limit = self._by_words(root, path), lesson.details.get("glob", "")
        return [rule for words in wordings for rule in rules.get(words, ()) if rule.glob == limit]

    def _read(self, root: Path, path: str) -> dict[str, list[MarkdownItem]]:
        found: defaultdict[str, list[MarkdownItem]] = defaultdict(list)
        try:
            for rule in placed_rules(self._request, path, read_rules_file(root / path)):
                found[rule.words].append(rule)
        except InvalidInputError as error:
            self._faults[root / path] = str(error)
        return found


def follows_its_file(engine: Engine, memory: Memory) -> bool:
    """It came from a rules file, and nobody has changed it. Call it in the lock."""
    return "rules_file" in memory.details and _rule_lesson(engine, memory).follows


def followed_files(engine: Engine) -> list[str]:
    """Those that a live lesson follows."""
    lessons = (each.now for each in _rule_lessons(engine) if each.follows and not is_retired(each.now))
    return [lesson.details["rules_file"] for lesson in lessons]


def follow_rules_files(request: Request, *, dry_run: bool = False) -> RuleChanges:
    """Retire the rules that no worktree's files hold any more, bring back those that have returned, and give
    each the headings that it stands under. A file that cannot be read changes nothing.

    It adds no new rule. Call it outside the lock.
    """
    engine, checkout = request.engine, request.checkout
    lessons, result = _rule_lessons(engine), RuleChanges()
    search = RuleSearch(request, [(m.content, m.details.get("glob", "")) for _, m, _ in lessons])
    changes: list[tuple[Memory, MarkdownItem | None]] = []
    for lesson, as_read, follows in lessons:
        rule = search.in_own_file(as_read)
        if rule is None and (fault := search.fault_in_own_file(as_read)):
            result.notices.add(f"{fault}. Its lessons stay as they were.")
            continue
        if rule is None and follows and _is_from_a_deleted_list(checkout.root, lesson):
            continue
        if rule is None and (lacks_heading(as_read) or not is_retired(lesson)):
            rule = _find_moved(search, as_read)
        if not follows:
            result.settled.update([(rule.text, rule.glob)] if rule else [])
            # Pinning it approved no text, and without its heading it may say the opposite of its file.
            if rule and rule.text != lesson.content and _only_lacks_heading(engine, lesson, as_read):
                changes.append((lesson, rule))
        elif rule is None:
            changes += [] if is_retired(lesson) else [(lesson, None)]
        elif is_retired(lesson) or _differs(rule, lesson):
            changes.append((lesson, rule))
    result.retired.extend(lesson for lesson, rule in changes if rule is None)
    result.mended.extend(replace(m, content=r.text) for m, r in changes if r and r.text != m.content)
    if changes and not dry_run:
        _store(engine, changes)
        faults = mend_shared_files(engine, checkout.root, {lesson.id for lesson in result.mended})
        result.notices.update(faults.values())
    return result


def _differs(rule: MarkdownItem, lesson: Memory) -> bool:
    details = lesson.details
    return (rule.text, rule.path, rule.always) != (lesson.content, details["rules_file"], "always" in details)


def revive(engine: Engine, lesson: Memory, rule: MarkdownItem) -> None:
    table = engine.tables[lesson.scope]
    may_follow = _rule_lesson(engine, lesson).follows or is_retired(lesson)
    always = rule.always if may_follow else "always" in lesson.details
    details = with_triggers(replace(lesson, details=lesson.details | details_of(rule)), {"always": always})
    if rule.text == lesson.content:
        is_in_place = lesson.state == "live" and rule.path == lesson.details.get("rules_file")
        action, reason = ("pull", "as in") if is_in_place else ("restore", "found in")
        table.revise(lesson, action, ENGINE, f"{reason} {rule.path}", state="live", details=details)
    else:
        table.append(mended(table.history(lesson.id), rule.text, details, f"its heading in {rule.path}"))


def _rule_lessons(engine: Engine) -> list[_RuleLesson]:
    """The live ones first, so that they have the first choice of a rule."""
    with engine.locked():
        lessons = (m for m in engine.catalog.ever() if "rules_file" in m.details and m.kind == "lesson")
        return [_rule_lesson(engine, lesson) for lesson in sorted(lessons, key=lambda m: m.state != "live")]


def _rule_lesson(engine: Engine, lesson: Memory) -> _RuleLesson:
    first, *later = engine.tables[lesson.scope].in_effect(lesson)
    read = [first, *(each for each in later if (each.action, each.revised_by) == ("mend", ENGINE))][-1]
    follows = lesson.scope == "project" and all(each.revised_by == ENGINE for each in later)
    is_in_play = lesson.state == "live" or is_retired(lesson)
    as_read = lesson if follows else replace(lesson, content=read.content)
    return _RuleLesson(lesson, as_read, follows and is_in_play)


def _find_moved(search: RuleSearch, lesson: Memory) -> MarkdownItem | None:
    """One that lacks its heading is mended first: the same words may stand bare in another file."""
    if lacks_heading(lesson):
        return search.take_under_other_heading(lesson) or search.in_other_file(lesson)
    return search.in_other_file(lesson) or search.take_under_other_heading(lesson)


def _only_lacks_heading(engine: Engine, lesson: Memory, as_read: Memory) -> bool:
    """A user-wide one must have come from here: another project may give its words the opposite heading."""
    with engine.locked():
        is_from_here = bool(engine.tables["project"].history(lesson.id))
    is_as_read = (lesson.state, lesson.content) == ("live", as_read.content)
    return is_from_here and is_as_read and lacks_heading(lesson)


def _is_from_a_deleted_list(root: Path, lesson: Memory) -> bool:
    """Deleting a file that was only given as PATH once retires none of its rules."""
    path = lesson.details["rules_file"]
    is_standing = governed_folder(path) is not None and not Path(path).is_absolute()
    return not is_standing and not (root / path).exists()


def _store(engine: Engine, changes: list[tuple[Memory, MarkdownItem | None]]) -> None:
    for scope in {lesson.scope for lesson, _ in changes}:
        in_scope = [(lesson, rule) for lesson, rule in changes if lesson.scope == scope]
        engine.commit(None, partial(_apply, engine, in_scope), scope)


def _apply(engine: Engine, changes: list[tuple[Memory, MarkdownItem | None]]) -> None:
    for lesson, rule in changes:
        table = engine.tables[lesson.scope]
        if table.get(lesson.id).revision != lesson.revision:
            continue
        if rule:
            revive(engine, lesson, rule)
        else:
            reason = f"no longer in {lesson.details['rules_file']}"
            table.revise(lesson, RETIRE, ENGINE, reason, state="forgotten")

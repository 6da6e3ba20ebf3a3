"""One reading of a checkout's rules files: what has changed in them, and so what is to be stored."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, PERSON
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import CHECKOUT, FOLLOW_LINE, RETIRE, Draft, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import is_retired, lacks_heading, next_revision
from pmb_lsp.engine.rules_files.alignment import (
    TYPING_SECONDS,
    Alignment,
    Key,
    clauses,
    finished,
    is_dear,
    is_typed_on,
    words_of,
)
from pmb_lsp.engine.rules_files.finding import is_rules_file, placed_rules, rules_files, with_includes
from pmb_lsp.engine.rules_files.lessons import details_of, has_said, is_up_to_date, on_line
from pmb_lsp.engine.rules_files.rejected import Rejected
from pmb_lsp.engine.rules_files.ties import lesson_with_words, tied_again, untied, was_shared_here
from pmb_lsp.engine.rules_files.writers import Writers
from pmb_lsp.engine.state.rules_watch import RuleLesson, RulesWatch
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.finding import read_rules_file
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.store.rules_files import Role
from pmb_lsp.workspace.checkout import worktrees


class Occasion(NamedTuple):
    """Why the files are read."""

    imported: Sequence[str] = ()  # the files that the request's author imports
    is_thorough: bool = False  # files that were never imported are searched for lines that went away
    suspect: Callable[[str], str | None] = lambda _: None  # by path: an agent that may have changed it


class Reading:
    """It stores nothing. Make it outside the lock.

    `known` has the files that this version has read before.
    """

    def __init__(
        self, request: Request, watch: RulesWatch, known: dict[str, Role], occasion: Occasion
    ) -> None:
        self._request, self._watch, self._known, self._occasion = request, watch, known, occasion
        self._root, self._rejected = request.checkout.root, Rejected(request.engine)
        self._anchor, self._writers = cache(self._anchor_of), cache(self._writers_of)
        self._clauses = cache(self._clauses_in)
        self.faults: dict[str, str] = {}  # by path
        self.files: dict[str, Role] = {}  # those that were read
        self.watched: set[str] = set()  # other files whose change may matter
        self.revisions: list[Memory] = []
        self.added: list[tuple[Draft, str]] = []  # each with its author
        self.abandoned: list[Memory] = []  # half-typed lines, which turned out to be an older lesson's
        self.differing: dict[str, Memory] = {}  # as this checkout has them, while another keeps the newest
        self.order: list[str] = []  # of the lessons that have a line
        self.restated: dict[Key, RuleLesson] = {}
        self._read()

    def _read(self) -> None:
        lessons = self._watch.lessons
        paths = dict.fromkeys([*self._known, *(each.path for each in lessons), *self._occasion.imported])
        whole = [each for each in paths if self._known.get(each) == "rules"]
        paths |= dict.fromkeys(
            with_includes(self._request, whole)
        )  # a new include is a change like any other
        rules = [rule for path in paths for rule in self._rules_in(path)]
        lessons = [each for each in lessons if each.path in self.files or self._is_away(each.path)]
        taken = [each for each in rules if self.files[each.path] != "host"]
        unedited = {each for each in self.files.keys() - self._known.keys() if not self._is_edited(each)}
        alignment = Alignment(taken, lessons, self._rejected.was_erased, self._evidence, unedited)
        found = dict(alignment.rules)
        if lost := [each for each in alignment.without_a_line if self._is_sought(each)]:
            found |= self._moved(lost, [each for each in rules if self.files[each.path] == "host"])
        twins = {each.id: twin for each in lessons if (twin := self._twin(each, found.get(each.id)))}
        taken_over = [found.pop(each) for each in twins]
        for lesson in lessons:
            if rule := found.get(lesson.id):
                self._follow(lesson, rule)
            elif lesson.path in self.files:
                self._lose(lesson, twins.get(lesson.id) or alignment.heirs.get(lesson.id))
        self._drop_half_typed(lessons, found)
        for rule in (*alignment.new_rules, *taken_over):
            self._add(rule)
        for key, held in self._watch.differing.items():  # a file that cannot be read changes nothing
            self.differing |= {key: held} if held.details["rules_file"] in self.faults else {}
        self.restated = alignment.restated
        self.order = sorted(found, key=lambda each: found[each].lines.start)

    def _rules_in(self, path: str) -> list[MarkdownItem]:
        if path not in self._known and not (self._occasion.is_thorough or self._is_edited(path)):
            return []  # an earlier version read it. An import, or a conversation's start, reads it anew
        try:
            text = read_rules_file(self._root / path)
        except InvalidInputError as error:
            self.faults[path] = str(error)
            return []
        role = self._role(path)
        if role == "list" and self._is_away(path):  # it was given once, and may be thrown away
            return []
        self.files[path] = role
        if role != "list" and not is_rules_file(self._request, path):  # no file includes it any more
            self.watched.update(rules_files(self._request))
            return []
        if file := rules_files(self._request).get(path):
            self.watched.update(file.included_by)
        return placed_rules(self._request, path, text)

    def _role(self, path: str) -> Role:
        is_in_question = path in self._occasion.imported or self._known.get(path) == "list"
        if path in self._known and (self._is_away(path) or not is_in_question):
            return self._known[path]
        return "rules" if is_rules_file(self._request, path) else "list"

    def _is_away(self, path: str) -> bool:
        return not (self._root / path).exists()

    def _is_edited(self, path: str) -> bool:
        file = self._root / path
        return file.is_file() and file.stat().st_mtime > self._followed_at.get(path, 0)

    @cached_property
    def _followed_at(self) -> dict[str, float]:
        in_time = sorted(self._watch.lessons, key=lambda each: each.line.revised_at)
        return {each.path: each.line.revised_at for each in in_time}

    def _evidence(self, lesson: RuleLesson) -> int:
        with self._request.engine.locked():
            return len(self._request.engine.ledger.totals(lesson.id).rows)

    def _is_sought(self, lesson: RuleLesson) -> bool:
        is_recent = lesson.newest.revised_at > time.time() - TYPING_SECONDS
        return not is_retired(lesson.newest) or is_recent or self._occasion.is_thorough

    def _moved(self, lost: list[RuleLesson], rules: list[MarkdownItem]) -> dict[str, MarkdownItem]:
        """Into files that were never imported. A renamed file is followed as it was before."""
        if self._occasion.is_thorough or any(each.follows and not is_retired(each.newest) for each in lost):
            self._request.tracker.listing.paths()  # it may have lagged
            self._request = replace(self._request)  # which lists the rules files anew
        searched = [each for each in rules_files(self._request) if each not in self.files]
        self.watched.update(searched)  # a line that was cut may yet be pasted there
        others = [*rules, *(rule for path in searched for rule in self._unimported(path))]
        alignment = Alignment(others, lost, self._rejected.was_erased)
        found = {}
        for lesson in lost:
            rule = alignment.rules.get(lesson.id)
            is_renamed = self._is_away(lesson.path)
            # Another file's line that only looks like it is no move.
            if rule and (is_renamed or rule.path == lesson.path or rule.words in words_of(lesson.line)):
                found[lesson.id] = rule
                is_imported = is_renamed and self._known.get(lesson.path) != "host"
                self.files[rule.path] = "rules" if is_imported else self.files.get(rule.path, "host")
        return found

    def _unimported(self, path: str) -> list[MarkdownItem]:
        try:
            return placed_rules(self._request, path, read_rules_file(self._root / path))
        except InvalidInputError:  # nobody has asked for its rules
            return []

    def _twin(self, lesson: RuleLesson, rule: MarkdownItem | None) -> str | None:
        """A lesson from elsewhere that already says what this one's line has come to say."""
        newest = lesson.newest
        if not (rule and lesson.follows) or (newest.state, newest.content) == ("live", rule.text):
            return None
        twin = lesson_with_words(self._request, rule)
        return twin.id if twin and "rules_file" not in twin.details and not is_dear(lesson) else None

    def _follow(self, lesson: RuleLesson, rule: MarkdownItem) -> None:
        newest = lesson.newest
        if lesson.is_detached:
            self._give_heading(lesson, rule)
            return
        if is_up_to_date(lesson, rule):
            return
        with self._request.engine.locked():
            history = self._request.engine.history(newest)
        is_reread = lesson.path not in self._known
        changed = on_line(lesson, history, rule, self._anchor(rule.glob), is_reread=is_reread)
        is_new = changed.wording > newest.revision
        if has_said(lesson, rule) and not is_retired(newest) and self._stands_elsewhere(newest):
            self.differing |= {} if lesson.is_rejected else {lesson.id: changed}
        elif lesson.is_rejected:  # so that it is still known after many edits
            self.revisions.append(next_revision(changed, CHECKOUT, ENGINE, f"as in {rule.path}"))
        elif is_new:
            writer = self._writers(rule.path).of_change(rule, has_new_words=rule.words != lesson.line.words)
            self.revisions.append(next_revision(changed, FOLLOW_LINE, writer, f"as in {rule.path}"))
        else:
            action = "mend" if lacks_heading(newest) and rule.text != newest.content else FOLLOW_LINE
            self.revisions.append(next_revision(changed, action, ENGINE, f"as in {rule.path}"))

    def _give_heading(self, lesson: RuleLesson, rule: MarkdownItem) -> None:
        """Sharing it approved no text, and without its heading it may say the opposite of its file.

        A user-wide one must have come from here: another project may give its words the opposite heading.
        """
        newest, engine = lesson.newest, self._request.engine
        is_as_read = (newest.state, newest.content) == ("live", lesson.line.content)
        words = next((each for each in words_of(newest) if clauses(each) <= clauses(rule.words)), None)
        if not (is_as_read and lacks_heading(newest) and words):
            return
        with engine.locked():
            is_from_here = bool(engine.tables["project"].history(lesson.id))
        if is_from_here and (text := rule._replace(words=words).text) != newest.content:
            changes = {"content": text, "details": newest.details | {"heading": rule.heading}}
            self.revisions.append(next_revision(newest, "mend", ENGINE, f"as in {rule.path}", **changes))

    def _lose(self, lesson: RuleLesson, heir: str | None) -> None:
        newest = lesson.newest
        if lesson.is_detached and was_shared_here(self._request, newest):
            self.revisions.append(untied(newest))
        if not lesson.follows or lesson.outlives_its_line or is_retired(newest):
            return
        if not heir and any(map(self._stands_elsewhere, lesson.versions)):
            self.differing[lesson.id] = replace(newest, state="archived")
            return
        whole = finished(lesson)
        if whole.wording != newest.wording:  # it was deleted letter by letter
            with self._request.engine.locked():
                history = self._request.engine.history(newest)
            heading, glob = whole.details.get("heading", ""), newest.details.get("glob", "")
            rule = MarkdownItem(heading, whole.words, path=lesson.path, glob=glob)
            newest = on_line(lesson, history, rule, None, is_reread=False)
        reason = f"now a part of {heir}" if heir else f"no longer in {lesson.path}"
        self.revisions.append(next_revision(newest, RETIRE, ENGINE, reason, state="forgotten"))

    def _drop_half_typed(self, lessons: list[RuleLesson], found: dict[str, MarkdownItem]) -> None:
        returned = [found[each.id] for each in lessons if each.id in found and is_retired(each.newest)]
        since = time.time() - TYPING_SECONDS
        typed = (each for each in lessons if each.id in self._watch.typed and each.id not in found)
        for lesson in (each for each in typed if returned and each.newest.occurred_at > since):
            with self._request.engine.locked():
                actions = {each.action for each in self._request.engine.history(lesson.newest)}
            is_untouched = actions <= {"record", FOLLOW_LINE, "infer", RETIRE}
            if is_untouched and any(is_typed_on(lesson.line.words, each.words) for each in returned):
                self.abandoned.append(lesson.newest)
        gone = {each.id for each in self.abandoned}
        self.revisions = [each for each in self.revisions if each.id not in gone]

    def _add(self, rule: MarkdownItem) -> None:
        if lesson := tied_again(self._request, rule):
            self.revisions.append(lesson)
        elif not self._rejected.keeps_out(rule):
            anchor, details = self._anchor(rule.glob), details_of(rule)
            draft = Draft(
                kind="lesson", content=rule.text, occurred_at=time.time(), anchor=anchor, details=details
            )
            self.added.append((draft, self._writers(rule.path).of_new(rule)))

    def _stands_elsewhere(self, version: Memory) -> bool:
        """In another worktree's copy of its file. One that cannot be read may hold anything."""
        path = version.details["rules_file"]
        if version.state == "archived" or Path(path).is_absolute():
            return False
        held = (self._clauses(root / path) for root in self._other_roots)
        return any(
            each is None or any(clauses(words) <= each for words in words_of(version)) for each in held
        )

    @cached_property
    def _other_roots(self) -> list[Path]:
        return worktrees(self._request.checkout)[1:]

    def _clauses_in(self, file: Path) -> set[str] | None:
        try:
            return {each for rule in read_rules(read_rules_file(file)).items for each in clauses(rule.text)}
        except InvalidInputError:
            return None

    def _anchor_of(self, pattern: str) -> Anchor | None:
        try:
            return self._request.resolve_anchor(pattern) if pattern else None
        except (NotFoundError, InvalidInputError):
            return Anchor("glob", pattern)  # such files may come, or `review` says that it matches none

    def _writers_of(self, path: str) -> Writers:
        was_watched = path in self._known and self._watch.read_at
        since = self._watch.read_at if was_watched else self._followed_at.get(path, 0)
        importer = self._request.author if path in self._occasion.imported else PERSON
        return Writers(self._request, self._root / path, importer, since, self._occasion.suspect(path))

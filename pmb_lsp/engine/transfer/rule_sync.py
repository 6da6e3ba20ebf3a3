"""Lessons that come from rules files, which live as long as their files hold them."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.engine.transfer.headings import lacks_heading, mended
from pmb_lsp.engine.transfer.revisions import RETIRE, is_retired
from pmb_lsp.engine.transfer.rule_search import RuleSearch, details_of
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files import governed_folder
from pmb_lsp.workspace.checkout import Checkout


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


def follows_its_file(engine: Engine, memory: Memory) -> bool:
    """It came from a rules file, and nobody has changed it. Call it in the lock."""
    return "rules_file" in memory.details and _traced(engine, memory).follows


def followed_files(engine: Engine) -> list[str]:
    """Those that a live lesson follows."""
    lessons = (each.now for each in _imported(engine) if each.follows and not is_retired(each.now))
    return [lesson.details["rules_file"] for lesson in lessons]


def follow_rules_files(engine: Engine, checkout: Checkout, *, dry_run: bool = False) -> RuleChanges:
    """Retire the rules that no worktree's files hold any more, bring back those that have returned, and give
    each the headings that it stands under. A file that cannot be read changes nothing.

    It adds no new rule. Call it outside the lock.
    """
    lessons, result = _imported(engine), RuleChanges()
    search = RuleSearch(checkout, [(m.content, m.details.get("glob", "")) for _, m, _ in lessons])
    changes: list[tuple[Memory, MarkdownItem | None]] = []
    for lesson, as_read, follows in lessons:
        rule = search.in_own_file(as_read)
        if rule is None and (fault := search.fault_in_own_file(as_read)):
            result.notices.add(f"{fault}. Its lessons stay as they were.")
            continue
        if rule is None and follows and _was_thrown_away(checkout.root, lesson):
            continue
        if rule is None and (lacks_heading(as_read) or not is_retired(lesson)):
            rule = _moved(search, as_read)
        if not follows:
            result.settled.update([(rule.text, rule.glob)] if rule else [])
            # Pinning it approved no text, and without its heading it may say the opposite of its file.
            if rule and rule.text != lesson.content and _is_bare(engine, lesson, as_read):
                changes.append((lesson, rule))
        elif rule is None:
            changes += [] if is_retired(lesson) else [(lesson, None)]
        elif is_retired(lesson) or (rule.text, rule.path) != (lesson.content, lesson.details["rules_file"]):
            changes.append((lesson, rule))
    result.retired.extend(lesson for lesson, rule in changes if rule is None)
    result.mended.extend(replace(m, content=r.text) for m, r in changes if r and r.text != m.content)
    if changes and not dry_run:
        _store(engine, changes)
        faults = mend_shared_files(engine, checkout.root, {lesson.id for lesson in result.mended})
        result.notices.update(faults.values())
    return result


def revive(engine: Engine, lesson: Memory, rule: MarkdownItem) -> None:
    table = engine.tables[lesson.scope]
    details = lesson.details | details_of(rule)
    if rule.text == lesson.content:
        table.revise(lesson, "restore", ENGINE, f"found in {rule.path}", state="live", details=details)
    else:
        table.append(mended(table.history(lesson.id), rule.text, details, f"its heading in {rule.path}"))


def _imported(engine: Engine) -> list[_RuleLesson]:
    """The live ones first, so that they have the first choice of a rule."""
    with engine.locked():
        lessons = (m for m in engine.catalog.ever() if "rules_file" in m.details and m.kind == "lesson")
        return [_traced(engine, lesson) for lesson in sorted(lessons, key=lambda m: m.state != "live")]


def _traced(engine: Engine, lesson: Memory) -> _RuleLesson:
    first, *later = engine.tables[lesson.scope].in_effect(lesson)
    read = [first, *(each for each in later if (each.action, each.revised_by) == ("mend", ENGINE))][-1]
    follows = lesson.scope == "project" and all(each.revised_by == ENGINE for each in later)
    is_in_play = lesson.state == "live" or is_retired(lesson)
    as_read = lesson if follows else replace(lesson, content=read.content)
    return _RuleLesson(lesson, as_read, follows and is_in_play)


def _moved(search: RuleSearch, lesson: Memory) -> MarkdownItem | None:
    """One that lacks its heading is mended first: the same words may stand bare in another file."""
    if lacks_heading(lesson):
        return search.take_under_other_heading(lesson) or search.in_other_file(lesson)
    return search.in_other_file(lesson) or search.take_under_other_heading(lesson)


def _is_bare(engine: Engine, lesson: Memory, as_read: Memory) -> bool:
    """A user-wide one must have come from here: another project may give its words the opposite heading."""
    with engine.locked():
        is_from_here = bool(engine.tables["project"].history(lesson.id))
    is_as_read = (lesson.state, lesson.content) == ("live", as_read.content)
    return is_from_here and is_as_read and lacks_heading(lesson)


def _was_thrown_away(root: Path, lesson: Memory) -> bool:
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

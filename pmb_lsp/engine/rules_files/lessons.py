"""What a lesson's history says about its line, and what the lesson becomes when that line changes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import CHECKOUT, EARLIER_WORDS, FOLLOW_LINE, RETIRE, Details, Memory
from pmb_lsp.engine.memories.revisions import is_retired, lacks_heading
from pmb_lsp.engine.rules_files.alignment import clauses, key_of, key_of_lesson, words_of
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.rules_watch import RuleLesson
from pmb_lsp.engine.state.versions import is_taken_back, version_of
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.rules.meaning import heading_holds, words_hold
from pmb_lsp.rules.suggestions import suggestion_for
from pmb_lsp.store.memories import UNDO_OF, meaning_of, not_undone
from pmb_lsp.store.shares import REMOVED

_OF_A_LINE = ("rules_file", "heading", "glob", "on_request")
_TRIGGERS = ("always", "when")  # that front matter gives
_OF_A_RULE = ("rule", "allowed", "proposed_rule")


def details_of(rule: MarkdownItem) -> Details:
    details: Details = {"source": "rules", "rules_file": rule.path, "heading": rule.heading}
    details |= {"glob": rule.glob} if rule.glob else {}
    details |= {"always": True} if rule.always else {}
    details |= {"on_request": True} if rule.on_request else {}
    details |= {"when": [rule.when]} if rule.when else {}
    return details


def follows_its_file(engine: Engine, memory: Memory) -> bool:
    """It came from a rules file, and nobody has reworded, shared or forgotten it. Call it in the lock."""
    return "rules_file" in memory.details and rule_lesson(engine, engine.catalog.get(memory.id)).follows


def rule_lesson(engine: Engine, newest: Memory) -> RuleLesson:
    """Call it in the lock."""
    stored = engine.history(newest) if newest.revision > 1 else []
    history = [*(each for each in stored if each.revision < newest.revision), newest]
    is_shared = bool(version_of(newest) or engine.checkouts.versions_held(newest.id) - {REMOVED})
    first, *later = not_undone(history)
    read = [each for each in (first, *filter(_is_from_its_line, later)) if "rules_file" in each.details]
    line = read[-1] if read else newest
    is_reworded = meaning_of(newest.content) != meaning_of(line.content)
    is_elsewhere = is_shared or newest.scope != "project" or newest.state in ("merged", "superseded")
    changes = [
        (old.details, new.details) for old, new in pairwise([first, *later]) if not _is_from_its_line(new)
    ]
    return RuleLesson(
        newest,
        versions=tuple(
            sorted(
                {key_of_lesson(each): each for each in read or [line]}.values(),
                key=lambda each: each.revision,
            )
        ),
        line=line,
        is_detached=is_reworded or is_elsewhere,
        is_rejected=newest.state == "forgotten" and not is_retired(newest),
        outlives_its_line=newest.pinned
        or is_taken_back(history)
        or any(each.reason == f"{UNDO_OF}{RETIRE}" for each in later),
        own_triggers=tuple(
            key for key in _TRIGGERS if any(old.get(key) != new.get(key) for old, new in changes)
        ),
    )


def is_up_to_date(lesson: RuleLesson, rule: MarkdownItem) -> bool:
    newest = lesson.newest
    wanted = _with_line(lesson, rule)
    is_in_play = newest.state == "live" or lesson.is_rejected
    return (
        is_in_play
        and meaning_of(rule.text) == meaning_of(newest.content)
        and rule.text in (newest.content, lesson.line.content)
        and wanted == newest.details
    )


def has_said(lesson: RuleLesson, rule: MarkdownItem) -> bool:
    return key_of(rule) in map(key_of_lesson, lesson.versions)


def on_line(
    lesson: RuleLesson,
    history: Sequence[Memory],
    rule: MarkdownItem,
    anchor: Anchor | None,
    *,
    is_reread: bool,
) -> Memory:
    """The lesson as the rule has it. Its evidence is that of its `wording`, which a new meaning starts anew.

    `anchor` is that of the rule's glob. `is_reread` says that an earlier version of pmb-lsp read the line.
    """
    newest = lesson.newest
    same = _same_meaning(lesson, rule, is_reread=is_reread)
    wording = same.wording if same else newest.revision + 1
    is_outdated = wording != newest.wording and newest.anchor is not None and newest.anchor.inferred
    is_moved = rule.glob != newest.details.get("glob", "")
    changed = replace(
        newest,
        content=rule.text,
        wording=wording,
        corrected_by=same.corrected_by if same else None,
        state="forgotten" if lesson.is_rejected else "live",
        anchor=anchor if is_moved else None if is_outdated else newest.anchor,
        details=_with_line(lesson, rule),
    )
    return changed if wording == newest.wording else _with_rule_for_its_words(changed, history)


def _is_from_its_line(revision: Memory) -> bool:
    """Earlier versions wrote "mend", "pull" and "restore". A shared file's revisions name its version."""
    if revision.action == FOLLOW_LINE or (revision.action, revision.revised_by) == ("mend", ENGINE):
        return True
    is_the_engines = revision.revised_by == ENGINE and not version_of(revision)
    return is_the_engines and revision.action in (CHECKOUT, RETIRE, "pull", "restore")


def _with_line(lesson: RuleLesson, rule: MarkdownItem) -> Details:
    theirs = {*_OF_A_LINE, *_TRIGGERS}.difference(lesson.own_triggers)
    kept = {key: value for key, value in lesson.newest.details.items() if key not in theirs}
    return cast(Details, kept | {key: value for key, value in details_of(rule).items() if key in theirs})


def _same_meaning(lesson: RuleLesson, rule: MarkdownItem, *, is_reread: bool) -> Memory | None:
    """Of its versions. It is compared with the first and the last of each wording, as typing leaves many."""
    if same := next((each for each in lesson.versions if each.content == rule.text), None):
        return same
    if (is_reread or lacks_heading(lesson.line)) and _is_another_reading(lesson.line, rule):
        return lesson.line
    firsts = {each.wording: each for each in reversed(lesson.versions)}
    lasts = {each.wording: each for each in lesson.versions}
    for each in sorted([*firsts.values(), *lasts.values()], key=lambda each: each.wording):
        if words_hold(each.words, rule.words) and heading_holds(
            each.details.get("heading", ""), rule.heading
        ):
            return each
    return None


def _is_another_reading(old: Memory, rule: MarkdownItem) -> bool:
    """The same words of the file, with more or fewer of the sentences and headings around them."""
    new = clauses(rule.words)
    if not any(clauses(each) <= clauses(rule.text) or new <= clauses(each) for each in words_of(old)):
        return False
    before = old.details.get("heading", "")
    one, other = clauses(before), clauses(rule.heading)
    return one <= clauses(rule.text) or other <= one or heading_holds(before, rule.heading)


def _with_rule_for_its_words(lesson: Memory, history: Sequence[Memory]) -> Memory:
    """A rule that was made for other words becomes a proposal, unless the new words suggest it too."""
    details = {key: value for key, value in lesson.details.items() if key not in _OF_A_RULE}
    earlier = next((each for each in reversed(history) if each.wording == lesson.wording), None)
    rule = lesson.details.get("rule")
    if earlier and "rule" in earlier.details:
        details |= {key: value for key, value in earlier.details.items() if key in _OF_A_RULE}
    elif not rule or ((suggested := suggestion_for(lesson)) and suggested.rule == rule):
        return lesson
    else:
        details["proposed_rule"] = {"rule": rule, "author": EARLIER_WORDS}
    return replace(lesson, details=cast(Details, details))

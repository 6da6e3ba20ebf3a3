"""Moves one rule out of its rules file, to a shared lesson that is given only when it is needed."""

import time
from functools import partial
from typing import Any

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.sentences import quoted
from pmb_lsp.contract.transfer import MovedOut
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import FOLLOW_LINE, Details, Draft, Memory
from pmb_lsp.domain.triggers import MAX_TRIGGER_LENGTH, Triggers, with_added
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.revise import step_to_share
from pmb_lsp.engine.memories.revisions import next_revision
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.rules_files.lessons import details_of, on_line, rule_lesson
from pmb_lsp.engine.rules_files.lines import lessons_on_lines
from pmb_lsp.engine.rules_files.ties import lesson_with_words, untied, without_rules_file
from pmb_lsp.exchange.records import SEPARATOR, MarkdownItem
from pmb_lsp.exchange.rules_files.authors import Authors
from pmb_lsp.exchange.rules_files.removal import removal_of, rule_nearest
from pmb_lsp.triggers.inference import inferred_triggers


def move_out(request: Request, path: str, line: int, column: int = 0) -> MovedOut:
    """It does not write the rules file: the caller deletes the range from the text that it has open."""
    request.require_person("share a lesson")
    if (source := request.text_at(path)) is None:
        raise NotFoundError(f"{path} is no text file of this repository")
    rule, lesson = _rule_at(request, source, line, column)
    try:
        removal = removal_of(source.text, rule)
    except InvalidInputError as error:
        raise InvalidInputError(f"{quoted(rule.words)} cannot be moved out: {error}") from error
    lesson = _standing_alone(request, source.path, rule, lesson)

    def plan() -> list[Step]:
        memory = request.catalog.get(lesson.id)
        step = step_to_share(request, memory)
        fields: dict[str, Any] = {"details": _when_needed(step.after, rule)}
        if removal.remarks and removal.remarks not in memory.content:  # its evidence still holds
            fields |= {"content": f"{memory.content}\n\n{removal.remarks}", "wording": memory.wording}
        return [step._replace(fields=fields)]

    changed = make_change(request, plan)
    done = f"{changed['done']} {_how_it_comes(request.memory(lesson.id))}"
    return {**changed, "done": done, "path": source.path, "range": removal.range}


def _rule_at(request: Request, source: Source, line: int, column: int) -> tuple[MarkdownItem, Memory | None]:
    on_line = [each for each in lessons_on_lines(request, source) if line in each[0].lines]
    if not on_line:
        raise InvalidInputError(f"line {line + 1} of {source.path} holds no rule")
    rule = rule_nearest(source.text, [rule for rule, _ in on_line], line, column)
    return next(each for each in on_line if each[0] == rule)


def _standing_alone(request: Request, path: str, rule: MarkdownItem, lesson: Memory | None) -> Memory:
    """The rule's lesson, with the line's words and no longer tied to it, so that an undo leaves it live."""
    engine, table = request.engine, request.engine.tables["project"]
    lesson = lesson or lesson_with_words(request, rule)
    if lesson is None:
        author = Authors(request.checkout.root / path, request.author).of(rule.words)
        draft = Draft(
            kind="lesson",
            content=rule.text,
            occurred_at=time.time(),
            anchor=Anchor("glob", rule.glob) if rule.glob else None,
            details=without_rules_file(details_of(rule)),
        )
        return request.memory(engine.commit(None, lambda: table.add(draft, author).id))
    if (lesson.state, lesson.scope) != ("live", "project"):
        how = "user-wide" if lesson.state == "live" else lesson.state
        raise InvalidInputError(
            f"{quoted(rule.words)} cannot be moved out: its lesson, {lesson.id}, is {how}"
        )
    if "rules_file" in lesson.details:
        engine.commit(None, partial(_untie, request, lesson.id, rule))
    return lesson


def _untie(request: Request, memory_id: str, rule: MarkdownItem) -> None:
    """In a transaction. The line may have been edited since it was last saved."""
    engine, table = request.engine, request.engine.tables["project"]
    lesson = engine.checkouts.made_newest(request.catalog.get(memory_id))
    history = table.history(memory_id)
    tied = rule_lesson(engine, lesson)
    if rule.text not in (lesson.content, tied.line.content):
        if request.is_shared(memory_id):
            raise InvalidInputError(
                f"{memory_id} is shared already, in other words: edit it, and delete the line"
            )
        anchor = Anchor("glob", rule.glob) if rule.glob else None
        edited = on_line(tied, history, rule, anchor, is_reread=False)
        table.append(lesson := next_revision(edited, FOLLOW_LINE, request.author, f"as in {rule.path}"))
    table.append(untied(lesson))


def _when_needed(lesson: Memory, rule: MarkdownItem) -> Details:
    """The files that its words name call for it without being stored, and an anchor would narrow it."""
    topic = rule.heading.rpartition(SEPARATOR)[2][:MAX_TRIGGER_LENGTH].strip()
    triggers = Triggers(commands=[*inferred_triggers(lesson).commands], when=[topic] if topic else [])
    details = with_added(lesson.details, triggers)
    if not details.get("on_request"):  # which is given still less
        details["when_needed"] = True
    details.pop("always", None)
    return details


def _how_it_comes(lesson: Memory) -> str:
    if lesson.pinned:
        return "It is pinned, so it is still given at every start."
    if lesson.chosen_anchor or "commands" in lesson.details or inferred_triggers(lesson).files:
        return "It is now given only when its files, its commands or a prompt call for it."
    return "It names no file or command, so only a prompt about it brings it: give it an anchor or a command."

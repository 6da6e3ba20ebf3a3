"""What an editor draws on a rules file: a summary at the top, and how each rule has fared."""

from collections.abc import Iterator
from typing import NamedTuple

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.rule_lines import FileOverview, RuleDetail, RuleLens
from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.contract.views import Action, Place
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import can_be_seen_kept
from pmb_lsp.domain.text import count, printable
from pmb_lsp.domain.times import format_day, local_day
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.past import try_on_past
from pmb_lsp.engine.memories.proposals import OfferedRule, offered_rule, proposed_rule
from pmb_lsp.engine.memories.suggested_rules import waiting_suggestion
from pmb_lsp.engine.notes import BYTES_PER_TOKEN
from pmb_lsp.engine.rules_files.cost import cost_of
from pmb_lsp.engine.rules_files.lessons import follows_its_file
from pmb_lsp.engine.rules_files.lines import lessons_on_lines
from pmb_lsp.engine.rules_files.problems import problems_in
from pmb_lsp.engine.shapes import action_on
from pmb_lsp.engine.views.lists import show
from pmb_lsp.exchange.records import MarkdownItem

_NO_LESSON = "no lesson yet"


class _Record(NamedTuple):
    summary: str
    is_counted: bool = False
    is_checked: bool = False
    is_broken: bool = False


def overview(request: Request, path: str, text: str | None) -> FileOverview:
    source = _source(request, path, text)
    lines, cost = lessons_on_lines(request, source), cost_of(request, source)
    figures = [count(len(lines), "rule")]
    if not (imported := _is_imported(request, path)):
        lines = []
    records = [_record(request, rule, lesson) for rule, lesson in lines]
    if imported and lines:
        checked = sum(each.is_checked for each in records)
        figures += [f"{checked:,} checked" if checked else "none checked"]
        figures += [f"{broken:,} broken"] if (broken := sum(each.is_broken for each in records)) else []
    return FileOverview(
        imported=imported,
        summary=" · ".join([*figures, cost.summary]),
        loading=cost.details,
        rules=[_lens(request, source, *line, record) for line, record in zip(lines, records, strict=True)],
    )


def rules_at(request: Request, path: str, text: str, line: int, with_breaches: bool) -> list[RuleDetail]:
    """The sentences of a paragraph may share a line."""
    lines = lessons_on_lines(request, _source(request, path, text))
    return [_detail(request, rule, lesson, with_breaches) for rule, lesson in lines if line in rule.lines]


def problems(request: Request, path: str, text: str) -> list[Problem]:
    return problems_in(request, _source(request, path, text))


def locate(request: Request, memory_id: str) -> Place | None:
    """A lesson's line in its rules file."""
    lesson = request.memory(memory_id)
    if (source := request.text_at(str(request.checkout.root / lesson.details.get("rules_file", "")))) is None:
        return None
    lines = (
        rule.lines.start for rule, each in lessons_on_lines(request, source) if each and each.id == lesson.id
    )
    return {"path": str(request.checkout.root / source.path), "line": next(lines, 0)}


def _source(request: Request, path: str, text: str | None) -> Source:
    """The one that the engine holds already, if that is the same, since what is derived from it is kept."""
    given, held = Source(path, text or ""), request.newest_text(path)
    return held if held and (text is None or held.text == given.text) else given


def _is_imported(request: Request, path: str) -> bool:
    with request.engine.locked():
        return any(each.details.get("rules_file") == path for each in request.catalog.ever())


def _is_reworded(request: Request, rule: MarkdownItem, lesson: Memory) -> bool:
    with request.engine.locked():
        return lesson.content != rule.text and not follows_its_file(request.engine, lesson)


def _waiting_rule(request: Request, lesson: Memory) -> OfferedRule | None:
    is_waiting = proposed_rule(lesson) or waiting_suggestion(request.engine, lesson)
    return offered_rule(lesson) if is_waiting else None


def _record(request: Request, rule: MarkdownItem, lesson: Memory | None) -> _Record:
    if lesson is None:
        return _Record(_NO_LESSON)
    if lesson.state != "live":
        return _Record(f"its lesson was {'replaced' if lesson.state == 'superseded' else lesson.state}")
    ledger = request.engine.ledger
    with request.engine.locked():
        evidence = ledger.evidence(lesson)
        recurrence, is_marked = evidence.recurrence or evidence.suggested, evidence.current.follow_through.n
        is_counted = bool((recurrence and recurrence.chances.n) or is_marked or evidence.trial)
        # Agents that load the file are not told its lines, so "not shown yet" would mislead here.
        summary = ledger.summary(lesson) if is_counted else None
    own = lesson.details.get("rule")
    if summary is None and own:
        summary = "no chance yet" if can_be_seen_kept(own) else "no breach seen"
    elif summary is None:
        summary = "a rule is suggested" if _waiting_rule(request, lesson) else "not checked"
    if _is_reworded(request, rule, lesson):
        summary = f"its lesson was reworded · {summary}"
    return _Record(summary, is_counted, bool(recurrence), bool(recurrence and recurrence.chances.failed))


def _lens(
    request: Request, source: Source, rule: MarkdownItem, lesson: Memory | None, record: _Record
) -> RuleLens:
    live = lesson if lesson and lesson.state == "live" else None
    return RuleLens(
        id=lesson.id if lesson else None,
        span=source.whole_line(rule.lines.start),
        summary=record.summary,
        is_counted=record.is_counted,
        pinned=bool(live and live.pinned),
        shared=bool(live and request.is_shared(live.id)),
        enforced=bool(live and request.is_enforced(live.id)),
    )


def _detail(request: Request, rule: MarkdownItem, lesson: Memory | None, with_breaches: bool) -> RuleDetail:
    detail = RuleDetail(
        lines=(rule.lines[0], rule.lines[-1]),
        lesson=None,
        words=rule.words,
        text=rule.text,
        remarks=[],
        quotes=[],
        actions=[],
        can_move=lesson is None or (lesson.state, lesson.scope) == ("live", "project"),
    )
    anchor = rule.glob
    if lesson:
        detail["lesson"] = shown = show(request, lesson.id, patient=False)
        detail["text"], anchor = lesson.content, str(lesson.chosen_anchor or "")
        detail["actions"] = [*_actions(request, lesson, shown["actions"])]
    if anchor:
        detail["quotes"].append(("Applies to", anchor))
    else:
        detail["remarks"].append("It applies to the whole project.")
    if lesson and lesson.state != "live":
        detail["remarks"].append(
            "pmb-lsp neither tells nor checks it. Agents that load the file still read it."
        )
    elif lesson:
        if _is_reworded(request, rule, lesson):
            detail["remarks"].append(
                "Its lesson was reworded. Agents that load the file still read this line."
            )
        waiting = _waiting_rule(request, lesson)
        if waiting:
            offer = f"{waiting.author} proposes" if waiting.author else "Its words suggest"
            detail["quotes"].append((offer, waiting.words.replace("`", "")))
        if with_breaches:
            detail["quotes"] += _breaches(
                request, lesson if "rule" in lesson.details or not waiting else waiting.lesson
            )
    tokens = max(1, round(len(rule.words.encode()) / BYTES_PER_TOKEN))
    detail["remarks"].append(f"It takes about {count(tokens, 'token')} of the file.")
    return detail


def _breaches(request: Request, lesson: Memory) -> list[tuple[str, str]]:
    """Only imported conversations tell what the agent did."""
    examples = try_on_past(request, [lesson])[lesson.id].examples if "rule" in lesson.details else []
    return [(f"Broken {format_day(local_day(each.at), None)}", each.what) for each in examples]


def _actions(request: Request, lesson: Memory, menu: list[Action]) -> Iterator[Action]:
    """The few that concern the line. The whole menu is one more step away."""
    if waiting := _waiting_rule(request, lesson):
        label = printable(f"Add {waiting.words}")
        yield action_on(lesson, label, "pmb.accept", proposal=waiting.stamp)
        yield action_on(
            lesson, "Add that rule, and enforce it", "pmb.accept", proposal=waiting.stamp, enforce=True
        )
    for action in menu:
        if action.get("asks") == "rule" and waiting and "rule" not in lesson.details:
            yield {**action, "label": "Add another rule"}
        elif (
            action.get("asks") == "rule"
            or "enforce" in action["argument"]
            or action["command"] == "pmb.restore"
        ):
            yield action

"""What an editor draws on a rules file: a summary at the top, and how each rule has fared."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.rule_lines import FileOverview, RuleDetail, RuleLens, WaitingRule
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
from pmb_lsp.engine.views.lists import WARNINGS, show
from pmb_lsp.evidence.descriptions import is_bare_notice, said_again
from pmb_lsp.exchange.records import MarkdownItem

_STILL_READ = "Agents that load the file still read this line."
_LABEL_LENGTH = 90
_LINES_PER_LOCK = 50


class _Record(NamedTuple):
    summary: str
    is_counted: bool = False
    is_checked: bool = False
    is_broken: bool = False


def overview(request: Request, path: str, text: str | None) -> FileOverview:
    source, imported = _source(request, path, text), _is_imported(request, path)
    lines, cost = lessons_on_lines(request, source), cost_of(request, source)
    figures = [count(len(lines), "rule") if lines else "no rules of its own"]
    if not imported:  # though a line may have moved here from a file that is
        lines = [(rule, each) for rule, each in lines if each and each.details.get("rules_file") == path]
    records: list[_Record] = []
    lenses: list[RuleLens] = []
    for start in range(0, len(lines), _LINES_PER_LOCK):
        with request.engine.locked():  # taking it for each line would double the time
            for rule, lesson in lines[start : start + _LINES_PER_LOCK]:
                records.append(_record(request, rule, lesson))
                lenses.append(_lens(request, source, rule, lesson, records[-1]))
    if imported and lines:
        checked = sum(each.is_checked for each in records)
        figures += [f"{checked:,} checked" if checked else "none checked"]
        figures += [f"{broken:,} broken"] if (broken := sum(each.is_broken for each in records)) else []
    return FileOverview(
        imported=imported,
        summary=" · ".join([*figures, cost.summary]),
        loading=cost.details,
        rules=lenses,
    )


def rules_at(request: Request, path: str, text: str, line: int, with_breaches: bool) -> list[RuleDetail]:
    """The sentences of a paragraph may share a line."""
    lines = lessons_on_lines(request, _source(request, path, text))
    return [_detail(request, rule, lesson, with_breaches) for rule, lesson in lines if line in rule.lines]


def problems(request: Request, path: str, text: str) -> list[Problem]:
    source = _source(request, path, text)
    return [*problems_in(request, source), *_beyond_limits(request, source)]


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


def _beyond_limits(request: Request, source: Source) -> Iterator[Problem]:
    """On the first line that each agent does not load."""
    agents: defaultdict[int, list[str]] = defaultdict(list)
    for each in cost_of(request, source).agents:
        if each.cut_at is not None:
            agents[min(each.cut_at, len(source.lines) - 1)].append(each.agent)
    for line, titles in agents.items():
        names = " and ".join(titles)
        yield Problem(
            kind="size",
            range=(line, 0, line, len(source.lines[line])),
            message=f"From here on, nothing is loaded: it is past the size limit of {names}.",
            related=None,
            replacement=None,
        )


def _is_imported(request: Request, path: str) -> bool:
    with request.engine.locked():
        if role := request.engine.records.rules_files.all().get(path):
            return role != "host"
        # An earlier version kept no list of the files.
        lessons = request.catalog.from_rules_files()
        return any(each.details["rules_file"] == path and each.state == "live" for each in lessons)


def _is_reworded(request: Request, rule: MarkdownItem, lesson: Memory) -> bool:
    if lesson.content.casefold() == rule.text.casefold():
        return False
    with request.engine.locked():
        return not follows_its_file(request.engine, lesson)


def _fate(lesson: Memory) -> str:
    return "replaced" if lesson.state == "superseded" else lesson.state


def _waiting_rule(request: Request, lesson: Memory) -> OfferedRule | None:
    is_waiting = proposed_rule(lesson) or waiting_suggestion(request.engine, lesson)
    return offered_rule(lesson) if is_waiting else None


def _record(request: Request, rule: MarkdownItem, lesson: Memory | None) -> _Record:
    """Call it in the lock."""
    if lesson is None:
        return _Record("no lesson yet")
    if lesson.state != "live":
        return _Record(f"its lesson was {_fate(lesson)}")
    evidence = request.engine.ledger.evidence(lesson)
    recurrence, is_marked = evidence.recurrence or evidence.suggested, evidence.current.follow_through.n
    has_figures = bool((recurrence and recurrence.chances.n) or is_marked or evidence.trial)
    own = lesson.details.get("rule")
    suggestion = None if own else waiting_suggestion(request.engine, lesson)
    checked = own or (suggestion and suggestion.rule)
    # Once it is shared, either of the two may have been edited.
    differs = "differs from its lesson" if request.is_shared(lesson.id) else "its lesson was reworded"
    parts = [differs] if _is_reworded(request, rule, lesson) else []
    if has_figures:
        parts.append(request.engine.ledger.summary(lesson))
    elif checked:  # the ledger's "not shown yet" would mislead, since agents read the file for themselves
        parts.append("not counted yet" if can_be_seen_kept(checked) else "no breach seen")
        parts += ["suggested rule"] if suggestion else []
    else:
        parts.append("not checked")
    if evidence.repeats and not has_figures:
        parts.insert(0, said_again(evidence.repeats))
    is_counted = has_figures or bool(evidence.repeats)
    return _Record(
        " · ".join(parts), is_counted, bool(checked), bool(recurrence and recurrence.chances.failed)
    )


def _lens(
    request: Request, source: Source, rule: MarkdownItem, lesson: Memory | None, record: _Record
) -> RuleLens:
    """Call it in the lock."""
    live = lesson if lesson and lesson.state == "live" else None
    return RuleLens(
        id=lesson.id if lesson else None,
        span=source.whole_line(rule.lines.start),
        summary=record.summary,
        is_counted=record.is_counted,
        pinned=bool(live and live.pinned),
        shared=bool(live and request.engine.checkouts.file_of(request.checkout.root, live.id)),
        enforced=bool(live and live.id in request.engine.enforcements),
    )


def _detail(request: Request, rule: MarkdownItem, lesson: Memory | None, with_breaches: bool) -> RuleDetail:
    detail = RuleDetail(
        lesson=None,
        words=rule.words,
        text=rule.text,
        anchor=rule.glob or None,
        tokens=max(1, round(len(rule.words.encode()) / BYTES_PER_TOKEN)),
        waiting=None,
        breaches=[],
        actions=[],
        can_move=lesson is None or (lesson.state, lesson.scope) == ("live", "project"),
    )
    if lesson is None:
        return detail
    shown, waiting = show(request, lesson.id, patient=False), _waiting_rule(request, lesson)
    shown["evidence"] = [*_remarks(request, rule, lesson, shown["evidence"])]
    detail["lesson"], detail["text"] = shown, lesson.content
    detail["anchor"] = str(lesson.chosen_anchor) if lesson.chosen_anchor else None
    detail["actions"] = [*_actions(lesson, waiting, shown["actions"])]
    if waiting:
        anchor = waiting.lesson.chosen_anchor
        detail["waiting"] = WaitingRule(
            rule=waiting.lesson.details["rule"],
            anchor=str(anchor) if anchor != lesson.chosen_anchor else None,
            author=waiting.author,
        )
    ruled = lesson if "rule" in lesson.details else waiting and waiting.lesson
    if ruled and with_breaches:  # only imported conversations tell what the agent did
        examples = try_on_past(request, [ruled])[ruled.id].examples
        detail["breaches"] = [(format_day(local_day(each.at), None), each.what) for each in examples]
    return detail


def _remarks(request: Request, rule: MarkdownItem, lesson: Memory, usual: list[str]) -> Iterator[str]:
    """Without those that would mislead on a line which agents read for themselves, or that are plain here."""
    if lesson.state != "live":
        yield f"It was {_fate(lesson)}, so it is neither told nor checked. {_STILL_READ}"
    elif _is_reworded(request, rule, lesson):
        how = (
            "is shared, so it no longer follows this line" if request.is_shared(lesson.id) else "was reworded"
        )
        yield f"It {how}. {_STILL_READ}"
    yield from (each for each in usual if each != WARNINGS["rules_file"] and not is_bare_notice(each))


def _actions(lesson: Memory, waiting: OfferedRule | None, menu: list[Action]) -> Iterator[Action]:
    """The few that concern the line. The whole menu is one more step away."""
    if waiting:
        accept = partial(action_on, lesson, command="pmb.accept", proposal=waiting.stamp)
        # The hover has a long suggestion whole. Nobody should accept an agent's proposal unseen.
        is_named = waiting.author or len(waiting.words) <= _LABEL_LENGTH
        yield accept(printable(f"Add {waiting.words}") if is_named else "Add the rule that its words suggest")
        yield accept("Add that rule, and enforce it", enforce=True)
    for action in menu:
        if action.get("asks") == "rule" and waiting and "rule" not in lesson.details:
            yield {**action, "label": "Add another rule"}
        elif (
            action.get("asks") == "rule"
            or "enforce" in action["argument"]
            or action["command"] == "pmb.restore"
        ):
            yield action

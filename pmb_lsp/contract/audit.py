"""What an audit found, and its report in words."""

from collections.abc import Iterator
from typing import Protocol, TypedDict

from pmb_lsp.contract.views import Progress
from pmb_lsp.domain.rule import Rule, can_be_seen_kept, placed_rule
from pmb_lsp.domain.text import count, headline
from pmb_lsp.domain.times import local_day

_TEXT_LENGTH = 110


class Tally(TypedDict):
    chances: int
    broken: int


class PastBreach(TypedDict):
    at: float
    conversation: str | None  # it has this or a commit
    commit: str | None
    what: str  # the command, or the file


class Tried(TypedDict):
    """A count that does not apply is None."""

    rule: Rule | None
    anchor: str | None  # which limits the rule
    conversations: Tally | None
    commits: Tally | None
    examples: list[PastBreach]  # the newest few


class AuditedLesson(Tried):
    id: str
    content: str
    missing: list[str]
    suggested: Tried | None  # for a lesson with no rule, the one that review offers


class AuditReport(TypedDict):
    lessons: list[AuditedLesson]
    conversations: int  # how many were gone through
    outlined: int  # of those, how many are known only by the start of each tool call
    commits: int
    has_older_commits: bool


class AuditStep(Progress):
    report: AuditReport | None  # once it is complete


class AuditApi(Protocol):
    def step(self, *, memory_id: str | None, begin: bool) -> AuditStep:
        """Of one lesson, or of all that are live. A new engine begins again."""


def describe_audit(report: AuditReport) -> Iterator[str]:
    lessons = report["lessons"]
    if not lessons:
        yield "There are no lessons to audit. `pmb-lsp import` takes them from your rules files."
        return
    listed = [each for each in lessons if each["rule"] or each["suggested"] or each["missing"]]
    for lesson in listed:
        yield f"{lesson['id']}  {headline(lesson['content'], _TEXT_LENGTH)}"
        yield from (f"  {line}" for line in _describe_lesson(lesson, report))
        yield ""
    commits = f"{'the newest ' * report['has_older_commits']}{count(report['commits'], 'commit')}"
    past = f"{count(report['conversations'], 'imported conversation')}, {commits}"
    yield f"Tried {count(len(lessons), 'lesson')} on {past} and today's files."
    if others := len(lessons) - len(listed):
        has = "has no rule to try, and names" if others == 1 else "have no rule to try, and name"
        yield f"{count(others, 'lesson')} {has} nothing that is gone."
    if not report["conversations"]:
        yield "`pmb-lsp import` brings in your agents' past conversations."
    if report["outlined"]:
        yield (
            f"For {count(report['outlined'], 'conversation')} only an outline is left, without results or "
            "written text, so those counts are rough."
        )
    if any(each["suggested"] for each in lessons):
        yield "A suggested rule does nothing until you accept it in `pmb-lsp review`."
        yield "Audit again after that, and its counts join the evidence in `pmb-lsp impact`."


def _describe_lesson(lesson: AuditedLesson, report: AuditReport) -> Iterator[str]:
    tried = lesson["suggested"] or lesson
    if rule := tried["rule"]:
        named = placed_rule(rule, tried["anchor"])
        yield f"It has no rule. Suggested: {named}" if lesson["suggested"] else f"It has {named}"
        in_conversations = tried["conversations"] if report["conversations"] else None
        tallies = {"conversations": in_conversations, "commits": tried["commits"]}
        yield from (f"In {place}: {_figures(rule, tally)}" for place, tally in tallies.items() if tally)
    for each in tried["examples"]:
        day = local_day(each["at"])
        place = (
            f"commit {each['commit'][:10]}" if each["commit"] else f"conversation {each['conversation']!s:.8}"
        )
        yield f"Broken on {day}, in {place}: {each['what']}"
    if lesson["missing"]:
        yield f"Missing: {', '.join(lesson['missing'])}"


def _figures(rule: Rule, tally: Tally) -> str:
    if not can_be_seen_kept(rule):
        return f"broken {count(tally['broken'], 'time')}" if tally["broken"] else "never broken"
    kept = tally["chances"] - tally["broken"]
    return f"kept {kept:,} of {count(tally['chances'], 'time')}" if tally["chances"] else "it never came up"

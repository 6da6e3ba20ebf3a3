"""What an audit found, and its report in words."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypedDict

from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.contract.views import Progress
from pmb_lsp.domain.rule import Rule, can_be_seen_kept, placed_rule
from pmb_lsp.domain.text import count, headline
from pmb_lsp.domain.times import local_day

_TEXT_LENGTH = 110
_AT_A_GLANCE = 5  # lessons, and problems of each file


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
    heading: str  # with which the content begins
    missing: list[str]
    times_repeated: int  # how often a person has had to say it again
    suggested: Tried | None  # for a lesson with no rule, the one that review offers


class AuditedFile(TypedDict):
    """A rules file."""

    path: str
    tokens: int
    cost: str  # that figure in words, with when it is paid
    problems: list[Problem]


class AuditReport(TypedDict):
    lessons: list[AuditedLesson]
    rules_files: list[AuditedFile]  # none in the audit of one lesson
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
    yield from _describe_files(report["rules_files"], limit=None)
    if not lessons:
        yield "There are no lessons to audit. `pmb-lsp import` takes them from your rules files."
        return
    listed = [each for each in lessons if each["rule"] or each["suggested"] or _remarks(each)]
    for lesson in listed:
        yield f"{lesson['id']}  {_named(lesson)}"
        yield from (f"  {line}" for line in _describe_lesson(lesson, report))
        yield ""
    yield _describe_extent(report)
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
        yield "A suggested rule is only counted until you accept it in `pmb-lsp review`."


def describe_findings(report: AuditReport) -> Iterator[str]:
    """The audit on one screen: what is out of date, and the rules that came up most."""
    yield from _describe_files(report["rules_files"], _AT_A_GLANCE)
    tried = [(each, each["suggested"] or each) for each in report["lessons"]]
    came_up = [(lesson, figures) for lesson, each in tried if (figures := _counts(each))]
    for lesson, figures in came_up[:_AT_A_GLANCE]:
        yield _named(lesson)
        yield f"  {'; '.join(figures)}"
        if (guess := lesson["suggested"]) and guess["rule"]:  # which may say more than the lesson does
            yield f"  by a suggestion: {headline(placed_rule(guess['rule'], guess['anchor']), _TEXT_LENGTH)}"
    said = " ".join(each["message"] for file in report["rules_files"] for each in file["problems"])
    unsaid = [(each, remarks) for each in report["lessons"] if (remarks := _remarks(each, said))]
    for lesson, remarks in unsaid[:_AT_A_GLANCE]:
        yield from (_named(lesson), *(f"  {each}" for each in remarks))
    if came_up or unsaid:
        yield ""
    if tried:
        broken = sum(bool(each["examples"]) for _, each in tried)
        outdated = sum(bool(lesson["missing"]) for lesson, _ in tried)
        yield _describe_extent(report)
        yield (
            f"Checkable: {sum(bool(each['rule']) for _, each in tried):,}. Broken at least once: {broken:,}. "
            f"Naming something that is gone: {outdated:,}."
        )
        yield "`pmb-lsp audit` lists them all. In the editor, a rules file shows this on each line."


def _named(lesson: AuditedLesson) -> str:
    return headline(lesson["content"], _TEXT_LENGTH, lesson["heading"])


def _describe_files(files: Sequence[AuditedFile], limit: int | None) -> Iterator[str]:
    """With a `limit`, of many files only the first few and those with problems."""
    for number, file in enumerate(files):
        problems = file["problems"]
        if limit is None or number < limit or problems:
            yield f"{file['path']}: {file['cost']}"
        yield from (f"  line {each['range'][0] + 1}: {each['message']}" for each in problems[:limit])
        if limit and len(problems) > limit:
            yield f"  and {len(problems) - limit:,} more"
    if files:
        yield ""


def _describe_extent(report: AuditReport) -> str:
    commits = f"{'the newest ' * report['has_older_commits']}{count(report['commits'], 'commit')}"
    past = f"{count(report['conversations'], 'imported conversation')}, {commits}"
    return f"Tried {count(len(report['lessons']), 'lesson')} on {past} and today's files."


def _counts(tried: Tried) -> list[str]:
    tallies = {"conversations": tried["conversations"], "commits": tried["commits"]}
    return [
        f"{_figures(rule, tally)} in {place}"
        for place, tally in tallies.items()
        if (rule := tried["rule"]) and tally and tally["chances"]
    ]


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
    yield from _remarks(lesson)


def _remarks(lesson: AuditedLesson, said: str = "") -> list[str]:
    """Without the missing names that have been `said`."""
    missing, repeats = [each for each in lesson["missing"] if each not in said], lesson["times_repeated"]
    remarks = [f"You had to say it again {count(repeats, 'time')}"] if repeats else []
    return [*remarks, f"Missing: {', '.join(missing)}"] if missing else remarks


def _figures(rule: Rule, tally: Tally) -> str:
    if not can_be_seen_kept(rule):
        return f"broken {count(tally['broken'], 'time')}" if tally["broken"] else "never broken"
    kept = tally["chances"] - tally["broken"]
    return f"kept {kept:,} of {count(tally['chances'], 'time')}" if tally["chances"] else "it never came up"

"""What a front end can ask about past conversations, and about importing."""

from collections.abc import Callable
from pathlib import Path
from typing import NotRequired, Protocol, TypedDict

from pmb_lsp.agents import transcript_homes
from pmb_lsp.domain.text import count

RULES = "rules"  # the format of a rules file

_SOURCES_PER_STEP = 50


class Origin(TypedDict):
    conversation: str
    agent: str
    text: str  # the words around the moment when the memory was written


class PassageView(TypedDict):
    source: str  # "markdown" or "conversation"
    path: str
    content: str
    score: float
    line: NotRequired[int]  # in Markdown; the rest are of a conversation
    conversation: NotRequired[str]
    agent: NotRequired[str]
    speaker: NotRequired[str]
    timestamp: NotRequired[float]


class ImportSource(TypedDict):
    format: str  # an agent's name for its transcript, "rules" or "reviews"
    path: str
    part: str  # which conversation, where one file holds many
    changed: bool  # since it was last imported


class ImportedLesson(TypedDict):
    id: str | None  # None in a dry run
    content: str
    author: str
    anchor: str | None
    path: str  # where it was read


class ImportReport(TypedDict):
    sources: int  # how many were dealt with
    conversations: int  # that had new messages
    messages: int
    lessons: list[ImportedLesson]
    proposals: list[ImportedLesson]  # outsiders' rules, which wait in review
    retired: list[ImportedLesson]  # rules that their files no longer hold
    mended: list[ImportedLesson]  # lessons that were given the headings that they stand under
    skipped: int  # torn, unknown or non-JSON records
    problems: list[str]  # sources that could not be read


class HistoryApi(Protocol):
    def search_history(self, *, query: str) -> list[PassageView]: ...
    def origin(self, *, memory_id: str) -> Origin | None: ...
    def find_imports(self, *, path: str | None, homes: dict[str, str]) -> list[ImportSource]: ...
    def import_step(self, *, sources: list[ImportSource], dry_run: bool) -> ImportReport:
        """Import the first of these, and as many more as fit in a moment."""


def find_imports(history: HistoryApi, path: Path | None = None) -> list[ImportSource]:
    """What is at a path; else this repository's transcripts and rules files. It changes nothing."""
    return history.find_imports(path=str(path.absolute()) if path else None, homes=transcript_homes())


def run_import(
    history: HistoryApi,
    sources: list[ImportSource],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    dry_run: bool = False,
) -> ImportReport:
    """Each step is committed, so running it again after an interruption does only the rest."""
    total = empty_report()
    while rest := sources[total["sources"] :][:_SOURCES_PER_STEP]:
        step = history.import_step(sources=rest, dry_run=dry_run)
        for number in ("sources", "conversations", "messages", "skipped"):
            total[number] += step[number]
        total["problems"] += step["problems"]
        for lessons in ("lessons", "proposals", "retired", "mended"):
            # A dry run stores nothing, so it can meet the same lesson twice.
            total[lessons] = list({each["content"]: each for each in total[lessons] + step[lessons]}.values())
        on_progress(total["sources"], len(sources))
    return total


def empty_report() -> ImportReport:
    return ImportReport(
        sources=0,
        conversations=0,
        messages=0,
        lessons=[],
        proposals=[],
        retired=[],
        mended=[],
        skipped=0,
        problems=[],
    )


def describe_sources(sources: list[ImportSource]) -> str:
    """Such as "12 conversations and 1 rules file"."""
    formats = [source["format"] for source in sources]
    rules, reviews = formats.count(RULES), formats.count("reviews")
    numbers = {"conversation": len(formats) - rules - reviews, "rules file": rules, "review file": reviews}
    return " and ".join(count(number, noun) for noun, number in numbers.items() if number)


def describe_report(report: ImportReport) -> str:
    """Such as "3 lessons, and 412 messages from 12 conversations"."""
    lessons = count(len(report["lessons"]), "lesson")
    messages = f"{count(report['messages'], 'message')} from {count(report['conversations'], 'conversation')}"
    return f"{lessons}, and {messages}" if report["messages"] else lessons

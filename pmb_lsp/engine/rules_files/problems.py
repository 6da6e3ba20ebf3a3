"""What is wrong in a rules file: names that are gone, and lines that contradict or repeat each other."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.tree import Tree
from pmb_lsp.contract.rules_files import Problem, ProblemKind
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.rules.conflicts import contradicts, repeats, subjects_of
from pmb_lsp.rules.mentions import missing_in
from pmb_lsp.rules.tasks import Tasks


def problems_in(request: Request, source: Source) -> list[Problem]:
    """In the order of their lines. Call it outside the lock."""
    return sorted([*_missing(request, source), *_conflicts(source)], key=lambda each: each["range"])


def _missing(request: Request, source: Source) -> Iterator[Problem]:
    tasks = Tasks(Tree(request.checkout))
    for number, line in enumerate(source.lines):
        for name in dict.fromkeys(missing_in(tasks, line)):
            start = max(line.find(name), 0)
            yield {
                "kind": "task" if " " in name else "file",
                "range": (number, start, number, start + len(name)),
                "message": f"`{name}` does not exist.",
                "related": None,
                "replacement": None,
            }


def _conflicts(source: Source) -> Iterator[Problem]:
    earlier: defaultdict[Hashable, list[MarkdownItem]] = defaultdict(list)
    for item in read_rules(source.text).items:
        subjects = [*subjects_of(item.text)]
        for other in dict.fromkeys(each for subject in subjects for each in earlier[subject][:8]):
            is_contradiction = contradicts(item.text, other.text)
            if is_contradiction or repeats(item.text, other.text):
                kind: ProblemKind = "contradiction" if is_contradiction else "repeat"
                verb = "contradicts" if is_contradiction else "repeats"
                yield {
                    "kind": kind,
                    "range": _range(source, item),
                    "message": f"This {verb} line {other.lines.start + 1}.",
                    "related": {"path": source.path, "range": _range(source, other), "message": other.words},
                    "replacement": None,
                }
                break
        for subject in subjects:
            earlier[subject].append(item)


def _range(source: Source, item: MarkdownItem) -> tuple[int, int, int, int]:
    last = max(item.lines, default=0)
    return item.lines.start, 0, last, len(source.lines[last])

"""Applies each shared file's rule to a diff."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.check.diff import Diff
from pmb_lsp.check.scope import Scope
from pmb_lsp.code.anchors.globs import require_glob
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import Form, Rule, form_of
from pmb_lsp.exchange.shared_files import FOLDER, MAX_FILES, SharedLesson, read_as_written, stamps_in
from pmb_lsp.rules.companions import own_and_companions
from pmb_lsp.rules.expressions import require_expression
from pmb_lsp.rules.lines import Violation, new_violations
from pmb_lsp.rules.patterns import in_language_of, require_pattern
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES

_APPLIED: tuple[Form, ...] = ("pattern", "never_write", "also_change")


class SharedRule(NamedTuple):
    file: str
    lesson: SharedLesson
    rule: Rule


class Finding(NamedTuple):
    broken: SharedRule
    path: str
    place: Violation | None  # None for the whole file


class Remark(NamedTuple):
    path: str
    text: str


class Report(NamedTuple):
    files: int
    applied: list[SharedRule]
    left_out: list[SharedRule]  # about what an agent does, which no diff shows
    findings: list[Finding]
    errors: list[Remark]
    warnings: list[Remark]


def check(root: Path, diff: Diff) -> Report:
    """A faulty file is an error, and the others are still applied."""
    report, names = Report(len(diff.paths), [], [], [], [], []), sorted(stamps_in(root))
    for file in (f"{FOLDER}/{name}" for name in names[:MAX_FILES]):
        try:
            lesson = read_as_written(root / file)
            if (rule := lesson.whole_rule) and form_of(rule) in _APPLIED:
                _apply(SharedRule(file, lesson, rule), Scope(lesson.anchor, root, diff.origins), diff, report)
            elif rule:
                report.left_out.append(SharedRule(file, lesson, rule))
        except (InvalidInputError, OSError) as error:
            report.errors.append(Remark(file, str(error)))
    if len(names) > MAX_FILES:
        report.errors.append(Remark(FOLDER, f"only the first {MAX_FILES:,} files are read"))
    too_large = f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB, so its lines were not checked"
    report.warnings.extend(Remark(path, too_large) for path in diff.too_large if report.applied)
    report.findings.sort(key=lambda each: (each.path, each.place or ()))
    return report


def _apply(shared: SharedRule, scope: Scope, diff: Diff, report: Report) -> None:
    find = _without_companion if "also_change" in shared.rule else _in_lines
    report.findings.extend(find(shared, scope, diff))
    report.applied.append(shared)
    if scope.is_lost:
        report.warnings.append(Remark(shared.file, f"its anchor {shared.lesson.anchor} names no one symbol"))


def _in_lines(shared: SharedRule, scope: Scope, diff: Diff) -> Iterator[Finding]:
    rule = in_language_of(shared.rule, scope.path)
    if "pattern" in rule:
        require_pattern(rule)
    else:
        require_expression(rule["never_write"])
    for source, place in new_violations(rule, diff.changes, scope.lines_in, scope.covers):
        yield Finding(shared, source.path, place)


def _without_companion(shared: SharedRule, scope: Scope, diff: Diff) -> Iterator[Finding]:
    require_glob(shared.rule["also_change"], "also_change")
    own, companions = own_and_companions(shared.rule, scope.covers, diff.paths)
    if own and not companions:
        yield Finding(shared, own[0], None)

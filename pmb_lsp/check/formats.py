"""A report as text, as JSON, as GitHub's workflow commands and as SARIF 2.1.0."""

import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from pmb_lsp import __version__
from pmb_lsp.check.findings import Finding, Remark, Report, SharedRule
from pmb_lsp.domain.rule import named_rule, rule_text
from pmb_lsp.domain.text import count, headline, printable, well_formed
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.rules.companions import missing_companion

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_HEADLINE = 300
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def summary(report: Report) -> str:
    broken = len({each.broken.file for each in report.findings})
    if report.applied:
        verdict = f"{broken or 'None'} of {count(len(report.applied), 'rule')} broken"
        done = f"{verdict} in {count(report.files, 'changed file')}."
    else:
        done = f"No rule in {FOLDER} can be applied to a diff."
    left_out = f" Left out: {count(len(report.left_out), 'rule')} about what an agent does."
    return done + left_out * bool(report.left_out)


def remarks(report: Report) -> list[str]:
    """For stderr, in every format."""
    return [_one_line(f"{level.title()}: {each.path}: {each.text}") for level, each in _remarks(report)]


def _as_text(report: Report) -> str:
    lines = []
    for each in report.findings:
        place = f":{each.place.line + 1}:{each.place.start + 1}" if each.place else ""
        lines.append(f"{each.path}{place}: {headline(each.broken.lesson.text, _HEADLINE)}")
        lines.append(f"  {_fault(each)} ({each.broken.file})")
    return "\n".join([*map(_one_line, lines), summary(report)])


def _as_json(report: Report) -> str:
    def lesson(shared: SharedRule) -> dict[str, Any]:
        said = shared.lesson
        return {"id": said.id or None, "content": said.text, "rule": shared.rule, "file": shared.file}

    def breach(found: Finding) -> dict[str, Any]:
        place = dict.fromkeys(("line", "column", "end_line", "end_column")) | _position(found)
        return {"path": found.path, **place, "message": _fault(found), **lesson(found.broken)}

    document = {
        "breaches": [*map(breach, report.findings)],
        "files": report.files,
        "rules": len(report.applied),
        "left_out": [*map(lesson, report.left_out)],
        "errors": [{"path": path, "message": text} for path, text in report.errors],
        "warnings": [{"path": path, "message": text} for path, text in report.warnings],
    }
    return json.dumps(document, indent=2)


def _as_github(report: Report) -> str:
    def command(level: str, message: str, **properties: object) -> str:
        given = (f"{name}={str(value).translate(_IN_A_PROPERTY)}" for name, value in properties.items())
        return printable(f"::{level} {','.join(given)}::{message.translate(_IN_A_MESSAGE)}")

    def annotation(found: Finding) -> str:
        at = _position(found)
        place = {"line": at["line"], "endLine": at["end_line"]} if at else {}
        if at and at["line"] == at["end_line"]:  # GitHub takes columns only then
            place |= {"col": at["column"], "endColumn": at["end_column"]}
        return command("error", _message(found), file=found.path, **place, title="pmb-lsp")

    lines = [command(level, each.text, file=each.path, title="pmb-lsp") for level, each in _remarks(report)]
    return "\n".join([*map(annotation, report.findings), *lines, summary(report)])


def _as_sarif(report: Report) -> str:
    numbers = {shared.file: number for number, shared in enumerate(report.applied)}

    def rule(shared: SharedRule) -> dict[str, Any]:
        return {
            "id": _rule_id(shared),
            "shortDescription": _sarif_text(headline(shared.lesson.text, _HEADLINE)),
            "fullDescription": _sarif_text(shared.lesson.text),
            "help": _sarif_text(f"The rule in {shared.file}: {rule_text(shared.rule)}"),
        }

    def result(found: Finding) -> dict[str, Any]:
        names = ("startLine", "startColumn", "endLine", "endColumn")
        region = dict(zip(names, _position(found).values(), strict=False))
        return {
            "ruleId": _rule_id(found.broken),
            "ruleIndex": numbers[found.broken.file],
            "level": "error",
            "message": _sarif_text(_message(found)),
            "locations": [_sarif_location(found.path, region or {"startLine": 1})],
        }

    notifications = [
        {"level": level, "message": _sarif_text(each.text), "locations": [_sarif_location(each.path, {})]}
        for level, each in _remarks(report)
    ]
    run = {
        "tool": {
            "driver": {"name": "pmb-lsp", "version": __version__, "rules": [*map(rule, report.applied)]}
        },
        "invocations": [
            {"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [*map(result, report.findings)],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule_id(shared: SharedRule) -> str:
    """Its file's name, which no two lessons share, as they might an id."""
    return well_formed(shared.file[len(FOLDER) + 1 : -len(".md")])


def _sarif_text(text: str) -> dict[str, str]:
    """A single brace would begin a placeholder."""
    return {"text": well_formed(text).replace("{", "{{").replace("}", "}}")}


def _sarif_location(path: str, region: dict[str, int]) -> dict[str, Any]:
    file = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file} | ({"region": region} if region else {})}


def _position(found: Finding) -> dict[str, int]:
    """All count from 1, and the end's column is the first that is not part of it."""
    if found.place is None:
        return {}
    line, column, end_line, end_column = (each + 1 for each in found.place)
    return {"line": line, "column": column, "end_line": end_line, "end_column": end_column}


def _fault(found: Finding) -> str:
    """Never the line itself, which may be the secret that the rule is about."""
    rule = found.broken.rule
    return (
        f"It breaks {named_rule(rule)}" if found.place else f"It has changed, and {missing_companion(rule)}"
    )


def _message(found: Finding) -> str:
    return f"{found.broken.lesson.text}\n{_fault(found)} ({found.broken.file})"


def _remarks(report: Report) -> list[tuple[str, Remark]]:
    return [*(("error", each) for each in report.errors), *(("warning", each) for each in report.warnings)]


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": _as_text,
    "json": _as_json,
    "github": _as_github,
    "sarif": _as_sarif,
}

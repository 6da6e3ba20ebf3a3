"""Finds what there is to import, and imports it in steps. A write that is made again changes nothing."""

from collections import Counter
from pathlib import Path

from pmb_lsp.contract.transfer import FoundSources, ImportReport, ImportSource, ImportStep
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import count
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.transfer.conversations import import_conversations
from pmb_lsp.engine.transfer.discovery import find_at, find_usual
from pmb_lsp.engine.transfer.memory_import import import_memories
from pmb_lsp.engine.transfer.rule_import import import_rules
from pmb_lsp.engine.transfer.rule_sync import followed_files
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.engine.transfer.steps import Steps, advance
from pmb_lsp.exchange.formats import FORMATS
from pmb_lsp.exchange.records import Format, Part
from pmb_lsp.exchange.stores import is_peer_store_of, peer_databases


def find_imports(
    request: Request, path: str | None, homes: dict[str, str], only_changed: bool
) -> FoundSources:
    engine, checkout = request.engine, request.caller.checkout
    found = find_at(checkout, Path(path)) if path else find_usual(checkout, homes, followed_files(engine))
    with engine.locked():
        stamps = engine.records.transcripts.stamps()
    sources = []
    for format_, part in found:
        changed = (known := stamps.get(_label(part))) is None or known != format_.stamp(part)
        if changed or not only_changed:
            sources.append(
                ImportSource(format=format_.name, path=str(part.path), part=part.name, changed=changed)
            )
    notices = [
        f"pmb-ai has a memory of this repository too: `pmb-lsp import {database.parent}` takes it."
        for database in (() if path else peer_databases(Path(homes["HOME"], ".pmb")))
        if is_peer_store_of(database, checkout)
    ]
    return FoundSources(sources=sources, summary=_describe_sources(sources), notices=notices)


class Importer:
    """One for each connection. It holds an import between steps, so a client that leaves ends its import."""

    def __init__(self) -> None:
        self._paused: tuple[ImportRun, Steps] | None = None

    def step(
        self, request: Request, sources: list[ImportSource], dry_run: bool, last: ImportStep | None
    ) -> ImportStep:
        if last and self._paused:
            run, steps = self._paused
        else:
            run = ImportRun(request, dry_run, last["report"] if last else _empty_report())
            steps = _import_all(run, sources)
        self._paused = None
        progress = advance(steps)
        if not progress["complete"]:
            self._paused = run, steps
        return {
            **progress,
            "report": run.report,
            "summary": _describe_report(run.report),
            "preview": run.preview,
        }


def _import_all(run: ImportRun, sources: list[ImportSource]) -> Steps:
    report = run.report
    for source in sources[report["sources"] :]:
        format_, part = FORMATS[source["format"]], Part(Path(source["path"]), source["part"])
        if format_.holds == "memories":
            yield from import_memories(run, format_, part)
            return  # it is always the only source
        if source["changed"] or format_.holds == "rules":  # a rule may have moved to another file
            try:
                _import_lessons(run, format_, part, is_changed=source["changed"])
            except OSError as error:
                report["problems"].append(f"cannot read {part.path}: {error.strerror}")
            except InvalidInputError as error:
                report["problems"].append(str(error))
        report["sources"] += 1
        yield report["sources"], len(sources)
    for name in ("lessons", "proposals", "retired", "mended"):
        # A dry run stores nothing, so it can meet the same lesson twice.
        report[name] = list({each["content"]: each for each in report[name]}.values())


def _import_lessons(run: ImportRun, format_: Format, part: Part, *, is_changed: bool) -> None:
    stamp = format_.stamp(part)  # first, so that what is added meanwhile counts as new
    take = import_rules if format_.holds == "rules" else import_conversations
    take(run, format_.read(part), part.path)
    if is_changed and not run.dry_run:
        with run.request.engine.locked():
            run.request.engine.records.transcripts.note_import(_label(part), stamp)


def _label(part: Part) -> str:
    return redact(f"{part.path}#{part.name}", may_be_an_id=True)


def _empty_report() -> ImportReport:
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


def _describe_sources(sources: list[ImportSource]) -> str:
    formats = [FORMATS[source["format"]] for source in sources]
    if formats and formats[0].holds == "memories":
        return formats[0].noun
    nouns = Counter(each.noun for each in formats)
    return " and ".join(count(nouns[noun], noun) for noun in sorted(nouns))


def _describe_report(report: ImportReport) -> str:
    lessons = count(len(report["lessons"]), "lesson")
    messages = f"{count(report['messages'], 'message')} from {count(report['conversations'], 'conversation')}"
    return f"{lessons}, and {messages}" if report["messages"] else lessons

"""Finds what there is to import, and imports it in steps. A write that is made again changes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from pmb_lsp.contract.transfer import FoundSources, ImportReport, ImportSource, ImportStep
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, UnavailableError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import count
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.rules_files.finding import broken_includes, rules_files, with_includes
from pmb_lsp.engine.rules_files.sync import followed_files
from pmb_lsp.engine.steps import Steps, advance
from pmb_lsp.engine.transfer.conversations import import_conversations
from pmb_lsp.engine.transfer.memory_import import import_memories
from pmb_lsp.engine.transfer.rules import import_rules
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.exchange import formats
from pmb_lsp.exchange.formats import FORMATS, Found, recognise
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.records import Format, Part
from pmb_lsp.exchange.rules_files.auto_memory import usual_notes
from pmb_lsp.exchange.rules_files.finding import AUTO_MEMORY, BY_NAME, usual_names
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.exchange.stores import database_in, is_peer_store_of, peer_databases
from pmb_lsp.store.foreign import table_names
from pmb_lsp.workspace.checkout import Checkout, find_git_project, worktrees
from pmb_lsp.workspace.files import read_source

_KINDS = (
    "a transcript of Claude Code, Codex, Gemini CLI or opencode, a rules file such as AGENTS.md, "
    "a pull request's reviews as JSON from GitHub's API, a list, or a memory of pmb-lsp or pmb-ai"
)


def find_imports(
    request: Request, path: str | None, homes: dict[str, str], only_changed: bool
) -> FoundSources:
    engine, checkout = request.engine, request.checkout
    request.tracker.listing.paths()  # so that no rules file is missed where the listing may lag
    found = _find_at(request, Path(path)) if path else _find_usual(request, homes)
    with engine.locked():
        stamps = engine.records.transcripts.stamps()
    sources = []
    for format_, part in found:
        changed = (known := stamps.get(_label(part))) is None or known != format_.stamp(part)
        if changed or not only_changed:
            source = ImportSource(format=format_.name, path=str(part.path), part=part.name, changed=changed)
            sources.append(source)
    notices = [
        f"pmb-ai has a memory of this repository too: `pmb-lsp import {database.parent}` takes it."
        for database in (() if path else peer_databases(Path(homes["HOME"], ".pmb")))
        if is_peer_store_of(database, checkout)
    ]
    read = {checkout.relative(part.path) for format_, part in found if format_ is BY_NAME}
    notices += _broken_includes(request, [each for each in rules_files(request) if not path or each in read])
    notices += () if path else _links_that_leave(checkout)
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
        progress = advance(steps, request.engine.priority)
        if not progress["complete"]:
            self._paused = run, steps
        summary = _describe_report(run.report)
        return {**progress, "report": run.report, "summary": summary, "preview": run.preview}


def _find_at(request: Request, path: Path) -> list[Found]:
    checkout = request.checkout
    if f"/{FOLDER}/" in f"{path.as_posix()}/":
        raise InvalidInputError(
            f"cannot import {path}: shared lessons are read by themselves, from {FOLDER} of this repository"
        )
    try:
        if path.is_dir():
            return _in_folder(request, path)
        if not path.is_file():
            raise InvalidInputError(f"cannot import {path}: it is no file or folder; save it to a file first")
        if (inside := checkout.relative(path)) and inside in rules_files(request):
            return _rules_at(request, [inside])
        return _in_file(checkout, path)
    except OSError as error:
        raise UnavailableError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _import_all(run: ImportRun, sources: list[ImportSource]) -> Steps:
    report = run.report
    run.rules_files = [Path(each["path"]) for each in sources if FORMATS[each["format"]].holds == "rules"]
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
    kinds = [FORMATS[source["format"]] for source in sources]
    if kinds and kinds[0].holds == "memories":
        return kinds[0].noun
    nouns = Counter(each.noun for each in kinds)
    return " and ".join(count(nouns[noun], noun) for noun in sorted(nouns))


def _describe_report(report: ImportReport) -> str:
    lessons = count(len(report["lessons"]), "lesson")
    messages = f"{count(report['messages'], 'message')} from {count(report['conversations'], 'conversation')}"
    return f"{lessons}, and {messages}" if report["messages"] else lessons


def _find_usual(request: Request, homes: Mapping[str, str]) -> list[Found]:
    """This repository's rules files and transcripts. A followed file that is gone has lessons to retire."""
    checkout, root = request.checkout, request.checkout.root
    present = [path for path in rules_files(request) if _may_hold_rules(BY_NAME, root / path)]
    followed = (path for path in followed_files(request.engine) if not Path(path).is_absolute())
    rules = [Found(BY_NAME, Part(root / path)) for path in dict.fromkeys([*present, *followed])]
    notes = usual_notes(homes, [checkout.repository, *worktrees(checkout)])
    rules += [Found(AUTO_MEMORY, Part(file)) for file in notes if _may_hold_rules(AUTO_MEMORY, file)]
    return rules + _held_here(checkout, formats.usual_transcripts(homes), in_doubt=False)


def _rules_at(request: Request, paths: Iterable[str]) -> list[Found]:
    return [Found(BY_NAME, Part(request.checkout.root / each)) for each in with_includes(request, paths)]


def _may_hold_rules(format_: Format, file: Path) -> bool:
    try:
        return bool(format_.read(Part(file)).items)
    except InvalidInputError:
        return True  # importing it names the cause


def _broken_includes(request: Request, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        for each in broken_includes(request, path, read_source(request.checkout.root / path) or ""):
            yield f"{path}, line {each.include.line + 1}: {each.message}."


def _links_that_leave(checkout: Checkout) -> Iterator[str]:
    for name in sorted(usual_names(checkout.root)):
        if checkout.relative(Path(name)) is None:
            yield f"{name} is a link that leaves this repository. `pmb-lsp import {name}` follows it."


def _in_folder(request: Request, folder: Path) -> list[Found]:
    checkout = request.checkout
    if database := database_in(folder, checkout):
        if not table_names(database):
            raise InvalidInputError(f"cannot import {database}: it is empty, or no SQLite file")
        part = Part(folder, str(database.relative_to(folder)))
        found = [Found(format_, part) for format_, _ in recognise(database)]
    else:
        found = recognise(folder)
    if not found:
        conversations = _held_here(checkout, formats.conversations_in(folder), in_doubt=True)
        inside = (path for path in rules_files(request) if (checkout.root / path).is_relative_to(folder))
        found = (
            list(dict.fromkeys(_rules_at(request, inside) + formats.rules_files_in(folder))) + conversations
        )
    if not found:
        raise NotFoundError(f"{folder} holds nothing of this repository's to import: looked for {_KINDS}")
    return found


def _in_file(checkout: Checkout, file: Path) -> list[Found]:
    if not (found := recognise(file)):
        raise InvalidInputError(f"cannot import {file}: {why_unreadable(file) or f'it is not {_KINDS}'}")
    # Whoever names one conversation means it. A file of many holds other projects' too.
    if any(part.name for _, part in found) and not (found := _held_here(checkout, found, in_doubt=True)):
        raise NotFoundError(f"{file} holds only other projects' conversations")
    return found


def _held_here(checkout: Checkout, found: Iterable[Found], *, in_doubt: bool) -> list[Found]:
    """`in_doubt` decides on a conversation whose folder is unknown or gone, as after a move.

    Among the conversations of several projects, a folder that is gone must also have this one's name.
    """
    found, roots = list(found), worktrees(checkout)
    folders = {Path(part.folder) for _, part in found if isinstance(part.folder, str)}
    outermost = {each for each in folders if folders.isdisjoint(each.parents)}
    is_one_project = sum(not any(map(each.is_relative_to, roots)) for each in outermost) <= 1

    @cache
    def is_here(written: str) -> bool:
        if not written.isprintable() or not Path(written).is_absolute():
            return in_doubt
        folder = Path(written).resolve()
        if around := find_git_project(folder):
            return around.repository == checkout.repository
        may_have_moved = is_one_project or any(root.name in folder.parts for root in roots)
        return any(map(folder.is_relative_to, roots)) or (in_doubt and may_have_moved and not folder.exists())

    def may_be_here(written: str) -> bool:
        try:
            return is_here(written)
        except OSError:  # a folder that this user cannot enter is not this repository
            return False

    return [each for each in found if may_be_here(str(each.part.folder))]

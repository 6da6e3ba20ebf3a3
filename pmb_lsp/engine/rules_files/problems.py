"""What is wrong in a rules file: names that are gone, and lines that contradict or repeat each other."""

import re
from collections.abc import Iterator

from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.rules_files import Problem, ProblemKind
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import BRIEFLY, Request
from pmb_lsp.engine.rules_files.conflicts import conflicts_in
from pmb_lsp.engine.rules_files.finding import broken_includes
from pmb_lsp.exchange.rules_files.finding import governed_folder
from pmb_lsp.exchange.rules_files.front_matter import activation_of
from pmb_lsp.rules.documents import references_in
from pmb_lsp.rules.mentions import Mentions, Missing, symbols_among

_WHILE_TYPING = 0.02  # seconds
_ONLY_AN_EXTENSION = re.compile(r"(?:\*\*/)?\*\.[\w.{},]+")


def problems_in(request: Request, source: Source, patience: float = BRIEFLY) -> list[Problem]:
    """In the order of their lines. Call it outside the lock.

    If the search for symbols takes longer than `patience`, editors are told to ask again when it ends.
    """
    mentions, references = request.tracker.names.current(), [*references_in(source.lines)]
    saved = saved_source(request.checkout, source.path)
    patience = patience if saved and saved.text == source.text else _WHILE_TYPING
    request.tracker.names.search(mentions, symbols_among(references), patience)
    found = [
        *(_missing(source, each) for each in mentions.missing(references, source.path)),
        *_includes(request, source),
        *_globs(mentions, source),
        *conflicts_in(request, source, references),
    ]
    return sorted(found, key=lambda each: each["range"])


def _missing(source: Source, missing: Missing) -> Problem:
    kind, name, line, start, end, near = missing
    message = {
        "file": f"`{name}` does not exist.",
        "task": f"This project has no `{name}`.",
        "symbol": f"`{source.lines[line][start:end]}` is no longer in the code.",
    }[kind]
    return _problem(kind, line, (start, end), message + (f" Did you mean `{near}`?" if near else ""), near)


def _includes(request: Request, source: Source) -> Iterator[Problem]:
    for include, _, message in broken_includes(request, source.path, source.text):
        sentence = f"{message[0].upper()}{message[1:]}."
        yield _problem("include", include.line, (include.start, include.end), sentence)


def _globs(mentions: Mentions, source: Source) -> Iterator[Problem]:
    """A list of extensions is often longer than the project needs, so one match is enough for it."""
    folder = governed_folder(source.path) or ""
    globs = [each for each in activation_of(source.path, source.text).globs if not each.startswith("!")]
    idle = [each for each in globs if not any(map(mentions.matches, _readings(each, folder)))]
    for glob in idle:
        if len(idle) < len(globs) and _ONLY_AN_EXTENSION.fullmatch(glob):
            continue
        written = re.compile(rf"(?<![\w*/.]){re.escape(glob)}(?![\w*/.])")
        places = (
            (at, found.span()) for at, line in enumerate(source.lines) if (found := written.search(line))
        )
        yield _problem("glob", *next(places, (0, (0, len(source.lines[0])))), f"`{glob}` matches no file.")


def _readings(glob: str, folder: str) -> list[str]:
    """Tools differ in whether a glob is from the root, and in whether it may name a folder."""
    glob = glob.removeprefix("./").strip("/")
    return [start + glob + end for start in {"", folder} for end in ("", "/**")]


def _problem(
    kind: ProblemKind, line: int, columns: tuple[int, int], message: str, replacement: str | None = None
) -> Problem:
    return {
        "kind": kind,
        "range": (line, columns[0], line, columns[1]),
        "message": redact(message),
        "related": None,
        "replacement": replacement,
    }

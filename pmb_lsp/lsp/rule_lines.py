"""The lenses, hovers and code actions of a rules file."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from lsprotocol import types

from pmb_lsp.contract.rule_lines import FileOverview, RuleDetail, RulesFilesApi
from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.contract.views import Action
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp import display
from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.folders import OpenFile
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES

_Answer = TypeVar("_Answer")

IMPORT, MORE = "Import and audit this file", "More actions…"
_TEXT_LENGTH = 40


async def ask_about(file: OpenFile, question: Callable[[RulesFilesApi, str], _Answer]) -> _Answer | None:
    """None for any other file. The question gets the text as it is when its turn comes."""
    if not await file.link.call(lambda api: api.rules_files.is_rules_file(path=file.path)):
        return None

    def ask(api: RulesFilesApi) -> _Answer | None:
        return question(api, text) if len(text := file.document.text) <= MAX_SOURCE_BYTES else None

    return await file.link.call_about_rules(lambda api: ask(api.rules_files))


async def overview_of(file: OpenFile) -> FileOverview | None:
    shift = file.last_reading.shift_to(file.document.text)
    return shift.overview_now() if shift else await _read(file)


async def catch_up(file: OpenFile) -> bool:
    """For a pause in the typing. Whether the lenses of a long file must be drawn again."""
    return is_behind(file) and await _read(file) is not None


def is_behind(file: OpenFile) -> bool:
    return file.last_reading.shift_to(file.document.text) is not None


async def _read(file: OpenFile) -> FileOverview | None:
    def read(api: RulesFilesApi, text: str) -> FileOverview:
        overview = api.overview(path=file.path, text=text)
        file.last_reading.keep(text, overview)
        return overview

    return await ask_about(file, read)


async def problems_of(file: OpenFile) -> list[Problem] | None:
    return await ask_about(file, lambda api, text: api.problems(path=file.path, text=text))


async def rules_at(file: OpenFile, line: int, *, with_breaches: bool = False) -> list[RuleDetail] | None:
    def ask(api: RulesFilesApi, text: str, line: int = line) -> list[RuleDetail]:
        return api.rules_at(path=file.path, text=text, line=line, with_breaches=with_breaches)

    if known := file.last_reading.place_of(file.document.text, line):  # so it need not wait for the next one
        return await file.link.call_aside(lambda api: ask(api.rules_files, *known))
    return await ask_about(file, ask)


def labels(overview: FileOverview) -> Iterator[display.Label]:
    """None repeats the words below it, so rules that share a line are told apart by their numbers."""
    if overview["imported"]:
        question = f"{' '.join(overview['loading'])} Audit its rules again, with any new conversations?"
        yield display.Label(
            f"💡 {overview['summary']}", {"confirm": question.strip()}, (0, 0, 1), "pmb.import"
        )
    else:
        yield display.Label(f"💡 {IMPORT} · {overview['summary']}", {}, (0, 0, 1), "pmb.import")
    on_line, seen = Counter(each["span"][0] for each in overview["rules"]), Counter[int]()
    for rule in overview["rules"]:
        line, start, _ = rule["span"]
        seen[line] += 1
        icon = "📌 " if rule["pinned"] else "💡 " if rule["is_counted"] else ""
        number = f"rule {seen[line]}: " if on_line[line] > 1 else ""
        marks = (mark for mark in ("enforced", "shared") if rule.get(mark))
        title = " · ".join([f"{icon}{number}{rule['summary']}", *marks])
        about, command = ({"id": rule["id"]}, "pmb.open") if rule["id"] else ({}, "pmb.import")
        is_quiet = not (rule["is_counted"] or rule["enforced"])
        yield display.Label(title, {**about}, (line, start, start + 1), command, is_quiet)


def commands_on(
    document: Document, rules: list[RuleDetail], *, has_ui: bool
) -> Iterator[list[types.Command]]:
    """For each rule."""
    for rule in rules:
        if (lesson := rule["lesson"]) is None:
            yield []
            continue
        commands = display.commands_for([*map(_asking, rule["actions"])], document.uri, has_ui=has_ui)
        yield [*commands, display.command(MORE, "pmb.open", document, id=lesson["id"])]


def named_commands(document: Document, rules: list[RuleDetail], *, has_ui: bool) -> Iterator[types.Command]:
    """For one list, in which each must say which rule of the line it is for."""
    for rule, commands in zip(rules, commands_on(document, rules, has_ui=has_ui), strict=True):
        for command in commands:
            command.title += f": {headline(rule['words'], _TEXT_LENGTH)}" if len(rules) > 1 else ""
            yield command


def _asking(action: Action) -> Action:
    """A command has no place for `asks` but its argument."""
    argument = action["argument"] | ({"asks": action["asks"]} if "asks" in action else {})
    return Action(label=action["label"], command=action["command"], argument=argument)

"""The files, symbols and commands that a lesson names, and those of them that are gone."""

import re
from collections.abc import Iterator
from typing import cast

from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.rule import Rule
from pmb_lsp.outcomes.shell import Program, simple_command, steps
from pmb_lsp.rules.tasks import Tasks
from pmb_lsp.workspace.files import read_source

_READ = 4_000  # characters of a lesson
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?=[A-Z`])|\n")
_PATH = re.compile(r"(?:\./)?((?:[\w.@-]+/)*[\w.-]+/?)(?:::([\w.]+)|:\d+)?")
_BARE_PATH = re.compile(r"(?<![^\s(])(?:[\w.-]+/)*[\w-][\w.-]*\.[a-z]{1,5}(?=[.,;:)]?(?:\s|$))")
_BARE_COMMAND = re.compile(
    r"(?<=\b[Rr]un )(?:make|just) \w[\w:-]*|\b(?:npm|pnpm|yarn|bun|mise) run \w[\w:-]*"
)
_EXTENSION = re.compile(r"\w\.[a-z]{1,5}$")
_SYMBOL = re.compile(r"(?:\w+(?:\.|::))*(\w+)(\(.*\))?")
_CODE_LIKE = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]")
# Such a sentence may name what should not exist, what does not yet, or what is only like the real thing.
_HYPOTHETICAL = re.compile(
    r"(?i)\b(?:never|not|no|don't|avoid|instead|if|create[sd]?|add|new|generat\w+|writes|written|output|"
    r"example|e\.g|such as|like|named?|foo|bar)\b|n't\b|\b(?:my|your)[_A-Z-]"
)


def missing_globs(tree: Tree, rule: Rule) -> list[str]:
    """Files that git ignores come and go, so a rule about them is still of use."""
    globs = filter(None, (rule.get("never_edit"), rule.get("also_change")))
    return [each for each in globs if not tree.matches(each) and not tree.is_ignored(each.replace("*", "x"))]


def _needed_programs(rule: Rule) -> list[Program]:
    """Those that must be run for the rule to be kept, or to come up. What it forbids need not exist."""
    starts = (cast(dict[str, str], rule).get(key) for key in ("run", "before", "instead"))
    return [*filter(None, map(simple_command, filter(None, starts)))]


def missing_tasks(tasks: Tasks, rule: Rule) -> list[str]:
    return [*filter(None, map(tasks.missing, _needed_programs(rule)))]


def uninstalled_programs(tasks: Tasks, rule: Rule) -> list[str]:
    """`never_run` fires whether or not this machine has what to run instead."""
    return [*filter(None, map(tasks.uninstalled, _needed_programs(rule)))] if "run" in rule else []


def missing_in(tasks: Tasks, text: str) -> Iterator[str]:
    """Files and commands."""
    for sentence in _SENTENCE_END.split(text[:_READ]):
        quoted, prose = _QUOTED.findall(sentence), _QUOTED.sub("`", sentence)
        is_asserted = not _HYPOTHETICAL.search(sentence)
        for name in (*quoted, *_BARE_PATH.findall(prose)):
            if (path := _PATH.fullmatch(name)) and _is_gone(tasks.tree, path[1], path[2], is_asserted):
                yield path[1] if not tasks.tree.has(path[1]) else name
        for line in (*quoted, *_BARE_COMMAND.findall(prose)):
            if " " in line or line.startswith("./"):
                programs = (
                    step.program for step in steps(line) if not step.folder.startswith(("/", "~", ".."))
                )
                yield from filter(None, map(tasks.missing, programs))


def _is_gone(tree: Tree, path: str, symbol: str | None, is_asserted: bool) -> bool:
    """Git has had it, or the sentence takes it for granted in a folder that is there."""
    if ".." in path or not re.search(r"\w\.\w|/", path):
        return False
    if tree.has(path):
        text = read_source(tree.checkout.root / path) if symbol and is_asserted else None
        return bool(text and symbol and symbol.rpartition(".")[2] not in text)
    folder, _, rest = path.partition("/")
    is_granted = is_asserted and rest and _EXTENSION.search(path) and tree.has_folder(folder)
    # A name alone, such as `config.json`, may be any file's that was ever called so.
    is_former = tree.had(path) if rest else tree.had_exactly(path) or (is_asserted and tree.had(path))
    return bool(is_former or is_granted) and not tree.is_ignored(path)


def symbols_in(text: str) -> Iterator[tuple[str, str]]:
    """Each as it is written, and its last word."""
    text = text[:_READ]
    for written in _QUOTED.findall(text):
        if (found := _SYMBOL.fullmatch(written)) and (found[2] or len(found[1]) > 3):
            yield written.partition("(")[0], found[1]
    for word in re.findall(r"(?<![\w./-])\w+(?![\w/-]|\.\w)", _QUOTED.sub("`", text)):
        if _CODE_LIKE.search(word):
            yield word, word

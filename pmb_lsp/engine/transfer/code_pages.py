"""A page for each source file: its symbols, their calls, and its tagged comments. No code is on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.outline import Outline, read_outline
from pmb_lsp.code.syntax.sites import MODULE
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Symbol
from pmb_lsp.domain.redaction import redact
from pmb_lsp.exchange.vault.layout import CODE
from pmb_lsp.exchange.vault.markup import digest, escaped, link, safe_part
from pmb_lsp.exchange.vault.page import render
from pmb_lsp.workspace.checkout import Checkout


def pages_for(paths: Iterable[str]) -> dict[str, str]:
    """Names that differ only in case are one file on most desktops."""
    named = {path: "/".join([CODE, *map(safe_part, path.split("/"))]) for path in paths}
    uses = Counter(name.casefold() for name in named.values())
    return {
        path: f"{name} ({digest(path)[:6]}).md" if uses[name.casefold()] > 1 else f"{name}.md"
        for path, name in named.items()
    }


class CodePages:
    def __init__(self, checkout: Checkout, graph: CallGraph) -> None:
        self._checkout = checkout
        self.paths = pages_for(graph.index.code_paths())
        calls: defaultdict[Target, list[Target]] = defaultdict(list)
        callers: defaultdict[Target, list[Target]] = defaultdict(list)
        for caller, callee in graph.calls():
            calls[caller].append(callee)
            callers[callee].append(caller)
        self._edges = {"calls": calls, "called by": callers}

    def render(self, path: str) -> str:
        file = saved_source(self._checkout, path) or Source(path, "")
        assert file.language is not None
        outline = read_outline(file)
        structure = [line for symbol in outline.symbols for line in self._symbol(path, symbol, outline)]
        modules = sorted({each.module for each in outline.imports} - {""})
        tagged = [f"- {each.tag}, line {each.line + 1}: {_inert(each.text)}" for each in outline.tagged]
        sections = {
            "Structure": structure + self._listed("- *top level*", Target(path, MODULE)),
            "Imports": [f"- {_inert(name)}" for name in modules],
            "Tagged comments": tagged,
        }
        body = "\n\n".join("\n".join([f"## {name}", "", *lines]) for name, lines in sections.items() if lines)
        return render({"page": "code", "path": redact(path), "language": file.language.name}, body)

    def _symbol(self, path: str, symbol: Symbol, outline: Outline) -> list[str]:
        bases, doc = outline.bases.get(symbol.name), outline.docs.get(symbol.name)
        line = f"- **{_inert(symbol.name)}** {symbol.kind}, line {symbol.span.line + 1}"
        line += f", extends {_inert(', '.join(bases))}" if bases else ""
        line += f": {_inert(doc)}" if doc else "" + (f": {_inert(doc)}" if doc else "")
        return self._listed(line, Target(path, symbol.name)) or [line]

    def _listed(self, line: str, target: Target) -> list[str]:
        """The line with its calls under it, or nothing if it has none."""
        calls = [
            f"    - {verb} {', '.join(self._links(edges[target]))}"
            for verb, edges in self._edges.items()
            if target in edges
        ]
        return calls and [line, *calls]

    def _links(self, targets: list[Target]) -> Iterator[str]:
        for path, name in targets:
            label = redact(path if name == MODULE else name)
            yield link(self.paths[path], label) if path in self.paths else _inert(label)


def _inert(text: str) -> str:
    return escaped(" ".join(redact(text).split()))

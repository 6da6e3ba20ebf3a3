"""Resolves Python names with jedi. These are jobs for a `Worker`: jedi is slow, and not thread-safe."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pmb_lsp.code.calls.facts import Reads
from pmb_lsp.code.calls.jedi_setup import members, script_for
from pmb_lsp.code.calls.targets import Callee, Target
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.sites import Site, read_sites
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout

_RETURNS = r"return (.*[( ])?{}\b(?!\()"

_sites = lru_cache(maxsize=16)(read_sites)


def resolve_calls(
    checkout: Checkout, path: str, text: str, sites: Sequence[Site]
) -> tuple[list[list[Callee]], Reads, list[str]]:
    """What each site calls, of what is defined in the checkout; what that rests on; and where jedi failed."""
    source, reads, failures = Source(path, text), Reads(checkout.root), []
    resolved: list[list[Callee]] = []
    with script_for(source, reads) as script:
        names = _Names(checkout, source, script)
        for site in sites:
            try:
                resolved.append(names.callees(site))
            except Exception as error:  # noqa: BLE001 - jedi fails in many ways; the engine logs it
                failures.append(f"{path}:{site.line + 1}: {type(error).__name__}")
                resolved.append([])
    return resolved, reads, failures


def find_definition(checkout: Checkout, path: str, text: str, name: str) -> Target | None:
    """What a dotted name means in a module, through its imports and inheritance."""
    source = Source(path, f"{text}\n{name}")
    with script_for(source, Reads(checkout.root)) as script:
        targets = set(_Names(checkout, source, script).targets(script.goto(follow_imports=True)))
    return targets.pop() if len(targets) == 1 else None


class _Names(NamedTuple):
    checkout: Checkout
    source: Source
    script: Any

    def callees(self, site: Site) -> list[Callee]:
        position = (site.line + 1, site.column)
        values = self.script.infer(*position)
        if site.is_passed:
            return self._callbacks(site, values)
        # `raise Error` constructs a class, but `raise error` calls nothing.
        called = (value for value in values if value.type == "class" or not site.constructs)
        possible = {each for value in called for each in self._called(value)}
        if site.factory and not possible:
            # A return annotation such as Callable hides which function a factory returns.
            factories = self.targets(self.script.infer(site.factory[0] + 1, site.factory[1]))
            possible = {inner for factory in factories if (inner := self._returned_by(factory))}
        # A method of one of several types is a guess, though each may still be affected by the caller.
        short_names = {each.name.rpartition(".")[2] for each in possible}
        is_guess = len(values) > 1 and len(short_names) < len(possible)
        # A decorator's wrapper stands between a caller and the function that it names.
        named = self.script.goto(*position, follow_imports=True) if site.name else []
        # A decorator from outside the checkout, such as lru_cache, hides the function from inference.
        if not possible and not site.constructs:
            possible = set(self.targets(each for each in named if each.type == "function"))
        reached = set(self.targets(each for each in named if each.type in ("function", "class"))) - possible
        callees = [Callee(each, not is_guess) for each in possible]
        callees += [Callee(each, False) for each in reached]
        if site.decorates:
            decorated = Target(self.source.path, site.decorates)
            wrappers = (wrapper for each in possible for wrapper in self._wrappers(each))
            callees += [Callee(decorated, True, wrapper) for wrapper in wrappers]
        return callees

    def targets(self, names: Iterable[Any]) -> Iterator[Target]:
        for name in names:
            if name.module_path and name.line and (path := self.checkout.relative(name.module_path)):
                symbols, at = self._read(path).symbols, (name.line - 1, name.column)
                yield from (Target(path, each.name) for each in symbols if each.span[:2] == at)

    def _called(self, value: Any) -> Iterator[Target]:
        if value.type == "function":
            yield from self.targets([value])
        elif value.type in ("class", "instance") and any(self.targets([value])):
            for method in ("__new__", "__init__") if value.type == "class" else ("__call__",):
                yield from self.targets(members(value, method))

    def _callbacks(self, site: Site, values: list[Any]) -> list[Callee]:
        """A function given as an argument is called by the callee, if that calls the parameter."""
        functions = set(self.targets(value for value in values if value.type == "function"))
        signatures = self.script.get_signatures(site.line + 1, site.column) if functions else []
        callers = {
            caller
            for signature in signatures
            if signature.index is not None
            for callee in self.targets([signature])
            for caller in self._callers_of(signature.params[signature.index].name, callee)
        }
        return [Callee(each, caller is not None, caller) for each in functions for caller in (None, *callers)]

    def _returned_by(self, function: Target) -> Target | None:
        """The one function that it defines and returns."""
        source, text = self._read(function.path), self._text(function)
        inner = (each for each in source.symbols if each.name.rpartition(".")[0] == function.name)
        returned = {each.name for each in inner if re.search(_RETURNS.format(each.short_name), text)}
        return Target(function.path, returned.pop()) if len(returned) == 1 else None

    def _wrappers(self, decorator: Target) -> set[Target]:
        """The functions inside a decorator that call what it was given."""
        given = re.search(r"\(\s*(?:(?:self|cls)\s*,\s*)?(\w+)", self._text(decorator))
        return self._callers_of(given[1], decorator) if given else set()

    def _callers_of(self, parameter: str, function: Target) -> set[Target]:
        sites = _sites(self._read(function.path))
        callers = (site.caller for site in sites if site.chain == (parameter,) and not site.is_passed)
        return {Target(function.path, each) for each in callers if f"{each}.".startswith(f"{function.name}.")}

    def _text(self, function: Target) -> str:
        source = self._read(function.path)
        last = source.named[function.name][-1]
        return source.data[last.start_byte : last.end_byte].decode()

    def _read(self, path: str) -> Source:
        """Empty if the file cannot be read."""
        source = self.source if path == self.source.path else saved_source(self.checkout, path)
        return source or Source(path, "")

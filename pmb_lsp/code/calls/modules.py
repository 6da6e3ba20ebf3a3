"""Which files an import means."""

import json
import logging
import posixpath
import re
from collections import defaultdict
from functools import cache, cached_property

from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.languages import LANGUAGES, language_of
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import read_source

log = logging.getLogger(__name__)

_SCRIPT_SUFFIXES = [each for name in ("typescript", "tsx", "javascript") for each in LANGUAGES[name].suffixes]
# Comments and trailing commas, outside strings.
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*+"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)|,(?=(?:\s|//.*\n)*[}\]])')


class Modules:
    def __init__(self, checkout: Checkout, index: CodeIndex) -> None:
        self._checkout = checkout
        self._index = index
        self._nearest = cache(self._find_nearest)

    def files(self, importer: str, module: str) -> list[str]:
        """Empty for what is outside the checkout, or could be several things."""
        language = language_of(importer)
        family = language.family if language else ""
        resolvers = {"go": self._go, "rust": self._rust, "java": self._java, "lua": self._lua}
        resolver = self._script if family == "ecmascript" else resolvers.get(family)
        return resolver(importer, module) if resolver else []

    @cached_property
    def _packages(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for path in self._index.code_paths():
            if path.endswith((".go", ".java")):
                found[package_of(path)].append(path)
        return found

    def _script(self, importer: str, module: str) -> list[str]:
        beside = posixpath.join(posixpath.dirname(importer), module)
        bases = [beside] if module.startswith(".") else self._aliased(importer, module)
        for base in map(posixpath.normpath, bases):
            # TypeScript imports its own files by the name that they will have once compiled.
            stems = (base, re.sub(r"\.[cm]?jsx?$", "", base), posixpath.normpath(f"{base}/index"))
            if found := self._first(base, *(stem + suffix for stem in stems for suffix in _SCRIPT_SUFFIXES)):
                return found
        return []

    def _aliased(self, importer: str, module: str) -> list[str]:
        folder, text = self._nearest(posixpath.dirname(importer), "tsconfig.json")
        try:
            config = json.loads(_JSON_EXTRAS.sub(lambda match: match[1] or "", text or "{}"))
            options = config.get("compilerOptions", {})
            base = posixpath.join(folder, options.get("baseUrl", "."))
            mapped = [
                posixpath.join(base, target.replace("*", module.removeprefix(alias.partition("*")[0])))
                for alias, targets in options.get("paths", {}).items()
                if module == alias or (alias.endswith("*") and module.startswith(alias[:-1]))
                for target in targets
            ]
        except (ValueError, AttributeError, TypeError) as error:
            log.info("the aliases in %s/tsconfig.json are not used: %s", folder, error)
            return []
        return [*mapped, posixpath.join(base, module)] if "baseUrl" in options else mapped

    def _go(self, importer: str, module: str) -> list[str]:
        folder, text = self._nearest(posixpath.dirname(importer), "go.mod")
        name = re.search(r"(?m)^module\s+(\S+)", text or "")
        if not name or not f"{module}/".startswith(f"{name[1]}/"):
            return []
        package = posixpath.normpath(f"{folder or '.'}/{module.removeprefix(name[1])}/x.go")
        return [path for path in self._packages.get(package_of(package), ()) if not path.endswith("_test.go")]

    def _rust(self, importer: str, module: str) -> list[str]:
        crate, manifest = self._nearest(posixpath.dirname(importer), "Cargo.toml")
        name = re.search(r'(?m)^name\s*=\s*"(.+)"', manifest or "")
        folder = re.sub(r"(^|/)(mod|lib|main)\.rs$|\.rs$", "", importer)
        for part in module.split("::"):
            if part == "crate" or (name and part == name[1].replace("-", "_")):
                folder = posixpath.join(crate, "src")
            elif part != "self":
                folder = posixpath.dirname(folder) if part == "super" else posixpath.join(folder, part)
        inside = (posixpath.join(folder, f"{own}.rs") for own in ("mod", "lib", "main"))
        return self._first(f"{folder}.rs", *inside)

    def _java(self, importer: str, module: str) -> list[str]:
        folder = module.replace(".", "/")
        packages = [key for key in self._packages if f"/{key}".endswith(f"/{folder}.java")]
        return list(self._packages[packages[0]]) if len(packages) == 1 else []

    def _lua(self, importer: str, module: str) -> list[str]:
        stem = module.replace(".", "/")
        names = (f"{stem}.lua", f"{stem}/init.lua")
        found = self._first(*names) or [path for name in names for path in self._index.paths_ending(name)]
        return found if len(found) == 1 else []

    def _first(self, *paths: str) -> list[str]:
        return [path for path in paths if language_of(path) and self._index.digest(path)][:1]

    def _find_nearest(self, folder: str, name: str) -> tuple[str, str | None]:
        path = posixpath.join(folder, name)
        if self._index.file(path):
            return folder, read_source(self._checkout.root / path)
        return self._nearest(posixpath.dirname(folder), name) if folder else ("", None)


def package_of(path: str) -> str:
    """In Go and Java. Java's tests share a package with the code under another source root."""
    return re.sub(r"\bsrc/test/", "src/main/", posixpath.dirname(path)) + posixpath.splitext(path)[1]

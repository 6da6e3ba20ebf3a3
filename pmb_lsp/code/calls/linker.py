"""Resolves calls outside Python, from scopes, imports, declared types and inheritance."""

from collections.abc import Iterable, Sequence

from pmb_lsp.code.calls.facts import Facts
from pmb_lsp.code.calls.modules import package_of
from pmb_lsp.code.calls.targets import Callee, Target, is_test
from pmb_lsp.code.structure import Definition
from pmb_lsp.code.syntax.languages import Language, language_of
from pmb_lsp.code.syntax.outline import Import
from pmb_lsp.code.syntax.sites import MODULE, SELF, Site

# Imports and bases can form a circle.
_MAX_DEPTH = 8


class Linker:
    def __init__(self, facts: Facts) -> None:
        """It learns only from `facts` and remembers nothing, so that they know what each answer rests on."""
        self._facts = facts

    def callees(self, path: str, site: Site) -> list[Callee]:
        scope = "" if site.caller == MODULE else site.caller
        target = self._resolve(Target(path, scope), site.chain, 0) if site.chain else None
        if target and not target.name:  # a module that is itself a function
            target = self._exported(target.path, "default", 0)
        if not target or not (symbol := self._symbol(target)):
            return []
        if symbol.kind in ("function", "method"):
            return [Callee(target, True)]
        language = self._language(path)
        constructs = site.constructs or site.chain == ("super",) or language.name == "cpp"
        if symbol.kind != "class" or not constructs:
            return []
        if language.constructor:
            constructor = self._member(target, language.constructor, 0)
        else:
            constructor = self._own_member(target, target.name.rpartition(".")[2])
        return [Callee(target, False), *([Callee(constructor, True)] if constructor else [])]

    def _resolve(self, scope: Target, chain: Sequence[str], depth: int) -> Target | None:
        family = self._family(scope.path)
        while family == "c" and len(chain) > 1 and self._facts.is_namespace(chain[0]):
            chain = chain[1:]
        head, *members = chain
        if head in SELF or (head == "super" and family != "rust"):
            owner = self._class_around(scope, depth)
            target = next(iter(self._bases(owner, depth)), None) if owner and head == "super" else owner
            if head == "self" and family == "rust" and not owner:
                target = Target(scope.path, "")
        else:
            target = self._look_up(scope, head, depth)
        for name in members:
            target = target and self._member(target, name, depth)
        return target

    def _look_up(self, scope: Target, name: str, depth: int) -> Target | None:
        path, outer = scope
        language = self._language(path)
        while outer:
            inner = self._symbol(Target(path, f"{outer}.{name}"))
            if inner and (inner.kind != "method" or (language.implicit_self and name != outer)):
                return Target(path, f"{outer}.{name}")
            outer = outer.rpartition(".")[0]
        owner = self._class_around(scope, depth) if language.implicit_self else None
        member = owner and self._member(owner, name, depth)
        # A class's name is not its constructor's.
        if member and not f".{member.name}".endswith(f".{name}.{name}"):
            return member
        if name == "super" and self._kind(Target(path, scope.name.partition(".")[0])) == "namespace":
            return Target(path, "")
        return self._at_top_of(path, name, depth)

    def _at_top_of(self, path: str, name: str, depth: int) -> Target | None:
        if depth > _MAX_DEPTH:
            return None
        imports = [each for each in self._facts.structure(path).imports if not each.exported]
        family = self._family(path)
        if named := [each for each in imports if family != "c" and _local_name(each) == name]:
            return self._imported(path, named[0], depth + 1)
        if (symbol := self._symbol(Target(path, name))) and symbol.kind != "method":
            return Target(path, name)
        if family == "rust" and (module := self._facts.module_files(path, name)):
            return Target(module[0], "")
        return self._nearby(path, name) or self._through_a_star(path, imports, name, depth)

    def _imported(self, path: str, imported: Import, depth: int) -> Target | None:
        files = self._facts.module_files(path, imported.module)
        if imported.name is None:
            return Target(files[0], "") if files else None
        family = self._family(path)
        if family == "java" and not files:  # a static import names a class, not a package
            package, _, owner = imported.module.rpartition(".")
            holder = self._imported(path, Import(package, owner), depth) if package else None
            return holder and self._member(holder, imported.name, depth)
        if family == "java":
            holders = (file for file in files if imported.name in self._symbols(file))
            return _only(Target(file, imported.name) for file in holders)
        # In an inline module such as `mod tests`, `super` is this same file.
        if imported.module == "super" and imported.name in self._symbols(path):
            return Target(path, imported.name)
        return self._exported(files[0], imported.name, depth) if files else None

    def _exported(self, path: str, name: str, depth: int) -> Target | None:
        if depth > _MAX_DEPTH:
            return None
        exports = [each for each in self._facts.structure(path).imports if each.exported]
        if self._family(path) == "lua":  # a module is the table that it returns
            return _only(self._own_member(Target(path, each.name or ""), name) for each in exports)
        for each in exports:
            if _local_name(each) == name:
                if each.module:
                    return self._imported(path, each, depth + 1)
                return self._at_top_of(path, each.name or "", depth + 1)
        return self._at_top_of(path, name, depth + 1) or self._through_a_star(path, exports, name, depth)

    def _through_a_star(self, path: str, imports: list[Import], name: str, depth: int) -> Target | None:
        starred = (each._replace(name=name) for each in imports if each.name == "*")
        return _only(self._imported(path, each, depth + 1) for each in starred)

    def _member(self, owner: Target, name: str, depth: int) -> Target | None:
        if not owner.name:
            return self._exported(owner.path, name, depth + 1)
        if depth > _MAX_DEPTH:
            return None
        inherited = (self._member(base, name, depth + 1) for base in self._bases(owner, depth + 1))
        return self._own_member(owner, name) or next(filter(None, inherited), None)

    def _own_member(self, owner: Target, name: str) -> Target | None:
        member, family = Target(owner.path, f"{owner.name}.{name}"), self._family(owner.path)
        if self._symbol(member):
            return member
        # Go, Rust and C++ may define a method in another file than its type.
        is_open = family in ("go", "rust", "c") and self._kind(owner) == "class"
        is_findable = is_open and (family == "go" or self._is_unique_type(owner))
        return self._nearby(owner.path, member.name) if is_findable else None

    def _bases(self, owner: Target, depth: int) -> list[Target]:
        written = self._facts.structure(owner.path).bases.get(owner.name, [])
        bases = (self._resolve(Target(owner.path, ""), base.split("."), depth + 1) for base in written)
        return [base for base in bases if base and base.name and base != owner]

    def _class_around(self, scope: Target, depth: int) -> Target | None:
        name = scope.name
        while name:
            here, outer = Target(scope.path, name), name.rpartition(".")[0]
            if self._kind(here) == "class":
                return here
            if outer and self._kind(here) == "method":
                own = Target(scope.path, outer)
                return own if self._symbol(own) else self._at_top_of(scope.path, outer, depth + 1) or own
            name = outer
        return None

    def _nearby(self, path: str, name: str) -> Target | None:
        """The one definition that needs no import: in the package, or anywhere for C and Rust's methods."""
        family = self._family(path)
        others = [Target(*each) for each in self._facts.defining(name.rpartition(".")[2]) if each[1] == name]
        if family in ("go", "java"):
            return _only(each for each in others if package_of(each.path) == package_of(path))
        # A test's stand-in for a library function is not what the product calls.
        others = [each for each in others if is_test(Target(path, "")) or not is_test(each)]
        if family == "c" or (family == "rust" and "." in name):
            kin = (each for each in others if self._family(each.path) == family)
            return _only(each for each in kin if self._is_linked(each))
        return None

    def _is_linked(self, target: Target) -> bool:
        symbol = self._symbol(target)
        return symbol is not None and (not symbol.file_private or target.path.endswith((".h", ".hpp")))

    def _is_unique_type(self, owner: Target) -> bool:
        family = self._family(owner.path)
        namesakes = [Target(*each) for each in self._facts.defining(owner.name.rpartition(".")[2])]
        types = [each for each in namesakes if self._kind(each) == "class"]
        return sum(self._family(each.path) == family for each in types) == 1

    def _symbol(self, target: Target) -> Definition | None:
        return self._symbols(target.path).get(target.name)

    def _kind(self, target: Target) -> str | None:
        return symbol.kind if (symbol := self._symbol(target)) else None

    def _symbols(self, path: str) -> dict[str, Definition]:
        return self._facts.structure(path).symbols

    def _family(self, path: str) -> str:
        return self._language(path).family

    def _language(self, path: str) -> Language:
        language = language_of(path)
        assert language is not None
        return language


def _local_name(imported: Import) -> str:
    return imported.alias or imported.name or imported.module.rpartition("/")[2]


def _only(targets: Iterable[Target | None]) -> Target | None:
    found = {target for target in targets if target}
    return found.pop() if len(found) == 1 else None

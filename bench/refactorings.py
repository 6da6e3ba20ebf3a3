"""Seeded refactorings of Python files. They use `ast`, so the truth owes nothing to the code under test."""

import ast
import random
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

Files = dict[str, str]
_Definition = ast.FunctionDef | ast.AsyncFunctionDef
# The hardest trap: the function above it is written only as this one is deleted, so is no known twin.
NEW_NEIGHBOUR = "Deleted, neighbour added"
_NEW_NAME = "carry_out_the_task"


@dataclass(frozen=True)
class Function:
    path: str
    name: str


# The files afterwards, and where the function is now: None if it was deleted.
Outcome = tuple[Files, Function | None]
Refactoring = Callable[[Files, Function, random.Random], Outcome]


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, _Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Definition):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from definitions(child, f"{prefix}{child.name}.")


def _cut(files: Files, function: Function) -> tuple[str, str, str]:
    node, lines = (
        dict(definitions(ast.parse(files[function.path])))[function.name],
        files[function.path].splitlines(True),
    )
    first = min(each.lineno for each in [node, *node.decorator_list]) - 1
    return "".join(lines[:first]), "".join(lines[first : node.end_lineno]), "".join(lines[node.end_lineno :])


def _placeholder(text: str) -> str:
    return re.match(r" *", text)[0] + "pass\n"


def shift(files: Files, function: Function, _: random.Random) -> Outcome:
    return files | {
        function.path: "# A new heading\n\ndef newcomer():\n    return 0\n\n" + files[function.path]
    }, function


def reformat(files: Files, function: Function, _: random.Random) -> Outcome:
    """Harsher than a formatter: it also drops every comment."""
    return files | {function.path: ast.unparse(ast.parse(files[function.path]))}, function


def edit(files: Files, function: Function, chance: random.Random) -> Outcome:
    """Adds a statement, and renames one local variable or parameter."""
    before, text, after = _cut(files, function)
    node = ast.parse("if True:\n" + textwrap.indent(text, " ")).body[0].body[0]
    names = sorted(
        {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)} - {"self", "cls", node.name}
    )
    if names:
        text = re.sub(rf"(?<![\w'\"\\]){chance.choice(names)}\b(?!['\"])", "given", text)
    if node.body[0].lineno > node.lineno:
        text += " " * (node.body[0].col_offset - 1) + "metrics.count()\n"
    return files | {function.path: before + text + after}, function


def rename(files: Files, function: Function, _: random.Random) -> Outcome:
    before, text, after = _cut(files, function)
    owner, dot, short = function.name.rpartition(".")
    renamed = re.sub(rf"\b{short}\(", f"{_NEW_NAME}(", text)
    return files | {function.path: before + renamed + after}, replace(function, name=owner + dot + _NEW_NAME)


def _move(files: Files, function: Function, path: str) -> Outcome:
    before, text, after = _cut(files, function)
    files = files | {function.path: before + _placeholder(text) + after}
    *owners, short = function.name.split(".")
    classes = "".join(f"{' ' * depth}class Moved{owner}:\n" for depth, owner in enumerate(owners))
    name = ".".join([*(f"Moved{owner}" for owner in owners), short])
    return files | {path: f"{files[path]}\n\n{classes}{text}"}, Function(path, name)


def move_in_file(files: Files, function: Function, _: random.Random) -> Outcome:
    return _move(files, function, function.path)


def move_to_file(files: Files, function: Function, chance: random.Random) -> Outcome:
    return _move(files, function, chance.choice(sorted(files.keys() - {function.path})))


def rename_file(files: Files, function: Function, _: random.Random) -> Outcome:
    moved = replace(function, path=function.path.replace(".py", "_renamed.py"))
    return {moved.path if path == function.path else path: text for path, text in files.items()}, moved


def delete(files: Files, function: Function, _: random.Random) -> Outcome:
    before, text, after = _cut(files, function)
    return files | {function.path: before + _placeholder(text) + after}, None


def neighbour_of(files: Files, function: Function) -> Function | None:
    names = [name for name, _ in definitions(ast.parse(files[function.path]))]
    name = names[names.index(function.name) - 1]
    return replace(function, name=name) if name != function.name and names.count(name) == 1 else None


def delete_and_rename_a_neighbour(files: Files, function: Function, chance: random.Random) -> Outcome:
    """A trap: just as one function goes, the one above it turns up under a new name."""
    neighbour = neighbour_of(files, function)
    files, _ = delete(files, function, chance)
    return rename(files, neighbour, chance)[0] if neighbour else files, None


def _then(first: Refactoring, second: Refactoring) -> Refactoring:
    def both(files: Files, function: Function, chance: random.Random) -> Outcome:
        files, moved = first(files, function, chance)
        return second(files, moved, chance)

    return both


REFACTORINGS: dict[str, Refactoring] = {
    "Code added above": shift,
    "Reformatted": reformat,
    "Edited": edit,
    "Renamed": rename,
    "Moved in its file": move_in_file,
    "Moved to another file": move_to_file,
    "File renamed": rename_file,
    "Edited and renamed": _then(edit, rename),
    "Edited and moved": _then(edit, move_to_file),
    "Renamed and moved": _then(rename, move_to_file),
    "Deleted": delete,
    "Deleted, neighbour renamed": delete_and_rename_a_neighbour,
    NEW_NEIGHBOUR: delete,
}

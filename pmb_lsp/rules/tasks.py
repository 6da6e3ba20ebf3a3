"""Whether a command can still be run in a checkout. In doubt, it can."""

import json
import os
import posixpath
import re
import shutil
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.tree import Tree
from pmb_lsp.outcomes.shell import HARMLESS, Program
from pmb_lsp.workspace.files import read_source

_TASK = r"(\w[\w:.-]*)"
_PLACEHOLDER = re.compile(r"[A-Z_]+|target|task|script|name|command|recipe|foo|xxx?|.*[:.-]")
_SCRIPT = re.compile(r"\./[\w./-]+|[\w-][\w./-]*\.(?:sh|py|[cm]?js|ts|rb)")
_PLAIN_MAKEFILE = re.compile(r"(?:[\w*-]+/)*(?:[\w*.-]+\.mk|Makefile)")
_MAX_MANIFESTS = 200
_MAX_NESTING = 3
_OWN_PROGRAMS = (".venv/bin", "venv/bin", ".venv/Scripts", "node_modules/.bin", "vendor/bin", "bin")
# An engine that an editor started may lack the PATH of the user's shell.
_USUAL_FOLDERS = (
    *("~/.local/bin", "~/bin", "~/.cargo/bin", "~/go/bin", "~/.bun/bin", "~/.local/share/mise/shims"),
    *("~/.asdf/shims", "/opt/homebrew/bin", "/usr/local/bin", "/usr/local/go/bin"),
)
_DECLARING = (
    "{package.json,pyproject.toml,setup.cfg,tox.ini,requirements*.txt,Gemfile,composer.json,go.mod,*.nix,"
    "*mise.toml,.tool-versions,Dockerfile,.pre-commit-config.yaml}"
)


class _Runner(NamedTuple):
    call: str  # a pattern for the command, with the task as its group
    manifests: str  # a glob
    usual_names: tuple[str, ...]
    may_define: Callable[[str, str], bool]  # given a manifest's text and the task


def _in_makefile(text: str, task: str) -> bool:
    text = text.replace("\\\n", " ")
    is_open = re.search(r"(?m)^\.DEFAULT\b(?!_)|\$\(eval\b", text)
    heads = _expanded(re.findall(r"(?m)^(?!\.PHONY)([^\s#:=][^#:=\n]*)::?(?![:=])", text), text)
    targets = (each.split("%") for head in heads for each in head.split())
    return bool(is_open) or any(re.fullmatch(".*".join(map(re.escape, each[:4])), task) for each in targets)


def _expanded(heads: list[str], makefile: str) -> list[str]:
    """With the value of each variable that is set once. Any other becomes `%`, which stands for anything."""
    values: dict[str, str] = {}
    for name, sign, value in re.findall(r"(?m)^[ \t]*(?:\w+ +)?(\w+) *([:?+!]*)=([^#\n]*)", makefile):
        values[name] = "%" if name in values or {*sign} & {*"+!"} else value.strip()
    heads = [re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], "%"), each) for each in heads]
    for _ in range(_MAX_NESTING):
        heads = [re.sub(r"\$[({][^(){}]*[)}]", "%", each) for each in heads]
    return ["%" if "$" in each else each for each in heads]


def _includes_others(makefile: str, paths: list[str]) -> bool:
    """Whether it may include a file with targets that is none of the project's own makefiles."""
    lines = re.findall(r"(?m)^ *-?s?include\s([^#\n]*)", makefile.replace("\\\n", " "))
    names = (name for line in lines for name in re.sub(r"\$\(wildcard ([^$()]*)\)", r"\1", line).split())
    return any(
        not (name.startswith(".env") or (_PLAIN_MAKEFILE.fullmatch(name) and matching(name, paths)))
        for name in names
    )


def _in_package(text: str, task: str) -> bool:
    """`yarn run` and its kin also run the programs of dependencies."""
    package = json.loads(text)
    lists = (package.get(key) or {} for key in ("dependencies", "devDependencies"))
    return task in (package.get("scripts") or {}) or any(
        task in name.lstrip("@").split("/") for each in lists for name in each
    )


def _in_mise(text: str, task: str) -> bool:
    config = tomllib.loads(text)
    tasks = config.get("tasks", {})
    aliases = str([each.get("alias") for each in tasks.values() if isinstance(each, dict)])
    return task in tasks or repr(task) in aliases or "includes" in config.get("task_config", {})


def _in_justfile(text: str, task: str) -> bool:
    return bool(
        re.search(rf"(?m)^(?:import|mod|set fallback)\b|^(?:@|alias )?{re.escape(task)}(?![\w-])", text)
    )


_RUNNERS = (
    _Runner(rf"make {_TASK}", "{[Mm]akefile,GNUmakefile,*.mk}", ("Makefile", "makefile"), _in_makefile),
    _Runner(
        rf"(?:npm|pnpm|yarn|bun) run(?:-script)? {_TASK}", "package.json", ("package.json",), _in_package
    ),
    # Without `run`, only a name with a colon cannot be one of the program's own commands.
    _Runner(r"(?:pnpm|yarn|bun) (\w[\w-]*:[\w:-]+)", "package.json", ("package.json",), _in_package),
    _Runner(r"npm (test)", "package.json", ("package.json",), _in_package),
    _Runner(rf"mise (?:run|r) {_TASK}", "{*mise*.toml,**/*mise/config.toml}", ("mise.toml",), _in_mise),
    _Runner(rf"just {_TASK}", "{[Jj]ustfile,.justfile}", ("justfile", "Justfile"), _in_justfile),
)


class Tasks:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._texts = cache(self._read)

    def missing(self, program: Program) -> str | None:
        """The task or script that it runs, if the project no longer has that."""
        for runner in _RUNNERS:
            if called := re.match(rf"{runner.call}(?= |$)", " ".join(program.words)):
                is_elsewhere = any(
                    re.match(r"-[Cf]$|--(?:prefix|cwd|\w*file)", word) for word in program.words
                )
                return None if is_elsewhere or self._may_have(runner, called[1]) else called[0]
        script = program.spellings[-1][0] if program.spellings else ""
        if not _SCRIPT.fullmatch(script) or ".." in script or self.tree.has(script):
            return None
        is_ours = self.tree.had(script) or (
            "/" in script.removeprefix("./") and "." in posixpath.basename(script)
        )
        return script.removeprefix("./") if is_ours and not self.tree.is_ignored(script) else None

    def uninstalled(self, program: Program) -> str | None:
        """Its outermost program, if this machine lacks it and no file of the project's would install it."""
        name = program.spellings[0][0]
        if not re.fullmatch(r"[\w+-]+", name) or name in HARMLESS:
            return None
        own = (self.tree.checkout.root / each for each in _OWN_PROGRAMS)
        folders = [*os.get_exec_path(), *own, *(Path(each).expanduser() for each in _USUAL_FOLDERS)]
        if shutil.which(name, path=os.pathsep.join(map(str, folders))):
            return None
        is_declared = any(name in (text or "") for text in self._texts(_DECLARING))
        return None if is_declared or self.tree.has(f"{name}.toml") else name

    def _may_have(self, runner: _Runner, task: str) -> bool:
        tree, texts = self.tree, self._texts(runner.manifests)
        if _PLACEHOLDER.fullmatch(task) or self._is_a_file(runner, task):
            return True
        if not texts:  # it may be generated, or be another project's
            return not any(tree.had(each) and not tree.has(each) for each in runner.usual_names)
        if runner.may_define is _in_makefile and any(_includes_others(t, tree.paths) for t in texts if t):
            return True
        try:
            return any(text is None or runner.may_define(text, task) for text in texts)
        except (ValueError, AttributeError, TypeError, RecursionError):  # a broken manifest may have it
            return True

    def _is_a_file(self, runner: _Runner, task: str) -> bool:
        """make builds a file with no rule of its own, bun runs one, and mise has folders of tasks."""
        if runner.may_define is _in_mise:
            stem = re.escape(task.replace(":", "/"))
            return any(re.search(rf"mise[-/]tasks/{stem}(?:[./]|$)", path) for path in self.tree.paths)
        is_installed = (self.tree.checkout.root / "node_modules/.bin" / task).exists()
        return "." in task or is_installed or (runner.may_define is _in_package and task == "tsc")

    def _read(self, glob: str) -> list[str | None]:
        """None stands for what cannot be read."""
        paths = matching(glob, self.tree.paths)
        texts = [read_source(self.tree.checkout.root / path) for path in paths[:_MAX_MANIFESTS]]
        return texts + [None] * (len(paths) > _MAX_MANIFESTS)

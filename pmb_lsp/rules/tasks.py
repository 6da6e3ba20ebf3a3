"""Whether a command can still be run in a checkout. In doubt, it can."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.near_names import nearest
from pmb_lsp.code.tree import Tree
from pmb_lsp.outcomes.shell import HARMLESS, Program
from pmb_lsp.rules.task_runners import MAKE, MISE, PACKAGE, Call, Defined, Runner, calls_in

_PLACEHOLDER = re.compile(r"[A-Z_]+|target|task|script|name|command|recipe|foo|bar|xxx?|.*[:.-]")
_SCRIPT = re.compile(r"\./[\w./-]+|[\w-][\w./-]*\.(?:sh|py|[cm]?js|ts|rb)")
_MAX_MANIFESTS = 200
_MAX_RECENT = 8  # manifests whose earlier versions are read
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


class MissingTask(NamedTuple):
    command: str  # as in `make lint`
    name: str
    near: str | None


class Tasks:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._defined = cache(lambda runner, path: runner.read(tree.read(path), tree.paths))
        self._once_defined = cache(self._read_recent)

    def missing(self, program: Program) -> str | None:
        """The task or script that it runs, if the project no longer has that."""
        task = next(self.missing_tasks(program), None)
        return task.command if task else self._missing_script(program)

    def missing_tasks(
        self, program: Program, folders: Sequence[str] = ("",), topic: str | None = None
    ) -> Iterator[MissingTask]:
        """`folders` are where it may be run, and `topic` is the text around it, which may name another."""
        for call in calls_in(program.words):
            if _PLACEHOLDER.fullmatch(call.task) or self._is_a_file(call):
                continue
            paths = self._manifests(call, folders, topic)
            defined = [self._defined(call.runner, path) for path in paths[:_MAX_MANIFESTS]]
            if len(paths) <= _MAX_MANIFESTS and self._lacks(call, paths, defined):
                names = {name for each in defined for name in each.names}
                yield MissingTask(call.command, call.task, nearest(call.task, names))

    def uninstalled(self, program: Program) -> str | None:
        """Its outermost program, if this machine lacks it and no file of the project's would install it."""
        name = program.spellings[0][0]
        if not re.fullmatch(r"[\w+-]+", name) or name in HARMLESS:
            return None
        own = (self.tree.checkout.root / each for each in _OWN_PROGRAMS)
        folders = [*os.get_exec_path(), *own, *(Path(each).expanduser() for each in _USUAL_FOLDERS)]
        if shutil.which(name, path=os.pathsep.join(map(str, folders))):
            return None
        is_declared = any(
            name in (self.tree.read(path) or "") for path in self._paths(_DECLARING)[:_MAX_MANIFESTS]
        )
        return None if is_declared or self.tree.has(f"{name}.toml") else name

    def _paths(self, glob: str) -> list[str]:
        return self.tree.present.matching(glob)

    def _missing_script(self, program: Program) -> str | None:
        script = program.spellings[-1][0] if program.spellings else ""
        if not _SCRIPT.fullmatch(script) or ".." in script or self.tree.has(script):
            return None
        is_ours = self.tree.had(script) or (
            "/" in script.removeprefix("./") and "." in posixpath.basename(script)
        )
        return script.removeprefix("./") if is_ours and not self.tree.is_ignored(script) else None

    def _manifests(self, call: Call, folders: Sequence[str], topic: str | None) -> list[str]:
        """The files that may define it: all of its runner's, unless something says which is meant."""
        paths = self._paths(call.runner.manifests)
        own = [path for path in paths if posixpath.dirname(path) in folders]
        if call.folder:
            inside = [path for path in paths if f"/{posixpath.dirname(path)}".endswith(f"/{call.folder}")]
            return inside and [*inside, *(path for path in paths if path.endswith(".mk"))]
        if topic is None or call.is_anywhere or not own:
            return paths
        # The scripts of a monorepo's packages are often given with no word of where to run them.
        if call.runner is not MAKE and not self._was_defined(call, own):
            return paths
        words = {*re.findall(r"[\w-]+", topic.lower())}
        return [p for p in paths if p in own or p.endswith(".mk") or p.lower().split("/")[-2] in words]

    def _lacks(self, call: Call, paths: list[str], defined: list[Defined]) -> bool:
        if not paths:  # it may be generated, or be another project's
            was_removed = any(
                self.tree.had(each) and not self.tree.has(each) for each in call.runner.usual_names
            )
            return was_removed and not call.folder
        runs_programs = not call.command.startswith("npm")
        if any(each.has(call.task) if runs_programs else call.task in each.names for each in defined):
            return False
        if not any(each.is_open for each in defined):
            return True
        # Some of its tasks are made in ways that cannot be read here, so only its past can tell.
        return self._was_defined(call, paths)

    def _was_defined(self, call: Call, paths: list[str]) -> bool:
        return any(call.task in self._once_defined(call.runner, path) for path in paths[:_MAX_RECENT])

    def _read_recent(self, runner: Runner, path: str) -> set[str]:
        texts = self.tree.history.recent_texts(path) if self.tree.read(path) else ()
        return {name for text in texts for name in runner.read(text, self.tree.paths).names}

    def _is_a_file(self, call: Call) -> bool:
        """make builds a file with no rule of its own, bun runs one, and mise has folders of tasks."""
        if call.runner is MISE:
            stem = re.escape(call.task.replace(":", "/"))
            return any(re.search(rf"mise[-/]tasks/{stem}(?:[./]|$)", path) for path in self.tree.paths)
        is_installed = call.runner is PACKAGE and self.tree.has_exactly(f"node_modules/.bin/{call.task}")
        is_named_so = bool(re.search("[./]", call.task)) and not self._was_defined(
            call, self._paths(call.runner.manifests)
        )
        return is_named_so or is_installed or (call.runner is PACKAGE and call.task == "tsc")

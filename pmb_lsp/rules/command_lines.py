"""A command line as rules see it: what it runs and where, and the files that it writes by hand."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePath

from pmb_lsp.domain.shell import Shell
from pmb_lsp.outcomes.folders import join, on_this_system
from pmb_lsp.outcomes.shell import Step, steps, unwrap
from pmb_lsp.rules.arguments import read_arguments
from pmb_lsp.workspace.checkout import Checkout, find_git_project

_IN_PLACE = re.compile(r"-[npElrsuw0]*i(?:\.\w+|~)?|--in-place(?:=.*)?")
_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z0]*[ef]|--expression|--file")
_COMPUTED = re.compile(r"[$<>]\(|`")
_HOME = re.compile(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_THE_ROOT = "$(git rev-parse --show-toplevel)"


@dataclass(frozen=True)
class CommandLine:
    text: str
    cwd: str  # absolute, as is the checkout's root
    root: str
    exit_code: int | None = None  # None if it is unknown, or the line has yet to run
    checkout: Checkout | None = None  # if it runs now, the disk tells of links and nested repositories
    shell: Shell | None = None  # if none is named, the line's own syntax decides
    _written: dict[int, list[str]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def steps(self) -> list[Step]:
        """There are none if it cannot be parsed."""
        return steps(self.text, self.shell, with_nested=True)

    def has_failed(self, step: Step) -> bool:
        """For certain. Behind `| tail`, or among other commands that may fail, its result is unknown."""
        return bool(self.exit_code) and step.owns_failure

    def is_here(self, step: Step) -> bool:
        """It is known to work in this checkout, and not in a scratch repository, say."""
        folder = self._inside(working_folder(step))
        if folder is None or not (self.checkout and self.checkout.is_git):
            return folder is not None
        return find_git_project(self.checkout.root / folder) == self.checkout

    def written_by_hand(self, step: Step) -> list[str]:
        """The checkout's files that get text which is spelled out in the line. A generator writes none."""
        if id(step) not in self._written:  # every rule asks
            self._written[id(step)] = self._find_written(step)
        return self._written[id(step)]

    def _find_written(self, step: Step) -> list[str]:
        if any(words[0].startswith(("docker", "podman")) for words in step.program.spellings):
            return []  # its paths are the container's
        name, *arguments = step.program.words
        operands = [each for each in arguments if each and not each.startswith("-")]
        named = []
        if _spells_out_text(step) and step.filters:
            program, *files = unwrap(step.filters[0]).words or [""]
            named = [each for each in files if program == "tee" and not each.startswith("-")]
        elif _spells_out_text(step):  # unless it only adds a header to what a generator writes
            named = [] if step.stdout_file in self._generated else [step.stdout_file]
        elif name == "tee" and not step.piped_into:
            named = operands
        elif name in ("sed", "gsed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
            scripts = {value for flag, value in pairwise(arguments) if _SCRIPT_FOLLOWS.fullmatch(flag)}
            named = [each for each in operands if each not in scripts] if scripts else operands[1:]
        paths = (self._inside(join(step.folder, each)) for each in named if each not in ("", "NUL"))
        return [path for path in paths if path]

    @cached_property
    def _generated(self) -> set[str]:
        return {step.stdout_file for step in self.steps if not _spells_out_text(step)}

    def _inside(self, written: str) -> str | None:
        """From the root. None if it is outside, or if only the shell knows where it is."""
        cwd, root = (PurePath(each).as_posix() for each in (self.cwd, self.root))
        if written.startswith(_THE_ROOT):
            cwd, written = root, f".{written.removeprefix(_THE_ROOT)}"
        if self.checkout:
            written = _HOME.sub(lambda _: Path.home().as_posix(), written)
        local = on_this_system(written)
        if local is None or local.startswith("~") or "$" in local or _COMPUTED.search(local):
            return None
        path = PurePath(posixpath.normpath(PurePath(cwd, local).as_posix()))
        if self.checkout:
            return self.checkout.relative(Path(path)) if self.checkout.worktree_of(Path(path)) else None
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else None


def working_folder(step: Step) -> str:
    """As the line spells it: where `cd` has led, or an option such as git's `-C`."""
    settings = [*step.program.variables, *read_arguments(step.program.words).own_options]
    pairs = (each.partition("=") for each in settings)
    folders = [value for name, _, value in pairs if name in ("-C", "--git-dir", "GIT_DIR")]
    return join(step.folder, *folders)


def _spells_out_text(step: Step) -> bool:
    arguments = step.program.words[1:]
    if step.name == "cat":
        return not step.piped_into and all(each.startswith("-") for each in arguments)
    return step.name in ("echo", "printf") and not any(each.startswith("$(") for each in arguments)

"""A command line as rules see it: what it runs and where, and the files that it writes by hand."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

from pmb_lsp.outcomes.shell import Step, steps

_IN_PLACE = re.compile(r"-[npElrsuw0]*i(?:\.\w+|~)?|--in-place(?:=.*)?")
_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z0]*[ef]|--expression|--file")


@dataclass(frozen=True)
class CommandLine:
    text: str
    cwd: str  # absolute, as is the checkout's root
    root: str
    exit_code: int | None = None  # None if it is unknown, or the line has yet to run

    @cached_property
    def steps(self) -> list[Step]:
        """There are none if it cannot be parsed."""
        return steps(self.text, with_substitutions=True)

    def has_failed(self, step: Step) -> bool:
        """For certain. Behind `| tail`, or among other commands that may fail, its result is unknown."""
        return bool(self.exit_code) and step.owns_failure

    def is_here(self, step: Step) -> bool:
        """It is known to work in this checkout, and not in a scratch repository, say."""
        words = step.program.words
        folders = [value for flag, value in pairwise(words[:3]) if flag == "-C"]
        return self._inside(posixpath.join(step.folder, *folders)) is not None

    def written_by_hand(self, step: Step) -> list[str]:
        """The checkout's files that get text which is spelled out in the line. A generator writes none."""
        name, *arguments = step.program.words
        operands = [each for each in arguments if each and not each.startswith("-")]
        named = []
        if name in ("echo", "printf") or (name == "cat" and not operands and not step.piped_into):
            tees = (words[1:] for words in step.filters[:1] if words[:1] == ["tee"])
            named = [step.stdout_file, *(each for files in tees for each in files if each[:1] != "-")]
        elif name == "tee" and not step.piped_into:
            named = operands
        elif name in ("sed", "gsed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
            scripts = {value for flag, value in pairwise(arguments) if _SCRIPT_FOLLOWS.fullmatch(flag)}
            named = [each for each in operands if each not in scripts] if scripts else operands[1:]
        paths = (self._inside(posixpath.join(step.folder, each)) for each in named if each)
        return [path for path in paths if path]

    def _inside(self, written: str) -> str | None:
        """From the root. None if it is outside, or if only the shell knows where it is."""
        if written.startswith("~") or "$" in written:
            return None
        cwd, root = (PurePath(each).as_posix() for each in (self.cwd, self.root))
        path = PurePath(posixpath.normpath(PurePath(cwd, written).as_posix()))
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else None

"""Whether a step of a command line ran on the working tree, or on code that stood in for it."""

import posixpath
import re

from pmb_lsp.domain.shell import Shell
from pmb_lsp.outcomes.folders import join
from pmb_lsp.outcomes.shell import Step, steps

_GIT = r"git(?: -[Cc] \S+| --[\w=-]+)*"
_STASHES = re.compile(rf"{_GIT} stash(?:$| push| save| -)|hg shelve(?:$| (?!-l|--list))")
_UNSTASHES = re.compile(rf"{_GIT} stash (?:pop|apply|branch)|hg unshelve")
_CHECKS_OUT = re.compile(
    rf"{_GIT} (?:(?:checkout|switch)(?! -[bBcC] \S+$)|restore(?! --staged)|reset .*--hard|revert|bisect"
    r"|apply .*(?:-R|--reverse))|gh pr checkout|jj (?:new \S|edit|undo)|patch (?:.* )?(?:-R|--reverse)"
)
_SHOWS_A_FILE = re.compile(rf"{_GIT} show \S+:")
_PUTS_BACK = re.compile(rf"{_CHECKS_OUT.pattern}|{_UNSTASHES.pattern}|{_GIT} apply|(?:cp|mv|patch|rsync) ")
_OVERWRITES = re.compile(r"(?:cp|mv) |(?:sed|perl) (?:.* )?-[a-zA-Z]*i")
_CODE_FILE = re.compile(r"[^.].*\.\w+")
_COPIES = re.compile(rf"{_GIT} (?:worktree add|clone) |tar .*-C ")
_RUNS_AN_IMAGE = re.compile(r"(?:docker|podman) run (?!(?:.* )?(?:-v|--volume|--mount)\b)")
_BUILDS_AN_IMAGE = re.compile(r"(?:docker|podman)(?: buildx| compose)? build")


def leaves_work_stashed(command_line: str, was_stashed: bool, shell: Shell | None = None) -> bool:
    """Whether the work is in a stash once the line has run."""
    return _is_stashed(steps(command_line, shell), was_stashed)


def _is_stashed(done: list[Step], was_stashed: bool) -> bool:
    stashes = int(was_stashed)
    for step in done:
        if _STASHES.match(step.text):
            stashes += 1
        elif _UNSTASHES.match(step.text):
            stashes = max(0, stashes - 1)
    return stashes > 0


def is_on_other_code(at: int, line: list[Step], was_stashed: bool) -> bool:
    """The line had stashed the work, had checked out other code for the time being, or was in a copy."""
    before, after = line[:at], line[at + 1 :]
    is_swapped = any(map(_swaps_code, before))
    return (
        _is_stashed(before, was_stashed)
        or (is_swapped and any(_PUTS_BACK.match(step.text) for step in after))
        or any(_undoes(later, earlier) for earlier in before if _overwritten(earlier) for later in after)
        or any(_COPIES.match(step.text) and _is_within(line[at].folder, step) for step in before)
    )


def _swaps_code(step: Step) -> bool:
    return bool(_CHECKS_OUT.match(step.text) or (step.stdout_file and _SHOWS_A_FILE.match(step.text)))


def _overwritten(step: Step) -> str | None:
    """The file that a step replaces, or edits in place."""
    file = "".join(step.program.words[-1:])
    is_code = _OVERWRITES.match(step.text) and _CODE_FILE.fullmatch(posixpath.basename(file))
    return _path(step, file) if is_code else None


def _undoes(later: Step, earlier: Step) -> bool:
    file = _overwritten(earlier)
    if _CHECKS_OUT.match(later.text):
        return any(word == "." or _path(later, word) == file for word in later.program.words)
    return _overwritten(later) == file


def _path(step: Step, word: str) -> str:
    return posixpath.normpath(join(step.folder, word))


def may_be_on_old_code(at: int, line: list[Step]) -> bool:
    """An image holds the code as it was when it was built."""
    runs_an_image = any(_RUNS_AN_IMAGE.match(" ".join(words)) for words in line[at].program.spellings)
    return runs_an_image and not any(_BUILDS_AN_IMAGE.match(step.text) for step in line[:at])


def _is_within(folder: str, copying: Step) -> bool:
    targets = {_path(copying, word) for word in copying.program.words[2:]}
    targets.discard(posixpath.normpath(copying.folder))
    return any(f"{posixpath.normpath(folder)}/".startswith(f"{target}/") for target in targets)

"""From the command's arguments to its exit code."""

import os
import sys
from contextlib import suppress
from getopt import GetoptError, getopt
from importlib import import_module
from pathlib import Path
from threading import Thread

from pmb_lsp.check.diff import read_diff
from pmb_lsp.domain.errors import InvalidInputError, PmbError
from pmb_lsp.domain.text import printable
from pmb_lsp.workspace.projects import git_roots

KEPT, BROKEN, FAILED = 0, 1, 2
FORMAT_NAMES = ("text", "json", "github", "sarif")


def run_without_click(arguments: list[str]) -> None:
    """Ends the process, unless the arguments call for click's help or one of its messages."""
    try:
        pairs, rest = getopt(arguments, "", ["staged", "json", "base=", "format=", "workspace="])
    except GetoptError:
        return
    options = dict(pairs)
    format_ = "json" if "--json" in options else options.get("--format", "text")
    if rest or format_ not in FORMAT_NAMES:
        return
    # YAML and the matchers take as long to load as git takes to answer, so the two overlap.
    sys.setswitchinterval(0.0002)
    Thread(target=import_module, args=["pmb_lsp.check.formats"], daemon=True).start()
    code = run(Path(options.get("--workspace", ".")), "--staged" in options, options.get("--base"), format_)
    os._exit(code)  # Python's own clean-up takes half as long as its start


def run(folder: Path, staged: bool, base: str | None, format_: str) -> int:
    try:
        if staged and base is not None:
            raise InvalidInputError("give --staged or --base, not both")
        root = _root_of(folder)
        diff = read_diff(root, staged=staged, base=base)
        from pmb_lsp.check.findings import check
        from pmb_lsp.check.formats import FORMATS, remarks

        report = check(root, diff)
        for line in remarks(report):
            print(line, file=sys.stderr, flush=True)
        with suppress(BrokenPipeError):  # as after `| head`
            print(FORMATS[format_](report), flush=True)
    except (PmbError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr, flush=True)
        return FAILED
    except Exception:  # noqa: BLE001 - Python would exit with 1, which says that a rule is broken
        sys.excepthook(*sys.exc_info())
        return FAILED
    return FAILED if report.errors else BROKEN if report.findings else KEPT


def _root_of(folder: Path) -> Path:
    if not folder.is_dir():
        raise InvalidInputError(f"the workspace {folder} is not a folder")
    if (roots := git_roots(str(folder.resolve()))) is None:
        raise InvalidInputError(
            f"{folder.resolve()} is not in a git repository, so it has no changes to check"
        )
    return Path(roots[0])

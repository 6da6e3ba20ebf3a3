"""Large repositories of real source files, and the CPU time that an engine spends on them."""

import math
import time
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import psutil

from tests.support.machine import Machine, Project

_PACKAGES = Path(psutil.__file__).parents[1]
_FIRST = "_pytest/pathlib.py"
_QUIET_SHARE = 0.02  # of a core


def real_files(max_bytes: float = math.inf) -> list[str]:
    """The Python files of the installed packages: about 7,000."""
    paths = (file.relative_to(_PACKAGES).as_posix() for file in _PACKAGES.rglob("*.py"))
    paths = (path for path in paths if path == _FIRST or (_PACKAGES / path).stat().st_size <= max_bytes)
    return sorted(paths, key=lambda path: (path != _FIRST, path))


def plant(machine: Machine, files: int, max_bytes: float = math.inf) -> tuple[Project, list[str]]:
    """A committed repository of so many files in their own folders, and their paths.

    A larger one begins with the files of a smaller one. Once the packages are used up they are copied
    again. Each copy ends with a comment of its own, so that no cache by content is flattered.
    """
    project = Project(machine, machine.folder / f"tree{files}")
    originals, paths = real_files(max_bytes), []
    for copy, path in islice(((copy, path) for copy in count() for path in originals), files):
        paths.append(f"copy{copy}/{path}")
        project.write(paths[-1], (_PACKAGES / path).read_bytes() + f"\n# {paths[-1]}\n".encode())
    project.git("init", "-q")
    project.git("add", "--force", ".")
    project.git("-c", "gc.auto=0", "commit", "-qm", "Plant the tree")
    return project, paths


def cpu_seconds(pid: int) -> float:
    """Of a process and all its children, running or ended."""
    process, total = psutil.Process(pid), 0.0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # its parent now counts it
            total += sum(each.cpu_times()[:4])
    return total


def cpu_seconds_once_quiet(pid: int, pause: float = 2) -> float:
    """Waits until the process and its children have hardly worked for a whole pause."""
    before, now = float("-inf"), cpu_seconds(pid)
    while now - before > _QUIET_SHARE * pause:
        time.sleep(pause)
        before, now = now, cpu_seconds(pid)
    return now

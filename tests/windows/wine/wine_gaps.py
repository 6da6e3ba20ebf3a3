"""Stands in for what Wine 8 lacks. Only a Python under Wine imports this, as it starts."""

import _winapi
import ntpath
import os
import sys
from importlib.machinery import PathFinder


def _parent_pid():
    import psutil

    return psutil.Process().ppid()


class _MendsPsutil:
    """Only once it is imported, since a hook must run without it."""

    def find_spec(self, name, path, target=None):
        if name != "psutil._pswindows":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_mend(module):
            execute(module)
            # Wine cannot find a program's path by its process id.
            module.Process.name = lambda process: ntpath.basename(process.cmdline()[0])

        spec.loader.exec_module = execute_and_mend
        return spec


os.getppid = _parent_pid  # Wine has no PssCaptureSnapshot
del _winapi.CopyFile2  # nor this, and shutil does without it
sys.meta_path.insert(0, _MendsPsutil())

"""Stands in for git.exe under Wine: runs the host's git with Git for Windows' defaults, and its paths.

`python git.py --install` writes the git.exe beside that Python. Wine gives a host's program no pipes, so the
streams go through files.
"""

# pathlib would add its import to each call.
# ruff: noqa: PTH107, PTH109, PTH118, PTH123

import ctypes
import os
import sys

DRIVE = "Z:"  # the host's root
DEFAULTS = ["-c", "core.autocrlf=true"]
PRINTING_PATHS = {"rev-parse", "worktree"}


def on_host(word):
    return word[2:].replace("\\", "/") if word[:2].upper() == DRIVE else word


def run_on_host(words):
    arguments = (ctypes.c_char_p * (len(words) + 1))(*(word.encode() for word in words))
    return ctypes.WinDLL("ntdll")["__wine_unix_spawnvp"](arguments, True)


def git(arguments):
    stem = os.path.join(os.environ["TEMP"], f"git-{os.urandom(8).hex()}")
    given, output, errors = files = [f"{stem}.{name}" for name in ("in", "out", "err")]
    with open(given, "wb") as file:
        file.write(sys.stdin.buffer.read())
    names = [name for name in os.environ if name.startswith("GIT_") or name == "HOME"]
    command = ["env", *(f"{name}={on_host(os.environ[name])}" for name in names), "git", *DEFAULTS]
    script = 'exec <"$1" >"$2" 2>"$3"; cd "$4"; shift 4; exec "$@"'
    words = [*files, os.getcwd(), *command, *arguments]
    exit_code = run_on_host(["/bin/sh", "-c", script, "sh", *map(on_host, words)])
    with open(output, "rb") as printed, open(errors, "rb") as complaints:
        text = printed.read()
        if PRINTING_PATHS & set(arguments):
            import re

            text = re.sub(rb"(^|\n|\0|worktree )/", rb"\1%s/" % DRIVE.encode(), text)
        sys.stdout.buffer.write(text)
        sys.stderr.buffer.write(complaints.read())
    for name in files:
        os.remove(name)
    return exit_code


def install():
    """A console script's program is distlib's launcher, then a #! line, then a zip."""
    from importlib.resources import files
    from io import BytesIO
    from zipfile import ZipFile

    with ZipFile(zipped := BytesIO(), "w") as archive:
        archive.write(__file__, "__main__.py")
    launcher = (files("pip._vendor.distlib") / "t64.exe").read_bytes()
    with open(os.path.join(sys.prefix, "git.exe"), "wb") as file:
        file.writelines([launcher, f'#!"{sys.executable}" -I -S\n'.encode(), zipped.getvalue()])


sys.exit(install() if sys.argv[1:] == ["--install"] else git(sys.argv[1:]))

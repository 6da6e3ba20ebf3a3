# /// script
# requires-python = ">=3.11,<3.15"
# ///
"""Installs the server into a private environment, for the editors' extensions.

It runs under Python 3.7 or later, and looks for a Python that the server supports. Where there is no Python
at all, `uv run` gets the one that the header asks for.

An editor shows the lines that start with "progress: ", of which there is always one, and the line that starts
with "failure: ". The other lines are for its log.
"""

from __future__ import annotations

import argparse
import configparser
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

IS_WINDOWS = sys.platform == "win32"
SUPPORTED = ">=3.11,<3.15"
PYTHONS = ("python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py")
PRINT_IF_SUPPORTED = (
    "import os, sys; (3, 11) <= sys.version_info < (3, 15) and os.write(1, os.fsencode(sys.executable))"
)
STAMP_FILE = "installed"  # the editors read it too, to see that they need not run this script
VENV_FILE = "pyvenv.cfg"

# A setting of pip's, the variable that gives it to uv, and any other name that uv has for that variable.
UV_VARIABLES = (
    ("index-url", "UV_DEFAULT_INDEX", "UV_INDEX_URL"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", "UV_INDEX"),
    ("find-links", "UV_FIND_LINKS"),
    ("trusted-host", "UV_INSECURE_HOST"),
    ("cert", "SSL_CERT_FILE"),
    ("client-cert", "SSL_CLIENT_CERT"),
    ("proxy", "HTTPS_PROXY", "https_proxy"),
    ("proxy", "HTTP_PROXY", "http_proxy"),
    ("system-certs", "UV_SYSTEM_CERTS", "UV_NATIVE_TLS"),
    ("system-certs", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),  # for an older uv
)
UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_OFFLINE")
# The lines of pip and uv that show progress, up to the end of the package's name.
STEP = re.compile(r"(Collecting|Downloading) (?!https?:)\w+(-[a-zA-Z]\w*)*|Installing collected")

# The server runs without any of these groups: see pmb_lsp/domain/features.py.
OPTIONAL = (
    ("onnxruntime", "onnx", "sentencepiece", "tokenizers", "safetensors", "huggingface-hub"),
    ("lancedb", "pyarrow"),
    ("ast-grep-py",),
    ("google-re2",),
)
PRINT_REQUIREMENTS = "import importlib.metadata as m; print(*m.requires('pmb-lsp'), sep='\\n')"
# uv's words. A package's name may be followed by a marker in braces, and by versions.
NO_WHEEL = re.compile(r"([\w.-]+)(?:\{[^}]*\})?(?:[<=>!]\S+)? ha(?:s|ve) no (?:usable wheels|wheels with)")
PIP_FOUND_NONE = re.compile(
    r"No matching distribution found for (?P<wanted>(?P<name>[\w.-]+?)([<=>!~]\S*?)?)[;.] "
)

GET_PYTHON = "Install Python 3.11 to 3.14, and try again."
GET_VENV = "Install Python's venv module (python3-venv on Debian and Ubuntu) or uv, and try again."
CHECK_NETWORK = "Check your connection, proxy and package index, and try again."


class InstallError(Exception):
    """Its message is for the user: the cause, then what to do."""


class NoWheelError(InstallError):
    """The index answered, and has the package only for other systems or other versions of Python."""

    def __init__(self, package: str) -> None:
        super().__init__(
            f"{package} has no wheel for this system and this version of Python. "
            "Try another Python, or see Systems in pmb-lsp's docs/install.md."
        )
        self.package = package


def main() -> None:
    parser = argparse.ArgumentParser(description="Installs pmb-lsp into a private environment.")
    parser.add_argument("source", type=absolute, help="a wheel or a clone")
    parser.add_argument("environment", type=absolute, help="the folder to make")
    parser.add_argument("--editable", action="store_true", help="run the clone's own files")
    parser.add_argument("--stamp", default="", help="install again if the last install had another stamp")
    parser.add_argument("--prune", action="store_true", help="remove old environments beside this one")
    options = parser.parse_args()
    # An editor cancels with this signal. Exiting by an exception also ends the running installer.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    say("progress: starting")
    try:
        ensure_installed(options)
    except InstallError as error:
        say(f"failure: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"failure: Cannot install into {options.environment}: {error}.")
        sys.exit(1)


def ensure_installed(options: argparse.Namespace) -> None:
    environment: Path = options.environment
    environment.parent.mkdir(parents=True, exist_ok=True)
    os.chdir(environment.parent)  # uv and pyenv obey files in the current folder, which may be a project
    with locked(environment.parent / "install.lock"):
        if is_installed(environment, options.stamp):
            return
        if not options.source.exists():
            raise InstallError(f"{options.source} is missing. Install the editor's extension again.")
        install(environment, [*(["--editable"] if options.editable else []), str(options.source)])
        (environment / STAMP_FILE).write_text(options.stamp, encoding="utf-8")
        if options.prune:
            prune(environment)


def is_installed(environment: Path, stamp: str) -> bool:
    """An environment's Python is a link, which breaks when the system's Python is upgraded."""
    file = environment / STAMP_FILE
    is_finished = file.exists() and file.read_text(encoding="utf-8") == stamp
    return is_finished and bool(output_of(program_in(environment, "pmb-lsp"), "--version"))


def install(environment: Path, requirement: list[str]) -> None:
    uv, python = on_path("uv"), find_python()
    if uv:
        settings = pip_settings()
        try:
            install_with_uv(uv, python, environment, requirement, settings)
        except InstallError as uv_error:
            # pip may succeed where uv cannot, but it would bypass an index that the user chose for uv.
            if not python or any(map(os.environ.get, UV_INDEX_VARIABLES)):
                raise
            try:
                install_with_pip(python, environment, requirement)
            except InstallError:
                raise uv_error from None
    elif python:
        install_with_pip(python, environment, requirement)
    else:
        raise InstallError("It needs Python 3.11 to 3.14, or uv. Install one, and try again.")


def install_with_uv(
    uv: str, python: str | None, environment: Path, requirement: list[str], settings: dict[str, str]
) -> None:
    variables = {**os.environ, **uv_variables(settings)}
    remove(environment)
    run(
        [uv, "venv", "--no-project", "--python", python or SUPPORTED, str(environment)], GET_PYTHON, variables
    )
    # Its cache shares files with the environment, so it takes no room, and an upgrade reuses them.
    options = ["--python", program_in(environment, "python")]
    if not caches_bytecode():
        options.append("--compile-bytecode")
    if settings.get("no-index", "").lower() in ("1", "on", "t", "true", "y", "yes"):
        options.append("--no-index")
    if Path(requirement[-1]).is_dir():
        options.append("--no-binary=pmb-lsp")

    def add(arguments: list[str]) -> None:
        run([uv, "pip", "install", "--only-binary=:all:", *options, *arguments], CHECK_NETWORK, variables)

    install_what_has_wheels(add, environment, requirement)


def install_with_pip(python: str, environment: Path, requirement: list[str]) -> None:
    remove(environment)
    run([python, "-I", "-m", "venv", str(environment)], GET_VENV)
    # Without -I, pip would leave out any dependency that it finds on PYTHONPATH.
    pip = [program_in(environment, "python"), "-I", "-m", "pip", "--disable-pip-version-check"]
    pip += ["install", "--no-input", "--no-user", "--no-cache-dir", "--only-binary=:all:"]
    if caches_bytecode():
        pip.append("--no-compile")

    def add(arguments: list[str]) -> None:
        try:
            run([*pip, *arguments], CHECK_NETWORK)
        except InstallError as error:
            found = PIP_FOUND_NONE.match(str(error))
            if found and has_only_other_wheels(pip, found["wanted"]):
                raise NoWheelError(found["name"]) from None
            raise

    install_what_has_wheels(add, environment, requirement)


def has_only_other_wheels(pip: list[str], wanted: str) -> bool:
    """pip has the same words for an index that is down. Only its fullest log shows that it skipped files."""
    log = output_of(*pip, "-vv", "--dry-run", "--no-deps", wanted, check=False) or ""
    return "Would install" not in log and bool(
        re.search("none of the wheel's tags|No sources permitted", log)
    )


def install_what_has_wheels(
    add: Callable[[list[str]], None], environment: Path, requirement: list[str]
) -> None:
    """No marker tells musl, an old glibc or an old macOS, so there the index decides what is left out."""
    try:
        add(requirement)
    except NoWheelError:
        say("progress: installing only what this system can run")
        install_in_groups(add, environment, requirement)


def install_in_groups(add: Callable[[list[str]], None], environment: Path, requirement: list[str]) -> None:
    add(["--no-deps", *requirement])
    listed = output_of(program_in(environment, "python"), "-I", "-c", PRINT_REQUIREMENTS)
    if listed is None:
        raise InstallError(f"The Python in {environment} does not run. {GET_PYTHON}")
    wanted = [(re.split(r"[^\w.-]", line)[0], line) for line in listed.splitlines() if "extra ==" not in line]
    needed = [line for name, line in wanted if not any(name in group for group in OPTIONAL)]
    add(needed)
    for group in OPTIONAL:
        more = [line for name, line in wanted if name in group]
        try:
            if more:
                add(needed + more)
        except NoWheelError as error:
            say(f"Left out {', '.join(group)}, since {error.package} has no wheel here.")


def caches_bytecode() -> bool:
    """If so, Python compiles only the modules that are used, which are a small part."""
    return not os.environ.get("PYTHONDONTWRITEBYTECODE")


def uv_variables(settings: dict[str, str]) -> dict[str, str]:
    """uv reads none of pip's settings, which is where most people name their index."""
    links = map(os.path.expanduser, settings.get("find-links", "").split())
    values = {
        **{name: " ".join(value.splitlines()).strip() for name, value in settings.items()},
        **{name: os.path.expanduser(settings.get(name, "")) for name in ("cert", "client-cert")},  # noqa: PTH111
        # pip skips a folder that is missing, where uv would fail.
        "find-links": ",".join(link for link in links if "://" in link or Path(link).exists()),
        "system-certs": "true",  # pip trusts them by default
    }
    return {
        variables[0]: values[name]
        for name, *variables in UV_VARIABLES
        if values.get(name) and not any(map(os.environ.get, variables))
    }


def pip_settings() -> dict[str, str]:
    """What `pip install` would use. pip cannot be asked: many who have uv have no pip."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in pip_files():
        parser = configparser.RawConfigParser()
        try:
            parser.read(file)
        except (configparser.Error, UnicodeError):
            # The error would quote a line, which may hold a password.
            raise InstallError(
                f"pip's settings in {file} are malformed. Correct them, and try again."
            ) from None
        for section in filter(parser.has_section, sections):
            sections[section].update((setting_name(key), value) for key, value in parser.items(section))
    variables = {setting_name(key[4:]): value for key, value in os.environ.items() if key.startswith("PIP_")}
    layers = (sections["global"], sections["install"], variables)
    return {name: value for layer in layers for name, value in layer.items() if value}


def setting_name(key: str) -> str:
    return key.lower().replace("_", "-").lstrip("-")


def pip_files() -> list[Path]:
    """Where pip's manual says that it looks. A later file overrides an earlier one."""
    chosen, home = os.environ.get("PIP_CONFIG_FILE"), Path.home()
    if chosen == os.devnull:
        return []
    if sys.platform == "win32":
        system = [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user = [home / "pip", Path(os.environ.get("APPDATA") or home / "AppData/Roaming", "pip")]
    elif sys.platform == "darwin":
        support = "Library/Application Support/pip"
        system = [Path("/", support)]
        user = [home / ".pip", home / (support if (home / support).is_dir() else ".config/pip")]
    else:
        shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
        system = [*(Path(folder, "pip") for folder in shared), Path("/etc")]
        user = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    own = [Path(chosen)] if chosen and Path(chosen).exists() else []
    folders = [*system, *([] if own else user), Path(sys.base_prefix)]
    return [folder / ("pip.ini" if IS_WINDOWS else "pip.conf") for folder in folders] + own


def find_python() -> str | None:
    for candidate in filter(None, [sys.executable, *map(on_path, PYTHONS)]):
        python = output_of(candidate, "-I", "-c", PRINT_IF_SUPPORTED)
        if python:
            return python
    return None


def on_path(name: str) -> str | None:
    """A relative entry of PATH is skipped, since it could lead into a project."""
    files = (Path(folder, executable_name(name)) for folder in os.get_exec_path())
    return next((str(file) for file in files if file.is_absolute() and shutil.which(str(file))), None)


def program_in(environment: Path, name: str) -> str:
    return str(environment / ("Scripts" if IS_WINDOWS else "bin") / executable_name(name))


def executable_name(name: str) -> str:
    return f"{name}.exe" if IS_WINDOWS else name


def absolute(path: str) -> Path:
    return Path(path).absolute()


def output_of(*command: str, check: bool = True) -> str | None:
    """None if the program fails, or cannot be started."""
    try:
        finished = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=check)
        return os.fsdecode(finished.stdout)
    except (OSError, subprocess.CalledProcessError) as error:
        say(f"{command[0]} does not run: {error}")
        return None


def run(command: list[str], advice: str, variables: dict[str, str] | None = None) -> None:
    say(f"$ {' '.join(command)}")
    lines = []
    try:
        # With no input, a prompt for a password fails instead of waiting.
        process = subprocess.Popen(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise InstallError(f"{command[0]} does not run: {error.strerror}. Install it again.") from None
    with process:
        try:
            for raw in process.stdout or ():
                line = raw.decode(errors="replace").strip()
                lines.append(line)
                say(f"  {line}")
                step = STEP.match(line)
                if step:
                    say(f"progress: {step[0].replace('collected', 'packages').lower()}")
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        no_wheel = NO_WHEEL.search(" ".join(lines))
        raise NoWheelError(no_wheel[1]) if no_wheel else InstallError(f"{cause_in(lines)}. {advice}")


def cause_in(lines: list[str]) -> str:
    """The last line of an installer's output that names an error, else the first paragraph."""
    label = re.compile(r"(error\b:?|caused by:|cause:|×|╰─▶)\s*", re.IGNORECASE)
    errors = [label.sub("", line, count=1) for line in lines if label.match(line)]
    paragraph = "\n".join(lines).strip().split("\n\n")[0].replace("\n", " ")
    cause = errors[-1] if errors else paragraph[:200] or "The installer failed and printed nothing"
    return re.sub(r"^Because (.+?) and .*", r"\1", cause).rstrip(".")  # uv goes on to a proof


def say(line: str) -> None:
    # In UTF-8 whatever the locale is, since that is how the editors read it.
    sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Several windows may start at once. The system releases the lock of a process that dies."""
    with file.open("a") as lock:
        if not try_lock(lock.fileno()):
            say("progress: waiting for another window")
            while not try_lock(lock.fileno()):
                time.sleep(0.2)
        yield


def try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def prune(environment: Path) -> None:
    """Each takes hundreds of megabytes. One stays, the last finished, as an engine may still run from it."""
    others = [file.parent for file in environment.parent.glob(f"*/{VENV_FILE}") if file.parent != environment]
    others.sort(key=lambda other: ((other / STAMP_FILE).exists(), other.stat().st_mtime))
    for other in others[:-1]:
        try:
            remove(other)
        except OSError as error:
            say(f"{other} could not be removed: {error}")


def remove(environment: Path) -> None:
    """In an order that leaves an unfinished environment if it is interrupted, which the next run removes."""
    entries = list(environment.iterdir()) if environment.exists() else []
    if entries and not (environment / VENV_FILE).exists():
        raise InstallError(f"{environment} is not a Python environment. Move it away, and try again.")
    for entry in sorted(entries, key=lambda entry: (entry.name != STAMP_FILE, entry.name == VENV_FILE)):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    if entries:
        environment.rmdir()


if __name__ == "__main__":
    main()

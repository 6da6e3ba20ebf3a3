"""`make bench`: what `pmb-lsp check` costs as a whole process, on a change of 100 files.

The files are this package's own. Each gains a function, and a few of those break a rule.
"""

import compileall
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.hooks import FLOOR, plain_python
from bench.timing import TABLE_HEAD, medians, row
from pmb_lsp.exchange.shared_files import FOLDER, SharedLesson, rendered
from tests.support.machine import REPOSITORY

FILES, ROUNDS = 100, 21
# As the installed program does it.
PROGRAM = "import re, sys; from pmb_lsp.__main__ import main; sys.exit(main())"
LESSONS = [
    SharedLesson("Never use float for money", anchor="src/**/*.py", rule="float($X)"),
    SharedLesson("Never go through a shell", rule="subprocess.run($$$, shell=True)", language="python"),
    SharedLesson("Log, and do not print", anchor="src", rule="print($$$)"),
    SharedLesson("No keys in the code", rule={"never_write": "AKIA[0-9A-Z]{16}"}),
    SharedLesson("Fix the type", anchor="*.py", rule={"never_write": r"#\s*type: ignore"}),
    SharedLesson("Note each change", anchor="src/**", rule={"also_change": "CHANGELOG.md"}),
    SharedLesson("Use uv", rule={"never_run": "pip", "instead": "uv"}),
    SharedLesson("Lint first", rule={"run": "make lint", "before": "git commit"}),
    SharedLesson("The lock is generated", rule={"never_edit": "*.lock"}),
    *(SharedLesson(f"A lesson without a rule, number {n}", when=("adding a feature",)) for n in range(11)),
]
KEEPING = "\n\ndef total_{0}(prices):\n    return sum(prices) + {0}\n"
MENTIONING = "\n\ndef tax_{0}(price: float) -> float:\n    return price * {0}  # do not print it\n"
BREAKING = "\n\ndef price_{0}(text):\n    return float(text) + {0}  # type: ignore\n"


def git(root: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def changed_repository(root: Path, breaking: int, keeping: str = KEEPING) -> Path:
    sources = sorted(each for each in (REPOSITORY / "pmb_lsp").rglob("*.py") if each.name != "__init__.py")
    texts = {f"src/part_{n % 10}/module_{n}.py": each.read_text() for n, each in enumerate(sources[:FILES])}
    lessons = {f"{FOLDER}/{n}.md": rendered(each) for n, each in enumerate(LESSONS)}
    for path, text in (texts | lessons).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    git(root, "init", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Start")
    for number, (path, text) in enumerate(texts.items()):
        (root / path).write_text(text + (BREAKING if number < breaking else keeping).format(number))
    (root / "CHANGELOG.md").write_text("Totals\n")
    git(root, "add", "-A")
    return root


def run(command: list[str], root: Path, expected: int) -> None:
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert finished.returncode == expected, finished.stdout + finished.stderr


def main() -> None:
    compileall.compile_dir(REPOSITORY / "pmb_lsp", quiet=1)  # as an installed package is
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = str(plain_python(folder / "python"))
        check = [python, "-c", PROGRAM, "check"]
        kept, some, every = (changed_repository(folder / str(n), n) for n in (0, 5, FILES))
        mentioning = changed_repository(folder / "mentioning", 0, MENTIONING)
        actions = {
            "No rule broken": partial(run, check, kept, 0),
            "The same, `--staged`": partial(run, [*check, "--staged"], kept, 0),
            "The same, `--base main`": partial(run, [*check, "--base", "main"], kept, 0),
            "None broken, with a pattern's words in every file": partial(run, check, mentioning, 0),
            "Two rules broken in 5 files": partial(run, check, some, 1),
            "Two rules broken in every file": partial(run, check, every, 1),
        }
        bare, *times = medians(ROUNDS, partial(run, [python, "-c", "pass"], folder, 0), *actions.values())
    print(TABLE_HEAD)
    for what, time in zip(actions, times, strict=True):
        row(what, time, FLOOR, bare)


if __name__ == "__main__":
    main()

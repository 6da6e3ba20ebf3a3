"""What a run covered, written so that two runs can be compared."""

import posixpath
import re
import shlex
import zlib
from itertools import pairwise

from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.summaries import PACKAGE_SCRIPT, SCRIPT

PART = "(part)"  # marks a run that covered less than its arguments suggest

# These change how a run looks or how fast it goes, and not what it checks.
_COSMETIC = re.compile(
    r"-[qvxsl]+|-r[fEsxXpPaAwN]+|-B|-ntp|-[nj](?:\d+|auto)|--|--test|--(?:quiet|verbose|silent|no-header"
    r"|no-summary|exitfirst|showlocals|disable-(?:pytest-)?warnings|no-?colors?|colors|pretty|no-?capture|no-fail-fast|failfast|bail"
    r"|keepdb|no-?input|runInBand|ci|run|batch-mode|offline|no-daemon|stacktrace|info|fix|no-cov|no-coverage"
    r"|watch(?:All)?=false|tb|color|durations|maxfail|capture|verbosity|parallel|reporter|console|timeout"
    r"|junit-?xml|output-format|cov-report|test-threads)(?:=.*)?|-(?:[vnj]|count|timeout)=.*|-p=no:.*"
)
_NARROWING = re.compile(
    r"(?:-[kmtg]|-run|-Dtest|--(?:lf|last-failed|sw|deselect|ignore|tests|grep|lib|doc|exact|tag|onlyChanged"
    r"|changed(?:Since)?|findRelatedTests|testNamePattern|testPathPatterns?|test-name-pattern)"
    r"|PYTEST_ADDOPTS)(?:=.*)?|(?:--test|-R)=.*|\(part\)",
    re.DOTALL,
)
_TAKES_A_VALUE = re.compile(
    r"-[kmtgpcCfFweWo]|-(?:run|count|timeout|pl)|--(?:tb|color|durations|maxfail|reporter|junit-?xml|deselect|ignore"
    r"|tests|grep|tag|testNamePattern|testPathPatterns?|test-name-pattern|settings|features|package|prefix"
    r"|filter|config|project|output-format|cov-report)"
)
_TAKES_A_NUMBER = re.compile(r"-[vnj]|--(?:verbosity|parallel|timeout|test-threads)")
_COSMETIC_VARIABLE = re.compile(
    r"(?:CI|TERM|LANG|LC_ALL|COLUMNS|PATH|PYTHON(?!WARNINGS)[A-Z]+|RUST_(?:BACKTRACE|LOG)|\w*COLORS?)="
)
_NAMES_THE_PROJECT = re.compile(r"(?:-C|--(?:prefix|cwd|dir|directory|manifest-path))(?:=(.+))?")
_MAX_LENGTH = 4_000
_NO_GOAL = ("run", "run-script", "clean")


def selection_of(runner: Runner, folder: str, variables: list[str], arguments: list[str]) -> str:
    """Empty for a whole run. Otherwise what it ran, then its options as `-k=value` and goals as `+goal`."""
    targets, options = set(), {word for word in variables if not _COSMETIC_VARIABLE.match(word)}
    for word in _joined(arguments, runner):
        if word.startswith("-"):
            options.update([] if _COSMETIC.fullmatch(word) else [word])
        elif runner.operands == "paths":
            targets.add(posixpath.normpath(posixpath.join(folder, word)))
        elif runner.operands == "names" or re.fullmatch(r"[^=]*\.\w+", word):
            targets.add(posixpath.normpath(word))
        elif word not in _NO_GOAL:
            options.add(f"+{word}")
    if runner.operands != "paths":
        options.update([] if folder == "." else [f"@{folder}"])
    elif runner.name.startswith("go"):  # to Go, a folder is one package, and `...` is all below it
        packages = (each[:-3] if each.endswith("...") else f"{each}/*.go" for each in targets or [folder])
        targets = set(map(posixpath.normpath, packages))
    elif not targets:
        targets.add(folder)
    selection = shlex.join([*([] if "." in targets else sorted(targets)), *sorted(options)])
    if len(selection) > _MAX_LENGTH:  # then only the same run again covers it
        return f"+{zlib.crc32(selection.encode(errors='replace')):x}"
    return selection


def places_of(runner: Runner, arguments: list[str]) -> list[str]:
    """The project or the paths that it was told to check. Empty if it names none for certain."""
    if runner.operands == "paths" or runner.name.startswith("dotnet"):
        words = _joined(arguments, runner)
        # A word after an unfamiliar option may be that option's value.
        return [
            word
            for before, word in pairwise(["", *words])
            if not word.startswith("-") and not _may_take_a_value(before)
        ]
    # To a script, `--prefix` is where to install. Ninja's `-C` is a folder that the project is built in.
    if not (runner.summary in (SCRIPT, PACKAGE_SCRIPT) or runner.command.startswith("cargo")):
        return []
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    options = ((_NAMES_THE_PROJECT.fullmatch(word), value) for word, value in pairwise([*own, ""]))
    return [option[1] or value for option, value in options if option]


def _may_take_a_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word and not _COSMETIC.fullmatch(word)


def covers(wide: str, narrow: str) -> bool:
    """Whether one run surely checked all that another did. An unfamiliar option may add work or drop it."""
    if wide == narrow:
        return True
    (wide_targets, wide_options), (targets, options) = _parts(wide), _parts(narrow)
    if not (wide_options <= options and all(map(_NARROWING.fullmatch, options - wide_options))):
        return False
    within = tuple(target + joint for target in wide_targets for joint in ("/", "::", ".", "["))
    is_within = bool(targets) and all(each.startswith(within) for each in targets - wide_targets)
    return not wide_targets or is_within


def is_filtered(selection: str, runner: Runner) -> bool:
    """Whether it chose tests by name, and so may have matched none."""
    targets, options = _parts(selection)
    return (runner.operands == "names" and bool(targets)) or any(map(_NARROWING.fullmatch, options))


def _parts(selection: str) -> tuple[set[str], set[str]]:
    try:
        words = set(shlex.split(selection))
    except ValueError:  # redaction can take a closing quote with it
        return set(), {selection}
    options = {word for word in words if word == PART or re.match(r"[-+@]|\w+=", word)}
    return words - options, options


def _joined(arguments: list[str], runner: Runner) -> list[str]:
    words: list[str] = []
    for word in arguments:
        option = words[-1] if words and not word.startswith("-") else ""
        if (
            _TAKES_A_VALUE.fullmatch(option)
            or (_TAKES_A_NUMBER.fullmatch(option) and re.fullmatch(r"\d+|auto", word))
            or (runner.name, option) in (("gradle", "-x"), ("cargo test", "--test"), ("ctest", "-R"))
        ):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words

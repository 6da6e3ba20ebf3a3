"""The commands that count as checks. To add one, add a row; the first that fits is used."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from pmb_lsp.domain.evidence import CheckKind
from pmb_lsp.outcomes import summaries as says
from pmb_lsp.outcomes.shell import Program
from pmb_lsp.outcomes.summaries import SHELL_SCRIPT, Summary
from pmb_lsp.workspace.settings import Settings


@dataclass(frozen=True, slots=True)
class Runner:
    kind: CheckKind
    command: str  # a pattern for the start of the command, once wrappers are removed
    summary: Summary = says.NOTHING
    name: str = ""  # for a command with several spellings; otherwise it is named as it was written
    # `paths` and `names` narrow a run, and a folder narrows it as a path does. Each of `goals` adds work.
    operands: Literal["paths", "names", "goals"] = "goals"
    failing: range = range(1, 124)  # exit codes; from 124 up, it timed out, never started or was killed
    not_with: str = ""  # a pattern for arguments with which it checks nothing
    wraps: bool = False  # it runs other tools, whose summaries count too
    # What shows that it is a check: a row for its `command`, the user's `settings`, a `subcommand` called
    # test, test results in its output beside a `hint` in its name, or those results alone.
    known_by: Literal["command", "settings", "subcommand", "hint", "output"] = "command"
    lenient: bool = False  # it may succeed with nothing checked, as when told to if there is nothing to run


_1 = range(1, 2)
_CARGO = r"cargo(?: \+\S+)?"
_SKIPS_TESTS = r"(?=.* (?:-DskipTests|-Dmaven\.test\.skip|(?:-x|--exclude-task) test)(?:=true)?(?: |$))"
_QUIET = r"(?=.* (?:-q|--quiet)(?: |$))"  # it then prints no summary of its own
_MAVEN_TESTS, _GRADLE_TESTS = r"test|verify|integration-test", r"check|test|[a-z]\w{0,40}Test"
_PYTEST = Runner("test", r"py\.?test(?:-3)?", says.PYTEST, "pytest", "paths", _1)
_COVERAGE_GATE = replace(says.PYTEST, confirmed="Required test coverage")

# A script is known by its name: `npm run test:unit`, `make -C api lint`, `./scripts/deploy.sh`.
_SCRIPT_NAMES: dict[CheckKind, str] = {
    "deploy": r"deploy|publish",
    "test": r"tests?|e2e|(?:unit|integration)[-_]?tests?",
    "lint": r"lint|type-?check|check-types|vet",
    "build": r"build|compile",
}
_VARIANT = r"(?:[-_:](?!(?:watch|clean|setup|data|deps|db|env|install|update|ui)\b)[a-z\d]+){0,3}"
_TASK_RUNNER = r"g?make|just|task|rake|poe|(?:mise|pdm|hatch|pixi) run|deno task|(?:turbo|lerna)(?: run)?"
_TASK_RUNNER += r"|nx(?: run| run-many| affected)?|composer(?: run| run-script)?"
# These are read by the counts that they print.
_TEST_PROGRAMS = (
    r"phpunit|pest|paratest|behat|gotestsum|ginkgo|bats|busted|behave|prove|ava|jasmine|tape?|cucumber"
    r"|cucumber-js|elm-test|cypress run|karma start|crystal spec"
    r"|xcodebuild(?=.* test(?:-without-building)?(?: |$))"
)
_HAVE_TEST = (
    r"bun|hatch|deno|swift|playwright|rails|artisan|bazel(?:isk)?(?: --\S+)*|sbt(?: clean)?|lein|stack"
    r"|cabal|dart|flutter|ng|forge|meson|zig build"
)
# These show, move or install things, so neither a folder called test nor an old log makes them a check.
_NO_RUNNERS = re.compile(
    r"\[+|test|cd|pushd|ls|ll|tree|find|fd|du|stat|file|wc|cat|bat|head|tail|less|more|[ef]?grep|rg|ag|sed|awk|jq"
    r"|cut|sort|uniq|tr|tee|diff|cmp|echo|printf|mkdir|rmdir|rm|cp|mv|ln|touch|chmod|tar|zip|unzip|zcat|rsync"
    r"|git|gh|glab|hg|svn|curl|wget|ssh|scp|docker|podman|kubectl|journalctl|tmux|screen|man|which|type|command"
    r"|p?kill|killall|pgrep|watch|open|code|n?vim?|nano|source|\.|export|unset|set|exit|sleep|pip[\d.x]*|conda"
    r"|psql|mysql|mongosh|sqlite3|createdb|dropdb|black|isort|prettier|pmb-lsp|python[\d.]*"
)
_MAKES_NOTHING = r"-[ksB]*[nqtpiv][ksB]*|--(?:just-print|recon|question|touch|ignore-errors|show|summary)"


def _maven(kind: CheckKind, goals: str, summary: Summary, also: str = "") -> Runner:
    return Runner(kind, rf"mvn[wd]?(?=.* (?:{goals})(?: |$)){also}", summary, "maven")


def _gradle(kind: CheckKind, tasks: str, summary: Summary, also: str = "") -> Runner:
    command = rf"gradlew?(?=.*(?<!-x) (?:\S*:)?(?:{tasks})(?: |$)){also}"
    return Runner(kind, command, summary, "gradle", not_with="-m|help")


def _task(kind: CheckKind, names: str) -> Runner:
    command = rf"(?:{_TASK_RUNNER})(?=.*(?<!-[Cf]) (?:--targets?=|[\w@/-]+[:#])?(?:{names})(?: |$))"
    return Runner(kind, command, says.SCRIPT, not_with=_MAKES_NOTHING, wraps=True)


def _package_script(kind: CheckKind, names: str) -> Runner:
    options = r"(?: (?:--prefix|--workspace|--filter|--cwd|--dir|-[CFw]|workspace) \S+| -\S+){0,5}"
    command = rf"(?:npm|pnpm|yarn|bun)(?={options}(?: run| run-script)?(?: -\S+){{0,3}} (?:{names})(?: |$))"
    return Runner(kind, command, says.PACKAGE_SCRIPT, "package script", wraps=True)


# fmt: off
RUNNERS = [
    replace(_PYTEST, command=r"py\.?test(?=.* --cov-fail-under)", summary=_COVERAGE_GATE),
    _PYTEST,
    Runner("test", r"unittest(?: discover)?|nose2|nosetests", says.UNITTEST, "unittest", "names", _1),
    Runner("test", r"(?:manage\.py|django|django-admin(?:\.py)?) test", says.UNITTEST, "django", "names", _1),
    Runner("lint", r"tox(?= -e (?:lint|type|mypy)\w*$)", says.TOX, wraps=True),
    Runner("test", r"tox(?: run| r)?", says.TOX, "tox", wraps=True,
           not_with=r"-[la]v?|list|config|devenv|--notest|--showconfig"),
    Runner("test", r"nox", says.NOX, not_with=r"-l|--install-only", wraps=True),
    Runner("test", r"jest|react-scripts test", says.JEST, "jest", "paths", _1, "--showConfig|--clearCache"),
    Runner("test", r"vitest(?: run)?", says.VITEST, "vitest", "paths", _1, "list|init|bench"),
    Runner("test", r"mocha", says.MOCHA, operands="names"),
    Runner("test", r"(?:node|tsx)(?=.* --test(?: |$))", says.NODE, "node", "paths", _1),
    Runner("test", rf"{_CARGO} (?:test|t)", says.CARGO_TEST, "cargo test", "names"),
    Runner("test", rf"{_CARGO} nextest (?:run|r)", says.NEXTEST, "nextest", "names", range(100, 102)),
    Runner("test", r"go test", says.GO_TEST, "", "paths", _1, r"-c|-list(?:=.*)?|-n"),
    Runner("test", r"ctest", says.CTEST, not_with="-N|--show-only.*"),
    Runner("test", r"rspec", says.RSPEC, "", "names", _1),

    _maven("deploy", "deploy", says.MAVEN),
    _maven("build", "package|verify|install", says.MAVEN, _SKIPS_TESTS),
    replace(_maven("test", _MAVEN_TESTS, says.SCRIPT, _QUIET), wraps=True),
    _maven("test", _MAVEN_TESTS, says.SUREFIRE),
    _maven("build", "package|install|compile|test-compile", says.MAVEN),
    _gradle("build", "build|check", says.GRADLE, _SKIPS_TESTS),
    replace(_gradle("test", _GRADLE_TESTS, says.SCRIPT, _QUIET), wraps=True),
    _gradle("test", _GRADLE_TESTS, says.GRADLE_TEST),
    _gradle("build", r"build|jar|classes|(?:assemble|compile)\w*", says.GRADLE),

    Runner("build", rf"{_CARGO} (?:build|b)", says.RUSTC, "cargo build"),
    Runner("build", rf"{_CARGO} (?:check|c)", says.RUSTC, "cargo check"),
    Runner("build", r"go build", says.GO, "", "paths", not_with="-n"),
    Runner("build", r"(?:vue-)?tsc", says.TSC, not_with=r"-v|-w|--showConfig|--clean"),
    Runner("build", r"(?:vite|next|astro|nuxt|ng|uv|poetry|hatch|dotnet) build|webpack(?! serve)"),
    Runner("build", r"cmake --build|ninja", not_with="-t|-n|clean"),
    Runner("build", r"(?:docker|podman)(?: buildx| compose)? build"),

    Runner("lint", r"ruff check", says.RUFF, "ruff", "paths", _1,
           r"-e|--show-(?:files|settings)|--fix-only|--add-noqa"),
    Runner("lint", r"(?:ruff format|black|prettier|cargo fmt)(?=.* --check(?: |$))", failing=_1),
    Runner("lint", r"mypy", says.MYPY, "", "paths", _1),
    Runner("lint", r"(?:based)?pyright", says.PYRIGHT, "", "paths", _1),
    Runner("lint", r"flake8", Summary(some_failed=says.RUFF.some_failed), "", "paths", _1),
    Runner("lint", r"pylint", failing=range(1, 32)),
    Runner("lint", r"eslint", says.ESLINT, "", "paths", _1, "-v|--print-config|--env-info"),
    Runner("lint", rf"{_CARGO} clippy", says.RUSTC, "clippy"),
    Runner("lint", r"go vet|golangci-lint run", says.GO, "", "paths", _1),
    Runner("lint", r"pre[-_]commit run", says.PRE_COMMIT, failing=_1),
    Runner("lint", r"shellcheck", failing=_1),

    Runner("deploy", r"(?:terraform|tofu)(?: -chdir=\S+)? apply", says.TERRAFORM),
    Runner("deploy", r"kubectl(?=.* (?:apply|rollout status)(?: |$))", not_with="view-last-applied"),
    Runner("deploy", r"helm (?:install|upgrade)|pulumi up|railway up|(?:docker|podman) push"),
    Runner("deploy", r"ansible-playbook", not_with="--check|-C|--syntax-check"),
    Runner("deploy", r"(?:npm|pnpm|yarn|cargo|uv|poetry) publish|twine upload"),
    Runner("deploy", r"(?:fly|flyctl|vercel|netlify|firebase|serverless|sls|cdk|sam|kamal|eb) deploy"),
    Runner("deploy", r"(?:wrangler(?: pages)?|gcloud (?:app|run|functions)|aws cloudformation) deploy"),
    Runner("deploy", r"vercel(?= --prod)|git push heroku"),

    Runner("test", r"run[-_]?tests?\.py|setup\.py test|bin/(?:doc)?test", says.PYTHON_SCRIPT, "", "names", _1,
           wraps=True),
    Runner("test", r"(?:\w+\.)*(?:test_\w+|\w+_tests?)(?:\.py)?|tests?\.py", says.UNITTEST, "", "names", _1,
           known_by="hint"),
    Runner("test", r"dotnet test", says.SHELL_SCRIPT, "", "names", wraps=True),  # a tally for each project
    Runner("test", r"mix test", says.MIX, "", "names", wraps=True),
    Runner("test", rf"(?:{_HAVE_TEST}) test|{_TEST_PROGRAMS}", says.PACKAGE_SCRIPT, "", "names", wraps=True,
           not_with="--ui|--show-report"),
    *(_package_script(kind, f"(?:{names}){_VARIANT}") for kind, names in _SCRIPT_NAMES.items()),
    *(_task(kind, f"(?:{names}){_VARIANT}") for kind, names in _SCRIPT_NAMES.items()),
    Runner("test", r"npm t", says.PACKAGE_SCRIPT, wraps=True),
    _task("test", "check"),
    replace(_task("build", ""), command=r"g?make(?=(?: -[Cfj] [^-]\S*| -\S+| \w+=\S*| all){0,8}$)"),
    *(Runner(kind, rf"(?:run[-_]?)?(?:{names})\.(?:sh|bat|cmd)", says.SHELL_SCRIPT, wraps=True)
      for kind, names in _SCRIPT_NAMES.items()),
    # A PowerShell script succeeds even if its last program has failed.
    *(Runner(kind, rf"(?:run[-_]?)?(?:{names})\.ps1", says.SHELL_SCRIPT, wraps=True, lenient=True)
      for kind, names in _SCRIPT_NAMES.items()),
]
_ABOUT_TESTS = r"(?:\S*[/_.-])?(?:tests?|specs?|e2e|check|verify|ci)(?:[/_.-]\S*)?"
_TEST_GOAL = r"(?:\S*[.:])?(?:run)?tests?(?:/|\(\))?"  # `-M:test`, `tests/`, `devtools::test()`
_UNFAMILIAR = [
    Runner("test", r"\S+ (?:run :?)?test(?::(?!watch)[\w:]+)?|[a-z]+(?:test|spec|unit)s?", says.SHELL_SCRIPT,
           operands="names", wraps=True, known_by="subcommand"),
    Runner("test", _ABOUT_TESTS, replace(says.SHELL_SCRIPT, needs_inner=True), "", "names", wraps=True,
           known_by="hint"),
    Runner("test", rf"(?:node|tsx|ruby|perl|lua)(?=(?: -\S+)* {_ABOUT_TESTS}(?: |$))", says.PYTHON_SCRIPT, "",
           "names", wraps=True, known_by="hint"),
    Runner("test", rf"{_TASK_RUNNER}|(?:npm|pnpm|yarn|bun) run", replace(says.SCRIPT, needs_inner=True),
           not_with=rf"{_MAKES_NOTHING}|\S*(?:watch|clean|log|report|show)\S*", wraps=True, known_by="hint"),
    Runner("test", rf"\S+(?=(?: -\S+)* {_TEST_GOAL}(?: |$))", replace(says.SHELL_SCRIPT, needs_inner=True),
           "", "names", wraps=True, known_by="hint"),
    Runner("test", r"\S+", says.PYTHON_SCRIPT, "", "names", not_with="install", wraps=True,
           known_by="output"),
]
# fmt: on

_RUNS_NOTHING = re.compile(
    r"--(?:version|help|co|collect-?only|fixtures[\w-]*|markers|cache-show|setup-(?:only|plan)|no-run"
    r"|list(?:[A-Z-][\w-]*)?|dry-?run(?:=.*)?|init|exit-zero|watch(?:All)?)|-[hV]|-version"
)
_LENIENT = {"--if-present", "--passWithNoTests", "--no-tests=pass"}


def find_runner(words: list[str]) -> tuple[Runner, list[str]] | None:
    """The runner that a command starts, with its name filled in, and the arguments that follow."""
    # Within an argument, a space must not look like the start of another.
    command = " ".join(re.sub(r"\s", "_", word) for word in words)
    may_run_tests = bool(words) and not _NO_RUNNERS.fullmatch(words[0])
    for runner in [*RUNNERS, *_UNFAMILIAR] if may_run_tests else RUNNERS:
        if match := re.match(rf"(?:{runner.command})(?= |$)", command):
            lenient = runner.lenient or not _LENIENT.isdisjoint(words)
            found = replace(runner, name=runner.name or match[0], lenient=lenient)
            return found, words[match[0].count(" ") + 1 :]
    return None


def checks_nothing(runner: Runner, arguments: list[str]) -> bool:
    not_with = "" if runner.name.startswith("nx") else runner.not_with  # its -t and -p choose what to run
    return any(_RUNS_NOTHING.fullmatch(word) or (word and re.fullmatch(not_with, word)) for word in arguments)


@dataclass(frozen=True, slots=True)
class OwnChecks:
    patterns: tuple[tuple[CheckKind, str], ...] = ()
    reports: tuple[str, ...] = ()  # globs for JUnit files

    def find(self, program: Program) -> tuple[Runner, list[str]] | None:
        """As `find_runner` does. A pattern's words must match the first words of the command."""
        for kind, pattern in self.patterns:
            wanted = _normal(pattern.split())
            for words in (*program.spellings, program.words):
                start = _normal(words[: len(wanted)])
                if len(start) == len(wanted) and all(map(fnmatchcase, start, wanted)):
                    runner = Runner(kind, "", SHELL_SCRIPT, " ".join(start), wraps=True, known_by="settings")
                    return runner, words[len(wanted) :]
        return None


def _normal(words: list[str]) -> list[str]:
    return [re.sub(r"^\./", "", word.replace("\\", "/")) for word in words]


NO_OWN_CHECKS = OwnChecks()


def own_checks(settings: Settings) -> OwnChecks:
    kinds: tuple[CheckKind, ...] = ("test", "build", "lint", "deploy")
    patterns = tuple((kind, each) for kind in kinds for each in getattr(settings, f"checks_{kind}"))
    return OwnChecks(patterns, settings.checks_reports)

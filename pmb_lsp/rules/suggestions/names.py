"""Finds the commands, files and code that a lesson names, with or without backticks, and tells them apart."""

import keyword
import re

from pmb_lsp.outcomes.shell import simple_command

# In prose, each name is one character of a private range, which says which name it is.
MARK, _FIRST_MARK = "[\ue000-\uf8ff]", 0xE000
NAMES = (
    rf"{MARK}(?:(?:,? (?:and|n?or|as well as)|,| ?[/+]) ?"
    rf"(?:an? |the |\w+'s )?(?:bare |plain |raw |\w+ed )?{MARK})*"
)

PACKAGE_MANAGERS = r"npm|npx|pnpm|pnpx|yarn|bun|bunx|pip3?|pipx|pipenv|uvx?|poetry|pdm|conda"
# Only knowing them tells these from other words. Any other library is known by the words around it.
LIBRARIES = r"axios|dotenv|jquery|lodash|pandas|unittest|pickle|urllib3?|requests|express|moment"
# Programs that take a subcommand, and those that take none. Neither sort is an ordinary word.
_WITH_SUBCOMMANDS = (
    rf"{PACKAGE_MANAGERS}|git|gh|glab|jj|deno|ruff|cargo|mise|golangci-lint|mvn|gradlew?|dotnet|podman|nx"
    r"|docker(?:-compose)?|kubectl|helm|terraform|gcloud|aws|alembic|apt(?:-get)?|brew|prisma|drizzle-kit"
    r"|biome|flutter|bazel|composer|rails|turbo|playwright|wrangler"
)
_WITHOUT_SUBCOMMANDS = (
    r"python3?|pytest|tox|nox|mypy|pyright|flake8|pylint|isort|eslint|prettier|tsc|tsx|ts-node|jest|vitest"
    r"|mocha|gofmt|gofumpt|goimports|rustfmt|rubocop|rspec|phpunit|shellcheck|clang-format|cmake|xcodebuild"
    r"|psql|sudo|rm|grep|rg|sed|awk|curl|wget|pkill|killall|chmod|ssh"
)
# These are programs only in backticks, or where something is said to be run.
_ALSO_WORDS = r"make|go|just|task|rake|bundle|mix|swift|dart|hatch|pre-commit|black|node|cat|find|kill|cd"
_PROGRAM = re.compile(rf"{_WITH_SUBCOMMANDS}|{_WITHOUT_SUBCOMMANDS}|{_ALSO_WORDS}|bash|sh|ruby")
_TWO_WORDS = re.compile(
    r"(?!(?:export|new|use|let|const|var|type|unsafe|pub|static|throw|public|select|extends|using|default"
    r"|bare|em) )[a-z][\w/-]+ [a-z][\w:-]*(?: [\w:./-]+)*$"
)
_SCRIPT = re.compile(r"\./[\w./-]*\w|(?:scripts?|(?:[\w.]+/)?\.?bin|tools)/[\w./-]*\w|[\w./-]+\.sh")
_FILE_NAME = (
    r"[\w*.{},-]*\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|[ch]|[ch]pp|swift|dart|lua|sh|sql|s?css|html"
    r"|vue|mdx?|rst|json|ya?ml|toml|xml|proto|graphql|prisma|tf|tfstate|lockb?|sum|mod|txt|ini|cfg|snap|csv"
    r"|bin|db|pbxproj)|\.env[\w.*]*|\.[a-z]+(?:ignore|rc|-version)|(?:Docker|Make|Gem)file|CHANGELOG|README"
    r"|LICENSE|node_modules"
)
_PATH = re.compile(rf"(?:[\w.*{{}},-]+/)+[\w.*{{}},-]*|{_FILE_NAME}")
_NO_SUBCOMMAND = (
    r"(?:an?|after|and|any|are|as|at|because|before|but|by|command|each|every|first|for|from|here|if|in|it"
    r"|instead|must|never|not|on|once|or|over|pass|prior|rather|should|since|so|sure|that|the|then|to|until"
    r"|when|whenever|which|with|without|yourself|\w+where|\w+(?<!statu)s|\w+(?<!app)ly|\w+ing)(?![\w:-])"
)
_ARGUMENT = rf" (?!{_NO_SUBCOMMAND})[a-z](?:[\w:-]*\w)?(?![\w/]|\.\w)"
_FLAGS = r"(?: --?[A-Za-z][\w=-]*| \./\.\.\.| \.(?=[ ,;]))*"
_SUBCOMMANDS = rf"(?:(?: (?:run|exec|mod|compose|pr|pip|migrate|db))?{_ARGUMENT})?"
_UNQUOTED_COMMAND = (
    rf"(?:python3? -m \w+|{_WITH_SUBCOMMANDS}|(?:(?<=[Rr]un )|(?<=[Uu]se ))(?:{_ALSO_WORDS})"
    rf"|(?:make|go)(?= (?:test|vet|fmt|lint|build|check|generate|mod)\b)){_SUBCOMMANDS}{_FLAGS}"
    rf"|(?:{_WITHOUT_SUBCOMMANDS}){_FLAGS}|NPM|Yarn|Bun|Poetry|Jest|Vitest|--[a-z][\w-]+"
)
_UNQUOTED_PATH = rf"(?![A-Z][a-z]+\.js\b)(?:[\w.*-]+/)*(?:{_FILE_NAME})|(?:[\w.*-]+/)+\**|\./[\w./-]*\w"
_UNQUOTED_CODE = (
    r"@ts-[\w-]+|eslint-disable|[A-Za-z_][\w.]*!?\(\)|(?!\w+\.js\b)[A-Za-z]\w+(?:\.\w\w+)+"
    r"|em[- ]dash(?:es)?|emojis?|default exports?|bare except"
    rf"|print(?= statement| call)|any(?= types?\b)|TODO(?= comment)|(?<=[Uu]se )(?:{LIBRARIES})"
)
_NAME = re.compile(
    r"`(?P<quoted>[^`]+)`"
    r"""|(?<!\w)["'“‘](?P<spoken>[^"'“”‘’`]{2,80})["'”’](?!\w)"""
    rf"|(?<![\w./@*{{}},-])(?:{_UNQUOTED_CODE}|{_UNQUOTED_COMMAND}|{_UNQUOTED_PATH})(?![\w/-]|\.\w)"
)
_SLASHED_PROGRAMS = re.compile(rf"(?<![\w/.`-])(?:(?:{_PROGRAM.pattern})/)+(?:{_PROGRAM.pattern})(?![\w/`-])")
_PLACEHOLDER = re.compile(r"<.*|\[.*|\{.*|\.\.\.|…|\*|\$.*|path/to/.*|.*\b(?:BRANCH|NAME|FILE)\b.*")


def marked(text: str) -> tuple[str, list[str]]:
    """The text with a mark in the place of each name, and those names."""
    names: list[str] = []

    def mark(found: re.Match[str]) -> str:
        if (spoken := found["spoken"]) and not (
            _PROGRAM.fullmatch(spoken.split(" ")[0]) or is_path(spoken) or "(" in spoken
        ):
            return "something"
        name = (found["quoted"] or spoken or found[0]).strip()
        names.append(name.lower() if not found["quoted"] and _PROGRAM.fullmatch(name.lower()) else name)
        return chr(_FIRST_MARK + len(names) - 1)

    listed = _SLASHED_PROGRAMS.sub(lambda found: found[0].replace("/", " or "), re.sub(MARK, " ", text))
    return _NAME.sub(mark, re.sub(r"(?<![\w`/])Node\.js\b", "`node`", listed)), names


def names_in(prose: str, names: list[str]) -> list[str]:
    return [names[ord(each) - _FIRST_MARK] for each in re.findall(MARK, prose)]


def is_command(name: str) -> bool:
    """By its looks alone."""
    program, *arguments = name.split() or [""]
    has_flag = any(re.match(r"--?[a-z]", each) for each in arguments)
    is_known = _PROGRAM.fullmatch(program) or _SCRIPT.fullmatch(program)
    has_subcommand = _TWO_WORDS.match(name) and not keyword.iskeyword(program)
    is_a_check = re.fullmatch(r"[a-z-]+(?:lint|fmt|check)", name)
    is_a_package_script = re.fullmatch(r"(?:build|test|lint|dev|db|generate|start|deploy)(?::[\w-]+)+", name)
    return bool(
        is_known or is_a_check or has_subcommand or is_a_package_script or (has_flag and may_be_run(program))
    )


def may_be_run(name: str) -> bool:
    """Where something is said to be run, any program will do."""
    return is_command(name) if is_path(name) else bool(re.match(r"[a-z.][\w./-]*(?: |$)", name))


def is_path(name: str) -> bool:
    return bool(_PATH.fullmatch(name.removeprefix("/")))


def start_of(command: str) -> str | None:
    """Without the placeholders at its end. None unless it is one command, spelled out up to those."""
    words = command.split()
    while words and _PLACEHOLDER.fullmatch(words[-1]):
        words.pop()
    if not words or words[-1] == "--" or "=" in words[0] or any(map(_PLACEHOLDER.fullmatch, words)):
        return None
    return " ".join(words) if simple_command(" ".join(words)) else None


def glob_of(path: str) -> str:
    """A folder stands for all that is in it, and a suffix for all files that have it."""
    path = path.removeprefix("./").removeprefix("/")
    last = path.rpartition("/")[2]
    if re.fullmatch(r"\.(?!env)[a-z.]+", path) and re.fullmatch(_FILE_NAME, f"x{path}"):
        return f"*{path}"
    if last != "node_modules" and (re.search(r"\*|\w\.\w", last) or re.fullmatch(_FILE_NAME, last)):
        # Each part of a project may have a folder for its output.
        is_output = re.match(r"(?:dist|build|out)/", path)
        return f"{path}*" if last in ("CHANGELOG", "README") else f"**/{path}" if is_output else path
    folder = path.rstrip("/")
    return f"{folder}/**" if "/" in folder else f"**/{folder}/**"


def globs_of(paths: list[str], said: str) -> list[str]:
    """Of "`a.ts` and `b.ts` in `gen/`", the folder only says where the others are."""
    *files, last = paths or [""]
    is_a_place = last.endswith("/") and re.search(rf"{MARK}.* (?:in|under) .*{MARK}", said)
    if files and is_a_place and not any("/" in each for each in files):
        return [glob_of(last).removesuffix("**") + each for each in files]
    return [*map(glob_of, paths)]


def one_glob(globs: list[str]) -> str | None:
    distinct = list(dict.fromkeys(globs))
    return f"{{{','.join(distinct)}}}" if len(distinct) > 1 else next(iter(distinct), None)

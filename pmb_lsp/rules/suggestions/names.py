"""Finds the commands, files and code that a lesson names, with or without backticks, and tells them apart."""

import re

from pmb_lsp.outcomes.shell import simple_command

# Programs that take a subcommand, and those that take none. Neither sort is an ordinary word.
_WITH_SUBCOMMANDS = (
    r"git|gh|glab|jj|npm|npx|pnpm|pnpx|yarn|bun|bunx|deno|pip3?|pipx|pipenv|uvx?|poetry|pdm|conda|ruff|cargo|mise"
    r"|golangci-lint|mvn|gradlew?|dotnet|docker(?:-compose)?|podman|kubectl|helm|terraform|gcloud|aws|alembic"
    r"|apt(?:-get)?|brew|prisma|drizzle-kit|biome|flutter|bazel|composer|rails|turbo|nx|playwright|wrangler"
)
_WITHOUT_SUBCOMMANDS = (
    r"python3?|pytest|tox|nox|mypy|pyright|flake8|pylint|isort|eslint|prettier|tsc|tsx|ts-node|jest|vitest|mocha"
    r"|gofmt|gofumpt|goimports|rustfmt|rubocop|rspec|phpunit|shellcheck|clang-format|cmake|xcodebuild|psql|sudo"
    r"|rm|grep|rg|sed|awk|curl|wget|pkill|killall|chmod|ssh"
)
# These are programs only in backticks, or where something is said to be run.
_ALSO_WORDS = (
    r"make|go|just|task|rake|bundle|mix|swift|dart|hatch|pre-commit|black|node|cat|find|kill|cd|bash|sh"
)
_PROGRAM = re.compile(rf"{_WITH_SUBCOMMANDS}|{_WITHOUT_SUBCOMMANDS}|{_ALSO_WORDS}")
_SCRIPT = re.compile(r"\./[\w./-]*\w|(?:scripts?|bin|tools)/[\w./-]*\w|[\w./-]+\.sh")
_FILE_NAME = (
    r"[\w*.{},-]*\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|[ch]|[ch]pp|swift|dart|lua|sh|sql|s?css|html|vue"
    r"|mdx?|rst|json|ya?ml|toml|xml|proto|graphql|prisma|tf|lock|sum|mod|txt|ini|cfg|snap|csv|pbxproj)"
    r"|\.env[\w.*]*|\.[a-z]+(?:ignore|rc)|Dockerfile|Makefile|Gemfile|CHANGELOG|README|LICENSE|node_modules"
)
_PATH = re.compile(rf"(?:[\w.*{{}},-]+/)+[\w.*{{}},-]*|{_FILE_NAME}")
_NO_SUBCOMMAND = (
    r"(?:a|after|an|and|any|are|as|at|because|before|but|by|commands?|directly|each|every|exclusively|first|for"
    r"|from|here|if|in|instead|is|it|locally|manually|must|never|not|on|once|only|or|over|pass(?:es)?|prior|rather"
    r"|should|since|so|sure|that|the|then|to|unless|until|when|whenever|which|with|without|yourself)(?![\w:-])"
)
_ARGUMENT = rf" (?!{_NO_SUBCOMMAND})[a-z](?:[\w:-]*\w)?(?![\w/]|\.\w)"
_FLAGS = r"(?: --?[A-Za-z][\w=-]*| \./\.\.\.| \.(?=[ ,;]))*"
_SUBCOMMANDS = rf"(?:(?: (?:run|exec|mod|compose|pr|pip|migrate|db))?{_ARGUMENT})?"
_NAME = re.compile(
    r"`(?P<quoted>[^`\n]+)`"
    r"""|(?<!\w)["'“‘](?P<spoken>[^"'“”‘’`\n]{2,80})["'”’](?!\w)"""
    r"|(?<![\w./@-])(?:"
    rf"(?:python3? -m \w+|{_WITH_SUBCOMMANDS}|(?:(?<=[Rr]un )|(?<=[Uu]se ))(?:{_ALSO_WORDS})"
    rf"|(?:make|go)(?= (?:test|vet|fmt|lint|build|check|generate|mod)\b)){_SUBCOMMANDS}{_FLAGS}"
    rf"|(?:{_WITHOUT_SUBCOMMANDS}){_FLAGS}|NPM|Yarn|Bun|Poetry|Jest|Vitest"
    rf"|(?![A-Z][a-z]+\.js\b)(?:[\w.*-]+/)*(?:{_FILE_NAME})|(?:[\w.*-]+/)+\**|\./[\w./-]*\w"
    r"|--[a-z][\w-]+|@ts-\w+|eslint-disable|[A-Za-z_][\w.]*!?\(\)|(?!e\.g|i\.e|\w+\.js\b)[A-Za-z]\w+(?:\.\w\w+)+"
    r"|print(?= statements?| calls?)|any(?= types?\b)"
    r")(?![\w/-]|\.\w)"
)
_SLASHED_PROGRAMS = re.compile(rf"(?<![\w/.`-])(?:(?:{_PROGRAM.pattern})/)+(?:{_PROGRAM.pattern})(?![\w/`-])")
_PLACEHOLDER = re.compile(r"<.*|\[.*|\{.*|\.\.\.|…|\*|\$.*|path/to/.*")

# In prose, each name is one character of a private range, which says which name it is.
MARK, _FIRST_MARK = "[\ue000-\uf8ff]", 0xE000


def marked(text: str) -> tuple[str, list[str]]:
    """The text with a mark in the place of each name, and those names."""
    names: list[str] = []

    def mark(found: re.Match[str]) -> str:
        if (spoken := found["spoken"]) and not (is_command(spoken) or is_path(spoken) or "(" in spoken):
            return "something"
        name = (found["quoted"] or spoken or found[0]).strip()
        names.append(name.lower() if not found["quoted"] and _PROGRAM.fullmatch(name.lower()) else name)
        return chr(_FIRST_MARK + len(names) - 1)

    listed = _SLASHED_PROGRAMS.sub(lambda found: found[0].replace("/", " or "), re.sub(MARK, " ", text))
    return _NAME.sub(mark, listed), names


def names_in(prose: str, names: list[str]) -> list[str]:
    return [names[ord(each) - _FIRST_MARK] for each in re.findall(MARK, prose)]


def is_command(name: str) -> bool:
    """By its looks alone. Anything may be one where it is said to be run."""
    program, *arguments = name.split() or [""]
    has_flag = any(re.match(r"--?[a-z]", each) for each in arguments)
    return bool(
        _PROGRAM.fullmatch(program) or _SCRIPT.fullmatch(program) or (has_flag and may_be_run(program))
    )


def may_be_run(name: str) -> bool:
    return (
        is_command(name)
        if " " not in name and is_path(name)
        else bool(re.match(r"[a-z.][\w./-]*(?: |$)", name))
    )


def is_path(name: str) -> bool:
    return bool(_PATH.fullmatch(name.removeprefix("/")))


def start_of(command: str) -> str | None:
    """Without the placeholders at its end. None unless it is one command, spelled out up to those."""
    words = command.split()
    while words and _PLACEHOLDER.fullmatch(words[-1]):
        words.pop()
    is_whole = (
        words and words[-1] != "--" and "=" not in words[0] and not any(map(_PLACEHOLDER.fullmatch, words))
    )
    return " ".join(words) if is_whole and simple_command(" ".join(words)) else None


def glob_of(path: str) -> str:
    """A folder stands for all that is in it."""
    path = re.sub(r"<[^>]*>", "*", path).removeprefix("./").removeprefix("/")
    last = path.rpartition("/")[2]
    if re.fullmatch(r"\.(?!env)[a-z.]+", path) and re.fullmatch(_FILE_NAME, f"x{path}"):
        return f"*{path}"
    is_file = "*" in last or (re.search(r"\w\.\w|^\.env", last) or re.fullmatch(_FILE_NAME, last))
    if is_file and last != "node_modules":
        return path
    folder = path.rstrip("/")
    return f"{folder}/**" if "/" in folder else f"**/{folder}/**"


def one_glob(globs: list[str]) -> str:
    distinct = list(dict.fromkeys(globs))
    return distinct[0] if len(distinct) == 1 else f"{{{','.join(distinct)}}}"

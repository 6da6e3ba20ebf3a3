"""Finds the program under `timeout`, `uv run`, `python -m` and their kin."""

import posixpath
import re
from dataclasses import dataclass, field

# A wrapper's own words, and those of its options that take a value.
_UV = r"--(?:extra|group|only-group|with[\w-]*|python|package|from|env-file|index|project|directory)|-[pw]"
_COMPOSE = r"(?:docker|podman)[- ]compose(?: (?:-[fp]|--(?:file|profile|project-name|env-file))[ =]\S+)*"
_CONTAINER = r"-[euwvp]|--(?:env|env-file|user|workdir|volume|mount|name|network|platform|publish|entrypoint)"
_IN_A_PACKAGE = r"(?: (?:--filter|-F|workspace)[ =]\S+| -r)*"
_TOOLS = r"playwright|jest|vitest|mocha|tsc|eslint|prettier|pytest|python|ruff|mypy"  # not names of scripts
_WRAPPERS = [
    (re.compile(rf"(?:{words})(?= |$)"), re.compile(valued))
    for words, valued in {
        r"pmb-lsp run": r"--workspace",
        r"g?timeout": r"-[ks]|--kill-after|--signal",
        r"env|cross-env|time|nice|nohup|exec|sudo|stdbuf|unbuffer|xvfb-run|chronic|xargs": r"-[nuCIP]",
        r"uv run|uvx|uv tool run": _UV,
        r"(?:poetry|pipenv|pipx|rye|conda|mamba|micromamba) run|bundle exec": r"-[npC]|--name|--prefix",
        rf"(?:{_COMPOSE}|docker|podman) (?:exec|run)": _CONTAINER,
        r"rtk(?: test| err| proxy)?|php": r"-d",
        # Tools that set up an environment, and run what follows a mark.
        r"(?:mise (?:exec|x)|doppler|op|infisical|aws-vault|devbox|dotenvx?) (?:\S+ )*?--|mise (?:exec|x)"
        r"|asdf exec|direnv exec \S+|nix (?:develop|shell) (?:\S+ )*?(?:-c|--command)": "",
        r"coverage run": r"--(?:source|rcfile|include|omit|data-file)",
        rf"npx|bunx|bun x|c8|nyc|(?:npm|pnpm|yarn){_IN_A_PACKAGE} (?:exec|dlx)": r"-p|--package",
        rf"(?:pnpm|yarn|bun|pdm|hatch|pixi){_IN_A_PACKAGE}(?: run)?(?= (?:{_TOOLS})(?: |$))": "",
        r"node(?= (?:--[\w=-]+ )*\S*node_modules/)": "",
        r"py(?:thon|py)?[\d.]*(?!(?: -\S+)* -c?(?: |$))": r"-[WX]",
        r"(?:ba|z|da)?sh(?= [^-])": "",
    }.items()
]
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CHANGES_FOLDER = ("--workspace", "--directory", "-C")
# These go on to the next package after one has failed.
_IN_EACH_PACKAGE = re.compile(
    r"--workspaces|--?ws|--no-bail|--fail-never|-fn|-Dmaven\.test\.failure\.ignore(?:=true)?"
)
_MAX_WRAPPERS = 12


@dataclass(slots=True)
class Program:
    words: list[str]  # its bare name, then its arguments
    spellings: list[list[str]] = field(default_factory=list)  # the command as written, under each wrapper
    written: list[str] = field(default_factory=list)  # with its wrappers, and the variables before them
    variables: list[str] = field(default_factory=list)
    folder: str = ""
    timed: bool = False
    repeated: bool = False  # once for each of several inputs or packages


def unwrap(words: list[str]) -> Program:
    program = Program([], written=words)
    for _ in range(_MAX_WRAPPERS):
        first = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
        program.variables += words[:first]
        if not (words := words[first:]):
            return Program([])
        program.spellings.append(words)
        program.words = [_bare_name(words[0]), *words[1:]]
        text = " ".join(program.words)
        found = next(((own[0], valued) for start, valued in _WRAPPERS if (own := start.match(text))), None)
        if found is None:
            break
        wrapper, valued = found
        words = _after_options(words[len(wrapper.split()) :], valued, program)
        if wrapper.endswith("timeout"):
            program.timed, words = True, words[1:]
        elif wrapper == "xargs":
            program.repeated = True
        elif package := re.search(r" (?:--filter|-F|workspace)[ =](\S+)", wrapper):
            program.variables.append(f"package={package[1]}")  # so that it clears no other package's failure
        elif wrapper.startswith(("docker", "podman")):
            words = words[1:]  # the container's name
        elif wrapper == "pmb-lsp run":  # which reports the same run, and sees only what follows it
            program.variables.clear()
    program.repeated |= any(map(_IN_EACH_PACKAGE.fullmatch, program.words))
    return program


def _after_options(words: list[str], valued: re.Pattern[str], program: Program) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        option, equals, value = words[at].partition("=")
        at += 1
        if valued.fullmatch(option) and not equals:
            value, at = "".join(words[at : at + 1]), at + 1
        if option in _CHANGES_FOLDER:
            program.folder = posixpath.join(program.folder, value)
        elif option in ("--", "-m"):
            break
        elif option in ("--help", "--version"):
            return []
    return words[at:]


def _bare_name(program: str) -> str:
    # A project's own bin/test, and not the system's.
    if script := re.fullmatch(r"(?!/usr/|/bin/)(?:.*/)?(bin/(?:doc)?test)", program):
        return script[1]
    name = re.split(r"[/\\]", program)[-1]
    return re.sub(r"(?:\.(?:exe|cmd|bat)|(?<=\w)@[\w.^~]+|(?<=jest)\.js|(?<=vitest)\.mjs)$", "", name)

"""Gives PowerShell's commands the words of the POSIX commands that do the same."""

import re
from typing import NamedTuple

from pmb_lsp.outcomes.syntax import Command, Pipeline
from pmb_lsp.outcomes.windows.programs import program, with_slashes

WRITES_A_FILE = ">|"  # marks the redirection of a cmdlet that stores its input, and prints none of it


class _Cmdlet(NamedTuple):
    posix: str
    aliases: str = ""
    positional: str = ""  # the parameters that may go without their names, in order
    valued: str = ""  # its others that take a value
    switches: str = ""


_FILES = "literalpath filter include exclude"
_WRITING = f"{_FILES} encoding inputobject width"
_CMDLETS = {
    "set-location": _Cmdlet("cd", "cd chdir sl", "path", "literalpath"),
    "push-location": _Cmdlet("pushd", "pushd", "path", "literalpath stackname"),
    "pop-location": _Cmdlet("popd", "popd", "", "stackname"),
    "get-location": _Cmdlet("pwd", "pwd gl"),
    "write-output": _Cmdlet("echo", "echo write"),
    "write-host": _Cmdlet("echo", "", "", "foregroundcolor backgroundcolor separator", "nonewline"),
    "write-warning": _Cmdlet("echo", "", "message"),
    "write-error": _Cmdlet("false", "", "message"),
    "get-content": _Cmdlet(
        "cat", "cat gc type", "path", f"{_FILES} encoding totalcount tail head first last"
    ),
    "get-childitem": _Cmdlet("ls", "ls dir gci", "path filter", f"{_FILES} depth", "recurse force file name"),
    "select-string": _Cmdlet("grep", "sls", "pattern path", f"{_FILES} context encoding", "notmatch quiet"),
    "select-object": _Cmdlet("cut", "select", "property", "first last skip skiplast index expandproperty"),
    "where-object": _Cmdlet("grep", "where ?"),
    "foreach-object": _Cmdlet("awk", "foreach %"),
    "sort-object": _Cmdlet("sort", "sort"),
    "measure-object": _Cmdlet("wc", "measure"),
    "out-string": _Cmdlet("cat", "", "", "width"),
    "out-host": _Cmdlet("cat", "oh"),
    "out-default": _Cmdlet("cat"),
    "out-null": _Cmdlet("cat"),
    "tee-object": _Cmdlet("tee", "tee", "filepath", f"{_WRITING} path variable", "append"),
    "out-file": _Cmdlet("tee", "", "filepath encoding", f"{_WRITING} path", "append force nonewline"),
    "set-content": _Cmdlet("tee", "", "path value", _WRITING, "force nonewline"),
    "add-content": _Cmdlet("tee", "ac", "path value", _WRITING, "force nonewline"),
    "new-item": _Cmdlet("touch", "ni", "path", "name itemtype value", "force"),
    "remove-item": _Cmdlet("rm", "rm ri del erase rd rmdir", "path", _FILES, "recurse force whatif"),
    "copy-item": _Cmdlet("cp", "cp copy cpi", "path destination", _FILES, "recurse force whatif"),
    "move-item": _Cmdlet("mv", "mv move mi", "path destination", _FILES, "force whatif"),
    "test-path": _Cmdlet("test", "", "path", f"{_FILES} pathtype"),
    "start-sleep": _Cmdlet("sleep", "sleep", "seconds", "milliseconds"),
    "invoke-expression": _Cmdlet("eval", "iex", "command"),
    "invoke-webrequest": _Cmdlet("invoke-webrequest", "iwr"),
    "invoke-restmethod": _Cmdlet("invoke-restmethod", "irm"),
    "stop-process": _Cmdlet("stop-process", "kill spps", "id", "name", "force"),
    "start-process": _Cmdlet(
        "start-process",
        "start saps",
        "filepath argumentlist",
        "workingdirectory windowstyle verb redirectstandardoutput redirectstandarderror",
    ),
}
NAMES = tuple(_CMDLETS)
_BY_ALIAS = {alias: name for name, each in _CMDLETS.items() for alias in (name, *each.aliases.split())}
_PROGRAMS_ELSEWHERE = ("cat", "ls", "tee", "sort", "rm", "rmdir", "cp", "mv", "sleep", "kill")  # than Windows
_EQUIVALENTS = ("cd", "pushd", "popd", "rm", "cp", "mv", "sleep")  # a rule about one is about its cmdlet too
_COMMON_PARAMETERS = "erroraction ea warningaction wa errorvariable outvariable"
_FLAGS = {"recurse": "-r", "force": "-f", "notmatch": "-v", "quiet": "-o", "whatif": "--dry-run"}
_PARAMETER = re.compile(r"-([A-Za-z]\w*)(?::(.*))?", re.DOTALL)

Bound = dict[str, list[str]]  # by the parameter's full name. What fits none is under ""


def translated(arguments: list[list[str]], *, is_piped: bool) -> Command:
    written = [",".join(each) for each in arguments]
    alias = re.sub(r"^microsoft\.powershell\.\w+\\", "", written[0].lower())
    if alias in ("cd..", "cd\\"):
        return translated([["cd"], [alias[2:]]], is_piped=is_piped)
    if not (name := _BY_ALIAS.get(alias)):
        is_a_cmdlet = re.fullmatch(r"[A-Z][a-z]\w*-[A-Z]\w+", written[0])
        return program([_PARAMETER.sub(_in_lower_case, each) for each in written] if is_a_cmdlet else written)
    bound = _bind(_CMDLETS[name], arguments[1:])
    in_full = [name]
    for parameter, values in bound.items():
        is_named = parameter and parameter not in _CMDLETS[name].positional.split()
        in_full += [f"-{parameter}"] * bool(is_named) + [*map(with_slashes, values)]
    command = Command(_posix_words(name, bound, is_piped), spellings=[in_full, [alias, *written[1:]]])
    command.is_stand_in = _CMDLETS[name].posix not in _EQUIVALENTS
    # Once `Select-Object -First` has its lines it stops the program, and reports a success.
    stops_early = name == "select-object" and bool(bound.keys() & {"first", "index"})
    command.is_builtin = not (stops_early or alias in _PROGRAMS_ELSEWHERE or name == "invoke-expression")
    if name == "out-null":
        command.redirections.append((WRITES_A_FILE, "/dev/null"))
    elif name in ("out-file", "set-content", "add-content") and is_piped:
        command.redirections.append((WRITES_A_FILE, "".join(command.words[1:2])))
    elif name == "start-process" and "filepath" in bound:
        started = [*bound["filepath"], *_split(" ".join(bound.get("argumentlist", [])))]
        command.substitutions.append([Pipeline([program(started)])])
    return command


def _in_lower_case(parameter: re.Match[str]) -> str:
    return parameter[0].lower() if parameter.start() == 0 else parameter[0]


def _split(arguments: str) -> list[str]:
    return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', arguments)]


def _bind(cmdlet: _Cmdlet, arguments: list[list[str]]) -> Bound:
    """A parameter's name may be in any case, and cut short."""
    valued = f"{cmdlet.positional} {cmdlet.valued} {_COMMON_PARAMETERS}".split()
    known, rest = [*cmdlet.switches.split(), *valued], iter(arguments)
    bound, unnamed = Bound(), []
    for argument in rest:
        if not (parameter := _PARAMETER.fullmatch(argument[0])):
            unnamed.append(argument)
            continue
        given, attached = parameter[1].lower(), parameter[2]
        name = given if given in known else next((each for each in known if each.startswith(given)), given)
        if name in valued:
            bound[name] = [attached, *argument[1:]] if attached else next(rest, [])
        elif (attached or "").lower() != "$false":
            bound[name] = []
    if "literalpath" in bound or ("path" in bound and "filepath" in valued):
        files = bound.pop("literalpath", None) or bound.pop("path", [])
        bound["filepath" if "filepath" in valued else "path"] = files
    free = [each for each in cmdlet.positional.split() if each not in bound]
    for argument in unnamed:
        bound.setdefault(free.pop(0) if free else "", []).extend(argument)
    return bound


def _posix_words(name: str, bound: Bound, is_piped: bool) -> list[str]:
    def values(*parameters: str) -> list[str]:
        return [value for each in parameters for value in bound.get(each, [])]

    posix = _CMDLETS[name].posix
    files = [each.replace("\\", "/") for each in values("path", "filepath", "destination")]
    flags = [flag for parameter, flag in _FLAGS.items() if parameter in bound]
    match name:
        case "write-output" | "write-host" | "write-warning" | "invoke-expression":
            text = values("", "message", "command")
            return ["cat"] if is_piped and not text and posix == "echo" else [posix, *text]
        case "get-content" | "select-object":
            return [*_choosing_lines(bound, "cat" if name == "get-content" else "cut"), *files]
        case "select-string":
            return ["grep", *flags, "|".join(values("pattern")), *files]
        case "where-object":
            test = " ".join([*values(""), *(f"-{each}" for each in bound)])
            return ["grep", *["-v"] * bool(re.search(r"(?i)-[ci]?n(?:ot|e\b)|!", test)), test]
        case "foreach-object":
            return ["awk", "$_"]
        case "set-content" | "add-content" if "".join(values("value")).startswith("$("):
            return ["cp", "-", *files]  # a generator's text, which is no edit by hand
        case "new-item" if "value" in bound and "name" not in bound:
            return ["tee", *files]
        case "push-location" if not files:
            return ["pushd", "."]
    return [posix, *(flags if posix in ("rm", "cp", "mv") else ()), *files]


def _choosing_lines(bound: Bound, otherwise: str) -> list[str]:
    if "skip" in bound or "skiplast" in bound:
        return ["sed", "-n"]
    ends = {"first": "head", "head": "head", "totalcount": "head", "last": "tail", "tail": "tail"}
    counted = ([ends[name], f"-{values[0]}"] for name, values in bound.items() if name in ends and values)
    return next(counted, ["cut", "-f"] if otherwise == "cut" else [otherwise])

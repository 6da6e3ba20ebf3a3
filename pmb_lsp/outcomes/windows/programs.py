"""How Windows names a program and its files, and what `cmd` and `pwsh` are told to run."""

import binascii
import re
from base64 import b64decode
from typing import NamedTuple

from pmb_lsp.domain.shell import shell_named
from pmb_lsp.outcomes.syntax import Command

_NO_PATH = re.compile(r"""["|;&\n]""")
_ACTIVATES = re.compile(r"(?:.*/)?(?:de)?activate(?:\.ps1|\.bat)?")
_CMD_RUNS = re.compile(r"(?i)(?:/[a-z])*?//?[ck](?![a-z]/)")  # Git Bash needs the slash doubled
_A_PROGRAM_ALONE = re.compile(r"(?i)[a-z]:[\\/][^&|<>:]*\.(?:exe|bat|cmd)")
# Of a script that begins with a quote, cmd removes that and the last one, unless they are a program's.
_WRAPPED = re.compile(r'"(?![^"&|<>]*\.(?i:exe|bat|cmd)"|[A-Za-z]:\\[^"&|<>/]*\\[\w.-]+")')
# In the order in which PowerShell tries a name that is cut short.
_SCRIPT_OPTIONS = ("command", "file", "encodedcommand")
_VALUED = ["executionpolicy", "windowstyle", "workingdirectory"]
_VALUED += ["inputformat", "outputformat", "version", "configurationname", "settingsfile", "psconsolefile"]
_SHORT_OPTIONS = {"ec": "encodedcommand", "ep": "executionpolicy", "wd": "workingdirectory"}
_SHORT_OPTIONS |= {"if": "inputformat", "of": "outputformat", "cwa": "command", "i": "interactive"}


class Script(NamedTuple):
    text: str
    folder: str = ""


def with_slashes(word: str) -> str:
    return word if _NO_PATH.search(word) else word.replace("\\", "/")


def program(written: list[str]) -> Command:
    """Its name is in lower case, and its paths have forward slashes."""
    folder, slash, name = written[0].replace("\\", "/").rpartition("/")
    path = folder + slash + name.lower()
    if _ACTIVATES.fullmatch(path):
        return Command(["source", path], spellings=[written])
    if re.fullmatch(r"[a-z]:/?", path):  # it changes to that drive
        return Command(["cd", f"{path[:2]}/"], spellings=[written])
    arguments = written[1:] if shell_named(name) else [*map(with_slashes, written[1:])]
    if name.lower() in ("findstr", "findstr.exe"):
        flags = ["-" + each[1].lower() for each in arguments if re.fullmatch(r"(?i)/[vn]", each)]
        operands = [re.sub(r"(?i)^/c:", "", each) for each in arguments if not re.fullmatch(r"/\w", each)]
        return Command(["grep", *flags, *operands], spellings=[["findstr", *written[1:]]], is_stand_in=True)
    return Command([path, *arguments], spellings=[] if name == name.lower() else [written])


def script_of_cmd(arguments: list[str]) -> Script | None:
    for at, word in enumerate(arguments, 1):
        if option := _CMD_RUNS.match(word):
            words = [each for each in (word[option.end() :], *arguments[at:]) if each]
            if len(words) != 1 or _A_PROGRAM_ALONE.fullmatch(words[0]):
                # The caller quotes each argument that has a space, so cmd sees no operator in it.
                words = [f'"{each}"' if re.search(r"\s", each) else each for each in words]
            text = " ".join(words)
            return Script("".join(text[1:].rsplit('"', 1)) if _WRAPPED.match(text) else text)
    return None


def script_of_powershell(name: str, arguments: list[str]) -> Script | None:
    at, folder, option = 0, "", ""
    while at < len(arguments) and option not in _SCRIPT_OPTIONS:
        if not (given := re.fullmatch(r"(?:--?|/)([A-Za-z]+)", arguments[at])):
            option = "command" if name == "powershell" else "file"
            break
        short = _SHORT_OPTIONS.get(given[1].lower(), given[1].lower())
        option = next((each for each in (*_SCRIPT_OPTIONS, *_VALUED) if each.startswith(short)), "")
        if option == "workingdirectory":
            folder = "".join(arguments[at + 1 : at + 2]).replace("\\", "/")
        at += 2 if option in _VALUED else 1
    words = arguments[at:]
    if words in ([], ["-"]):
        return None
    if option == "file":
        return Script("& " + " ".join("'" + each.replace("'", "''") + "'" for each in words), folder)
    if option == "command":
        return Script(" ".join(words), folder)
    try:
        return Script(b64decode(words[0].encode(errors="replace")).decode("utf-16-le"), folder)
    except (binascii.Error, UnicodeError):  # PowerShell runs nothing then
        return None

"""Tells from its syntax which shell a line is for. Without a sign of another shell, it is POSIX."""

import re

from pmb_lsp.domain.shell import Shell
from pmb_lsp.outcomes.windows.cmdlets import NAMES

# Quoted text is replaced by a letter in quotes: h for a here-string, p for a folder that ends in a backslash,
# r for a relative Windows path, e if it shows the exit code, s if it sets a variable, and otherwise q.
_QUOTED = re.compile(
    r"""(?P<h>@(?P<mark>['"])[^\S\n]*+\n(?s:.*?)(?:\n(?P=mark)@|\Z))"""
    r"""|(?P<p>"(?:[A-Za-z]:|\.\.?)\\[^"\n]*+(?<=\\)"(?![^\s;&|)]))"""
    r"""|\\[\\'"]|'[^']*+'|"(?:[^"\\`]++|`"(?=[^"]*+")(?![\s;&|)])|\\(?s:.)|`)*+"|(?P<c>(?<!\S)\#[^\n]*+)"""
)
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"\\]?[A-Za-z_]""")
_START = r"(?:^|[\n;&|({])[ \t]{0,40}+"  # of a command
_VERBS = (
    "Add|Clear|Compare|Compress|Convert|ConvertFrom|ConvertTo|Copy|Disable|Enable|Expand|Export|Find|Format|Get"
    "|Group|Import|Install|Invoke|Join|Measure|Move|New|Out|Publish|Read|Register|Remove|Rename|Resolve|Restart"
    "|Select|Set|Split|Start|Stop|Test|Uninstall|Update|Wait|Write"
)
_POSIX = re.compile(
    rf"{_START}(?:(?:export|source|then|fi|done|esac)(?![^\s;])|\[\[? |[A-Z_]++=\S*+ ++[\w./])|/dev/null"
    r"| \\\n"  # a line that goes on
)
_POWERSHELL = re.compile(
    rf"{_START}(?:(?:(?:{_VERBS})-[A-Z][A-Za-z]++|(?i:{'|'.join(NAMES)}|gci|sls|iwr|irm))(?![^\s;|)}}])"
    r"|(?:\[[\w.]++\])?\$[\w:.]++ *+\+?=(?![=~])|(?i:foreach) *+\(\$|(?i:try) *+\{"
    r"|(?i:if|while) *+\((?:[^\n{]{1,200}\)\s{0,40}+\{|\$\?\))"
    r'|(?:echo )?"e"|\[[\w.]++\]::)'
    r"|(?:^|[\n;({]|&&|\|\|)[ \t]{0,40}+&[ \t]*+[\w\"$.({]"
    r"|\| *+(?:(?i:select) +-|[%?] *+\{|(?i:where|foreach) *+\{)"
    r'|(?i:\$env:\w|\$lastexitcode\b|> *+\$null\b)| \*>&1| `\r?\n|"h"|(?<!\S)<\#'
)
_CMD = re.compile(
    rf"(?i){_START}(?:(?:cd|chdir) ++/d ++[^\s;&|]|@echo |call ++[\w\".%]|set ++(?:\w++=|\"s\")"
    r"|if ++(?:not ++)?(?:exist|errorlevel|defined) |exit ++/b|for ++(?:/\w ++(?:\S++ ++)?)?%"
    r"|(?:rd|rmdir|del) ++/[sqf]\b(?!/\w\w)|(?:cd|pushd) ++%\w++%)|> *+nul(?![^\s&|)])|%errorlevel%| \^\r?\n"
)
_NAME = r"[\w.-]++"
_WINDOWS_PATH = re.compile(
    rf'"p"|(?<![^\s=;&|(])(?:[A-Za-z]:\\|\.\.\\|\.\\(?:\w|\.\w++\\)|(?:{_NAME}\\(?=\w))++[\w-]++\.\w)'
    rf"|{_START}(?:(?i:cd|pushd) ++)?\\?{_NAME}\\(?:\w|(?<!\S\.\\);)"
    rf"|{_START}(?:(?i:cd\.\.)|(?:cd|pushd) ++\"r\"|(?:CD|Cd|sl|chdir) ++[\w.\"]"
    r"|(?:cd|pushd) ++\\\w|[A-Za-z]:[ \t]*+[;&\n]|[\w-]++\.(?:EXE|CMD|BAT)\b)"
)
# PowerShell puts no `&` between commands, and needs one before a quoted program.
_NOT_POWERSHELL = re.compile(r'[^\s&>|;][ \t]*+&(?![&>])[ \t]*+\S|(?:^|&&)[ \t]*+"\w" ++[\w/-]|%\w++%')


def guess_shell(line: str) -> Shell:
    bare = _QUOTED.sub(_in_short, line)
    if "<<" in bare or _POSIX.search(bare):
        return "posix"
    if _POWERSHELL.search(bare):
        return "powershell"
    if _CMD.search(bare):
        return "cmd"
    if _WINDOWS_PATH.search(bare):
        return "cmd" if _NOT_POWERSHELL.search(bare) else "powershell"
    return "posix"


def _in_short(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if quoted.lastgroup:
        return "" if quoted.lastgroup == "c" else f'"{quoted.lastgroup}"'
    if text[0] == "\\":
        return text[0]
    if text.startswith('"$(') and _HERE_DOCUMENT.search(text):
        return "<<"
    if text[0] == '"' and "$lastexitcode" in text.lower():
        return '"e"'
    if text.startswith((".\\", "..\\"), 1):
        return '"r"'
    return '"s"' if re.match(r'"\w+=', text) else '"q"'

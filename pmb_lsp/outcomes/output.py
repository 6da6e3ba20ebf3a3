"""A command's output as plain, bounded text, and the signature by which its error is recognised again."""

import re

from pmb_lsp.domain.redaction import LONGEST_SECRET, redact
from pmb_lsp.domain.text import headline

# How much of the end of its output a client reports, and how much of that is stored.
REPORTED_OUTPUT = 64_000
_STORED_OUTPUT = 2_000
_LONGEST_LINE = 500

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")
# What task runners put before each line of a test task: `web:test: `, `packages/web test: `, `[test] `.
_TASK_PREFIX = re.compile(r"(?m)^(?:[\w@/.-]{1,80}[: ]test[\w:-]{0,40}:|\[test[\w:-]{0,40}\])(?: |$)")
# Claude Code keeps the first 30,000 characters of a failed command's output, and shows both ends of those.
_MIDDLE_CUT = re.compile(r"^\.\.\. \[(\d{1,9}) characters truncated\] \.\.\.$", re.MULTILINE)
_FULL_WINDOW = 29_900

_SIGNATURE_WIDTH = 160
_LONGEST_ERROR_LINE = 1_000

# Each captures the part of a line that says what went wrong.
_ERRORS = [
    re.compile(pattern)
    for pattern in (
        # Python, JavaScript and Java: the exception's type, and its message.
        r"^(?:E +|\[ERROR\] |Caused by: |(?:FAILED|ERROR) \S+ - | *)"
        r"((?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception|Exist|Failure)(?: \[\w+\])?: .+)",
        r"^E +(assert .+|fixture '.+' not found)",
        # rustc, without the lines in which it or a task runner only says that something has failed.
        r"^(error(?:\[E\d+\])?: (?!could not compile|test failed|aborting|test run failed"
        r"|.* with (?:exit )?code \d).+)",
        r"\b(error TS\d+: .+)",
        r"^\S+:\d+: (?:fatal )?(error: .+)",  # gcc, clang, mypy, javac
        r"^\[ERROR\] \S+:\[\d+,\d+\] (.+)",  # Maven's compiler
        r"^(?:vet: )?\S+\.go:\d+:\d+: (.+)",
        r"^(panic: .+)",
        r"^(?:\S+:\d+:\d+: )?([A-Z]{1,4}\d{3,4} .+)",  # ruff, flake8
        r"^ +\d+:\d+ +error +(.+)",  # eslint
    )
]
_FAILED_TEST = re.compile(r"^(?:(\S{1,500}) (?:FAILED|ERROR)\b| *(?:--- FAIL:|FAIL) +(\S+))", re.MULTILINE)
_TEMPORARY = r"(?<![\w.])(?:/private)?/(?:tmp|var/folders|var/tmp)/[^\s'\"]*|\b[A-Z]:\\\S*\\Temp\\[^\s'\"]*"
_VOLATILE = {
    _TEMPORARY: "<tmp>",
    r"(?<![\w:/.<])(?:/[\w.@+-]+)+/(?=[\w-]+\.\w)": "",  # the folders of an absolute path
    r"\b0x[0-9a-fA-F]+\b|(?<=\w@)[0-9a-f]{6,8}\b": "<address>",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b": "<id>",
    r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.\d]*Z?|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b": "<time>",
    r"(?<=\w):\d+(?::\d+)?\b|,? (?:at |on )?line \d+(?:,? column \d+)?": "",
}
# Any failing test says these, so they tell one error from no other.
_STOCK = re.compile(
    r"[\w.$]*(?:Error|Exception|Failure)\b|\[ERR_ASSERTION\]|<\w+>|expect\(received\)\.[\w.]+\(expected\).*"
    r"|(?i:\b(?:assert(?:ion)?|error|failed|expected|but|was|got|to|be|is|not|in|values?|strictly|deeply|equal"
    r"|equality|object|true|false|none|null|undefined)\b)"
)


def plain(output: str) -> str:
    """The end of the output, without colours, and with one kind of line end."""
    return _ESCAPE.sub("", output[-2 * REPORTED_OUTPUT :]).replace("\r\n", "\n").replace("\r", "\n")


def readable(output: str) -> str:
    """Plain text with long lines cut short, so that no pattern for a line can take long."""
    lines = (line[:_LONGEST_LINE].rstrip() for line in plain(output).split("\n"))
    return _TASK_PREFIX.sub("", "\n".join(lines))


def lacks_its_end(output: str) -> bool:
    """Whether the agent cut this from a window that the output had filled."""
    return any(int(cut) + len(output) >= _FULL_WINDOW for cut in _MIDDLE_CUT.findall(output))


def redacted(output: str) -> str:
    """Plain, since a colour can split a secret, and without a start at which a client may have cut one."""
    text = redact(plain(output))
    # Some clients count bytes, and drop half a character.
    if len(output[-REPORTED_OUTPUT:].encode(errors="replace")) < REPORTED_OUTPUT - 4:
        return text
    return text[LONGEST_SECRET:] if len(text) > 2 * LONGEST_SECRET else text.partition("\n")[2]


def excerpt(output: str) -> str:
    return redacted(output)[-_STORED_OUTPUT:]


def signature(output: str) -> str | None:
    """One line for the first error, the same wherever and whenever it occurs. None if any would fit."""
    text = redacted(output)
    for line in text.split("\n"):
        for pattern in _ERRORS:
            if found := pattern.search(line[:_LONGEST_ERROR_LINE]):
                error = found[1]
                for volatile, replacement in _VOLATILE.items():
                    error = re.sub(volatile, replacement, error)
                is_telling = re.search(r"[^\W\d]{2}", _STOCK.sub("", error))
                return headline(error, _SIGNATURE_WIDTH) if is_telling else None
    # A runner explains its failures last. Without that part, the first failed test must stand for them.
    failed = _FAILED_TEST.search(text) if lacks_its_end(text) else None
    return headline(f"FAILED {failed[1] or failed[2]}", _SIGNATURE_WIDTH) if failed else None

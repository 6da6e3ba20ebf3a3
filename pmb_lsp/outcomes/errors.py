"""Recognises an error when it comes again."""

import re

from pmb_lsp.domain.text import headline
from pmb_lsp.outcomes.output import lacks_its_end, redacted

_WIDTH = 160
_LONGEST_LINE = 1_000

# Each captures the part of a line that says what went wrong.
_ERRORS = [
    re.compile(pattern)
    for pattern in (
        # Python, JavaScript and Java: the exception's type, and its message.
        r"^(?:E +|\[ERROR\] |Caused by: |(?:FAILED|ERROR) \S+ - | *)"
        r"((?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception|Exist|Failure)(?: \[\w+\])?: .+)",
        r"^E +(assert .+|fixture '.+' not found)",
        r"^(error(?:\[E\d+\])?: (?!could not compile|test failed|aborting|test run failed).+)",  # rustc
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
_VOLATILE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"(?<![\w.])(?:/private)?/(?:tmp|var/folders|var/tmp)/[^\s'\"]*|\b[A-Z]:\\\S*\\Temp\\[^\s'\"]*",
            "<tmp>",
        ),
        (r"(?<![\w:/.<])(?:/[\w.@+-]+)+/(?=[\w-]+\.\w)", ""),  # the folders of an absolute path
        (r"\b0x[0-9a-fA-F]+\b|(?<=\w@)[0-9a-f]{6,8}\b", "<address>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b", "<id>"),
        (r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.\d]*Z?|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b", "<time>"),
        (r"(?<=\w):\d+(?::\d+)?\b|,? (?:at |on )?line \d+(?:,? column \d+)?", ""),
    )
]
# Any failing test says these, so they tell one error from no other.
_STOCK = re.compile(
    r"[\w.$]*(?:Error|Exception|Failure)\b|\[ERR_ASSERTION\]|<\w+>|expect\(received\)\.[\w.]+\(expected\).*"
    r"|(?i:\b(?:assert(?:ion)?|error|failed|expected|but|was|got|to|be|is|not|in|values?|strictly|deeply|equal"
    r"|equality|object|true|false|none|null|undefined)\b)"
)


def signature(output: str) -> str | None:
    """One line for the first error, the same wherever and whenever it occurs. None if any would fit."""
    text = redacted(output)
    for line in text.split("\n"):
        for pattern in _ERRORS:
            if found := pattern.search(line[:_LONGEST_LINE]):
                error = found[1]
                for volatile, replacement in _VOLATILE:
                    error = volatile.sub(replacement, error)
                return headline(error, _WIDTH) if re.search(r"[^\W\d]{2}", _STOCK.sub("", error)) else None
    # A runner explains its failures last. Without that part, the first failed test must stand for them.
    failed = _FAILED_TEST.search(text) if lacks_its_end(text) else None
    return headline(f"FAILED {failed[1] or failed[2]}", _WIDTH) if failed else None

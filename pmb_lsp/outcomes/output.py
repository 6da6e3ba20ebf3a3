"""A command's output as plain, bounded text."""

import re

from pmb_lsp.domain.redaction import LONGEST_SECRET, redact

# How much of the end of its output a client reports, and how much of that is stored.
REPORTED_OUTPUT = 64_000
_STORED_OUTPUT = 2_000
_LONGEST_LINE = 500

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")
# What task runners put before each line of a test task: `web:test: `, `packages/web test: `, `[test] `.
_TASK_PREFIX = re.compile(
    r"^(?:[\w@/.-]{1,80}[: ]test[\w:-]{0,40}:|\[test[\w:-]{0,40}\])(?: |$)", re.MULTILINE
)
# Claude Code keeps the first 30,000 characters of a failed command's output, and shows both ends of those.
_MIDDLE_CUT = re.compile(r"^\.\.\. \[(\d{1,9}) characters truncated\] \.\.\.$", re.MULTILINE)
_FULL_WINDOW = 29_900


def plain(output: str) -> str:
    """The end of the output, without colours, and with one kind of line end."""
    return _ESCAPE.sub("", output[-2 * REPORTED_OUTPUT :]).replace("\r\n", "\n").replace("\r", "\n")


def readable(output: str) -> str:
    """Plain text with long lines cut short, so that no pattern for a line can take long."""
    return _TASK_PREFIX.sub(
        "", "\n".join(line[:_LONGEST_LINE].rstrip() for line in plain(output).split("\n"))
    )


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

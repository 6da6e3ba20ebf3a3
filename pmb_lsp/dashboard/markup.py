"""Templates, and the filters that put values into words. Whatever a template prints is escaped."""

import difflib
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import humanize
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pmb_lsp.contract.impact import trial_progress
from pmb_lsp.contract.rule_forms import rule_choices
from pmb_lsp.contract.selection import suits_a_selection
from pmb_lsp.contract.sentences import on_branch
from pmb_lsp.contract.views import Action
from pmb_lsp.domain.text import count, headline, printable, well_formed

_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_REASON = re.compile(
    r"([a-z ]+\((?:trial|observed)\)|mostly \w+|stale|possible conflict|near-duplicate|new|settings"
    r"|not told at a start)[:,]? (.*)",
    re.DOTALL,
)
_ID_BEFORE_TEXT = re.compile(r'\b[0-9A-Z]{26}, (?=")')
_MAX_COMPARED_WORDS = 1_500  # comparing takes quadratic time


def render(name: str, context: Mapping[str, Any]) -> str:
    return well_formed(_TEMPLATES.get_template(f"{name}.html").render(context))


def _local(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone()


def _day(moment: float) -> str:
    day = _local(moment)
    ago = (datetime.now().astimezone().date() - day.date()).days
    return {0: "Today", 1: "Yesterday"}.get(ago, f"{day:%A}, {day.day} {day:%B %Y}")


def _prose(text: str) -> Markup:
    """The text as it was written, with what stands in backticks set as code."""
    parts = re.split(r"(`[^`\n]+`)", printable(text))
    code = Markup("<code><i>`</i>{}<i>`</i></code>")
    return Markup().join(code.format(part[1:-1]) if at % 2 else part for at, part in enumerate(parts))


def _place_of(action: Action) -> str:
    return "enforce" if "enforce" in action["argument"] else action.get("asks", action["command"])


def _as_reason(words: str) -> tuple[str, str]:
    """A reason for review, as a badge and the rest. An id is of use only in a terminal."""
    words = _ID_BEFORE_TEXT.sub("", printable(words), count=1)
    return (found[1], found[2]) if (found := _REASON.match(words)) else ("", words)


def _apart_from(text: str, other: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether the other text lacks it."""
    ours, theirs = (_WORD.findall(printable(each)) for each in (text, other))
    if max(len(ours), len(theirs)) > _MAX_COMPARED_WORDS:
        yield printable(text), False
        return
    for change, start, end, _, _ in difflib.SequenceMatcher(str.isspace, ours, theirs).get_opcodes():
        if piece := "".join(ours[start:end]):
            yield piece, change != "equal"


_TEMPLATES = Environment(
    loader=PackageLoader("pmb_lsp.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "ago": lambda moment: humanize.naturaltime(_local(moment)),
    "apart_from": _apart_from,
    "as_reason": _as_reason,
    "counted": count,
    "day": _day,
    "duration": humanize.naturaldelta,
    "headline": headline,
    "local": _local,
    "ms": lambda time: f"{time:,.0f}" if time >= 100 else f"{time:.1f}" if time >= 1 else f"{time:.2f}",
    "number": "{:,}".format,
    "on_branch": on_branch,
    "percent": "{:.0%}".format,
    "place": _place_of,
    "printable": printable,
    "prose": _prose,
    "rule_choices": rule_choices,
    "size": humanize.naturalsize,
    "trial_progress": trial_progress,
}
_TEMPLATES.tests["for_a_selection"] = suits_a_selection

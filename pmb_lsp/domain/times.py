"""Moments are seconds since the Unix epoch everywhere inside the product."""

from contextlib import suppress
from datetime import UTC, datetime

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import headline

DAY = 86_400
_LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def parse_moment(value: object, name: str) -> float:
    """Read ISO 8601 (UTC unless it names a zone) or epoch seconds."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _LATEST:
        return float(value)
    if isinstance(value, str):
        with suppress(ValueError):  # reported below
            moment = datetime.fromisoformat(value.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InvalidInputError(
        f"{name} must be an ISO 8601 time such as 2026-03-01T09:30:00Z, or epoch seconds; "
        f"got {headline(repr(value), 40)}"
    )


def format_moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")

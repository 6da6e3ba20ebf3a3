"""Moments are seconds since the Unix epoch everywhere inside the product."""

from contextlib import suppress
from datetime import UTC, date, datetime

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import headline

DAY = 86_400
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 9999))


def parse_moment(value: object, name: str) -> float:
    """Read ISO 8601 (UTC unless it names a zone) or epoch seconds."""
    seconds = value
    if isinstance(value, str):
        with suppress(ValueError):  # reported below
            moment = datetime.fromisoformat(value.strip())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(seconds, int | float) and not isinstance(seconds, bool) and _EARLIEST <= seconds < _LATEST:
        return float(seconds)
    raise InvalidInputError(
        f"{name} must be an ISO 8601 time such as 2026-03-01T09:30:00Z, or epoch seconds; "
        f"got {headline(repr(value), 40)}"
    )


def local_day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).astimezone().date()


def format_day(day: date, today: date | None) -> str:
    """To follow a verb: "yesterday", "on Tuesday" or "on 3 Mar". Without `today`, it stays true for good."""
    ago = (today - day).days if today else -1
    if 0 <= ago < 7:
        return {0: "today", 1: "yesterday"}.get(ago, f"on {day:%A}")
    return f"on {day.day} {day:%b}" + ("" if today and today.year == day.year else f" {day.year}")


def format_moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")

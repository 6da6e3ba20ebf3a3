"""Reads the stretch of time that a question means by "yesterday", "last week" or "3 days ago"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_COUNTS = {"a": 1, "an": 1, "couple of": 2, "few": 3} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 31, "year": 366}
# Each as a calendar unit, and how many of those ago it was.
_NAMED = {
    "day before yesterday": ("day", 2),
    "yesterday": ("day", 1),
    "last night": ("day", 1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), ("day", 0)),
    **{f"this {unit}": (unit, 0) for unit in ("week", "month", "year")},
    **{f"last {unit}": (unit, 1) for unit in ("week", "month", "year")},
}
_COUNT, _UNIT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "|".join(_DAYS_IN)
_PERIOD = re.compile(
    r"\b(?P<since>since (?:the )?)?(?:"
    rf"(?P<count>{_COUNT}) (?P<unit>{_UNIT})s? ago"
    rf"|(?:(?:the )?past|the last|last(?= (?:{_COUNT}|hour)\b)) (?:(?P<length>{_COUNT}) )?(?P<of>{_UNIT})s?"
    rf"|(?P<named>{'|'.join(_NAMED)})"
    rf"|(?P<last>last )?(?P<weekday>{'|'.join(_WEEKDAYS)}|weekend)"
    r")\b(?! of\b)"  # "the last day of the month" is no date
)


class Period(NamedTuple):
    start: float
    end: float
    rest: str  # of the question


def period_in(question: str, now: float) -> Period | None:
    """The first that is named, in English. Days are local, and weeks begin on Monday."""
    text = " ".join(question.lower().split())
    if not (match := _PERIOD.search(text)):
        return None
    try:
        start, end = (each.timestamp() for each in _bounds(match, datetime.fromtimestamp(now)))  # noqa: DTZ006
    except (OSError, OverflowError, ValueError):  # before the system's calendar begins
        return None
    return Period(start, now if match["since"] else end, text[: match.start()] + text[match.end() :])


def _bounds(match: re.Match[str], now: datetime) -> tuple[datetime, datetime]:
    if match["of"]:
        return now - timedelta(_number(match["length"] or "1") * _DAYS_IN[match["of"]]), now
    if match["named"]:
        start, end = _calendar(*_NAMED[match["named"]], now)
        return (
            (start + timedelta(hours=17), end + timedelta(hours=6))
            if "last night" in match[0]
            else (start, end)
        )
    if name := match["weekday"]:
        back = (now.weekday() - _WEEKDAYS.index("saturday" if name == "weekend" else name)) % 7
        days = 2 if name == "weekend" else 1
        start, _ = _calendar("day", back + 7 * bool(match["last"] and back < days), now)
        return start, start + timedelta(days)
    count, unit = _number(match["count"]), match["unit"]
    if match["count"] in ("few", "couple of") or _DAYS_IN[unit] < 1:  # people only guess these
        guess = timedelta(count * _DAYS_IN[unit])
        return now - 2 * guess, now - guess / 2
    return _calendar(unit, count, now)


def _calendar(unit: str, ago: int, now: datetime) -> tuple[datetime, datetime]:
    """The whole day, week, month or year."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)

    def start(back: int) -> datetime:
        if unit in ("day", "week"):
            return today - timedelta(back if unit == "day" else today.weekday() + 7 * back)
        year, month = (
            divmod(12 * today.year + today.month - 1 - back, 12)
            if unit == "month"
            else (today.year - back, 0)
        )
        return today.replace(year=year, month=month + 1, day=1)

    return start(ago), start(ago - 1)


def _number(count: str) -> int:
    return _COUNTS.get(count) or int(count)

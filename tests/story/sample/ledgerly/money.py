"""Amounts of money."""

from decimal import Decimal


def to_cents(amount: str) -> int:
    return int(float(amount) * 100)


def format_cents(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"

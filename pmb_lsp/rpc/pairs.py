"""Memories that say nearly the same, or the opposite."""

from typing import Protocol


class PairsApi(Protocol): ...

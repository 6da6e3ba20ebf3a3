"""Sharing lessons with a team."""

from typing import Protocol


class TeamApi(Protocol): ...

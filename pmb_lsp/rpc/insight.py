"""What the dashboard shows."""

from typing import Protocol


class InsightApi(Protocol): ...

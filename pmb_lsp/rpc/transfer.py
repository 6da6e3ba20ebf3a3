"""Moving memory in and out."""

from typing import Protocol


class TransferApi(Protocol): ...

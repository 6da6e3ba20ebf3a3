"""The bearer tokens of a store's HTTP server. Only their digests are kept."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from filelock import FileLock

from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, UnavailableError
from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.registry import StoreFolder


class Token(NamedTuple):
    name: str
    can_write: bool
    created_at: float
    shared_only: bool = False


class Tokens:
    def __init__(self, store: StoreFolder) -> None:
        self._file = store.path / "tokens.json"

    def all(self) -> list[Token]:
        return list(self._read().values())

    def find(self, secret: str) -> Token | None:
        """Reads the file each time, so that a revocation holds at once."""
        return self._read().get(_digest(secret))

    def add(self, name: str, *, can_write: bool, shared_only: bool = False) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,39}", name):
            raise InvalidInputError("a token's name is up to 40 lower-case letters, digits, dots and hyphens")
        secret = f"pmblsp_{secrets.token_urlsafe(32)}"
        with self._changing() as tokens:
            if any(each.name == name for each in tokens.values()):
                raise InvalidInputError(f"there is a token named {name} already; revoke it first")
            tokens[_digest(secret)] = Token(name, can_write, time.time(), shared_only)
        return secret

    def revoke(self, name: str) -> None:
        with self._changing() as tokens:
            if (digest := next((key for key, each in tokens.items() if each.name == name), None)) is None:
                raise NotFoundError(f"there is no token named {name}")
            del tokens[digest]

    def _read(self) -> dict[str, Token]:
        try:
            stored = json.loads(self._file.read_bytes()) if self._file.exists() else {}
            return {key: Token(**fields) for key, fields in stored.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise UnavailableError(f"{self._file} is damaged; remove it and add the tokens again") from error

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Token]]:
        with FileLock(self._file.with_suffix(".lock"), mode=0o600):
            tokens = self._read()
            yield tokens
            write_atomically(self._file, json.dumps({key: each._asdict() for key, each in tokens.items()}))


def _digest(secret: str) -> str:
    """A token is 256 random bits, so a plain hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

"""Where a running engine listens, as published in a file beside its lock."""

import _socket
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pmb_lsp.rpc.wire import dial
from pmb_lsp.workspace.files import once_free, write_atomically

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Address:
    pid: int
    version: str
    token: str  # proves that a client can read this user's files, which a loopback port alone does not
    path: str | None = None
    port: int | None = None
    package: str = ""  # where its code is
    changed_at: int = 0  # and when that was last written, before it started

    @classmethod
    def read(cls, file: Path) -> "Address | None":
        """None if no engine has published one. Another version's engine may publish more, or less."""
        try:
            fields = json.loads(once_free(file.read_bytes))
            return cls(**{name: fields[name] for name in cls.__match_args__ if name in fields})
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def publish(self, file: Path) -> None:
        write_atomically(file, json.dumps(asdict(self)))

    def dial(self) -> _socket.socket:
        return dial(self.path, self.port, _CONNECT_SECONDS)

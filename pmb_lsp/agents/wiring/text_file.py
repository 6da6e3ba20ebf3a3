"""Someone else's text file, which is written back the way that it was saved."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.files import encoding_of, replace_file

_LARGEST_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class TextFile:
    path: Path  # with links followed, so that writing keeps them
    data: bytes | None  # None if there is no such file
    text: str | None = None  # with its lines ending in \n, unless their ends are mixed
    mode: int | None = None
    codec: str = "utf-8"
    line_end: str = "\n"

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        path = Path(os.path.realpath(path))
        try:
            status = path.stat()
        except FileNotFoundError:
            return cls(path, None)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_BYTES:
            raise InvalidInputError("it is not a text file of at most 64 MB")
        data = path.read_bytes()
        codec = encoding_of(data)
        try:
            text = data.decode(codec, "surrogateescape")  # bytes of a legacy encoding pass through
        except UnicodeDecodeError as error:
            raise InvalidInputError(f"it is not valid {codec.upper()}; save it as UTF-8") from error
        if "\0" in text or codec.endswith(("-le", "-be")):
            raise InvalidInputError("it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
        if text.encode(codec, "surrogateescape") != data:
            raise InvalidInputError(f"it is {codec.upper()} in another byte order; save it as UTF-8")
        line_end = _line_end(text)
        return cls(path, data, text.replace(line_end, "\n"), status.st_mode, codec, line_end)

    @property
    def encoding(self) -> str:
        return self.codec.removesuffix("-sig")

    @property
    def mark(self) -> bytes:
        return "".encode(self.codec)

    def encode(self, text: str | None) -> bytes | None:
        if text is None:
            return None
        return text.replace("\n", self.line_end).encode(self.codec, "surrogateescape")

    def replace_with(self, data: bytes | None, *, private: bool = False) -> None:
        """Whole or not at all. None removes the file. An agent may put keys into a new `private` one."""
        if data is None:
            self.path.unlink(missing_ok=True)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = (0o600 if private else 0o666) if self.mode is None else stat.S_IMODE(self.mode)
        replace_file(self.path, data, mode, ignore_umask=self.mode is not None)


def _line_end(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\r\n") == text.count("\n") else "\n"

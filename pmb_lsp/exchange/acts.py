"""Collects the commands and edits of a transcript, each with what came of it."""

import hashlib
from pathlib import PurePath
from typing import Any

from pmb_lsp.domain.acts import Act
from pmb_lsp.domain.times import parse_moment

_UNIQUE_ID_LENGTH = 20  # a shorter id is a counter, which starts again in each conversation


class ActLog:
    def __init__(self) -> None:
        self.cwd = ""
        self._acts: dict[str, Act] = {}
        self._awaiting: dict[str, set[str]] = {}  # the keys of each call that has no result yet
        self._at = 0.0
        self._is_interrupted = False

    def prompt(self, call: object, at: object) -> None:
        """A turn that the person cut short never ended, so it goes on with their next prompt."""
        if not self._is_interrupted:
            self._add(call or at, at, "", "prompt", "")
        self._is_interrupted = False

    def interrupt(self) -> None:
        self._is_interrupted = True

    def command(self, call: object, at: object, line: str, *, folder: str = "", entry: object = "") -> None:
        """`entry` tells the call from others with its id, and is the same where a transcript repeats it."""
        self._add(call, at, entry, "command", line, cwd=str(PurePath(self.cwd, folder)))

    def edit(
        self, call: object, at: object, path: str, old: str, new: str | None, *, entry: object = ""
    ) -> None:
        self._add(call, at, entry, "edit", path, cwd=self.cwd, old=old, new=new)

    def result(self, call: object, *, has_run: bool, exit_code: object = None, old: object = None) -> None:
        """`old` is the text of a file that was written over. A call with no result counts as run."""
        code = exit_code if type(exit_code) is int and abs(exit_code) < 2**32 else None
        for key in self._awaiting.pop(str(call), ()):
            act = self._acts[key]
            is_done = has_run and not (code and act.kind == "edit")
            replaced = act.old or (old if isinstance(old, str) else "")
            self._acts[key] = act._replace(has_run=is_done, exit_code=code, old=replaced)

    def in_order(self) -> list[Act]:
        return sorted(self._acts.values(), key=lambda act: act.at)

    def _add(self, call: object, at: object, entry: object, kind: Any, subject: str, **fields: Any) -> None:
        if not all(
            isinstance(each, str) for each in (subject, fields.get("old", ""), fields.get("new") or "")
        ):
            raise TypeError("a tool's argument is no text")  # counted as skipped
        self._at = self._at if at is None else parse_moment(at, "timestamp")
        occasion = "" if len(str(call)) >= _UNIQUE_ID_LENGTH else entry or self._at
        # A patch has several files. A command stays out, since a digest would confirm a guess at its secret.
        named = ascii([call, occasion, kind, subject if kind == "edit" else ""])
        key = hashlib.blake2b(named.encode(), digest_size=16).hexdigest()
        self._acts[key] = Act(key, self._at, kind, subject, **fields)
        self._awaiting.setdefault(str(call), set()).add(key)

"""Reads one JUnit XML report."""

import math
from dataclasses import dataclass, field
from xml.parsers import expat

from pmb_lsp.domain.redaction import redacted_start
from pmb_lsp.workspace.files import decode

_ROOTS = ("testsuites", "testsuite")
_NOT_RUN = ("skipped", "notrun", "disabled")
_MAX_MESSAGES = 20
_MESSAGE_LENGTH = 500


@dataclass(slots=True)
class Tests:
    """What a report says, by test name."""

    passed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)
    seconds: float = 0.0
    complete: bool = True  # false when part of the run cannot be read, or was cut off

    def add(self, other: "Tests") -> None:
        self.passed |= other.passed
        self.failed |= other.failed
        self.messages += other.messages
        self.seconds += other.seconds
        self.complete &= other.complete


def read_report(content: bytes) -> Tests:
    """XML of another kind holds no tests. Broken XML holds none either, and is not complete."""
    reader, parser = _Reader(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.EntityDeclHandler = _refuse_entities
    try:
        parser.Parse(decode(content).lstrip(), True)
    except _OtherXmlError:
        return Tests()
    except expat.ExpatError:
        return Tests(complete=False)
    if reader.counts_failures and not reader.tests.failed:
        reader.tests.failed.add("(outside any test)")
    return reader.tests


class _OtherXmlError(Exception):
    """The root element is not a report's."""


def _refuse_entities(*_: object) -> None:
    raise expat.ExpatError("no runner declares entities, and they can expand without end")


class _Reader:
    def __init__(self) -> None:
        self.tests = Tests()
        self._started = self._skipped = self.counts_failures = False
        self._suite = self._case = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._started and tag not in _ROOTS:
            raise _OtherXmlError
        self._started = True
        if tag in _ROOTS:
            self._suite = attributes.get("name", "")
            self.counts_failures |= any(_number(attributes.get(key)) for key in ("failures", "errors"))
        elif tag == "testcase":
            self._case = f"{attributes.get('classname') or self._suite} {attributes.get('name', '')}".strip()
            self._skipped = attributes.get("status") in _NOT_RUN
            self.tests.seconds += _number(attributes.get("time"))
            # An interrupted pytest leaves a test with no name.
            self.tests.complete &= "name" in attributes
        elif tag == "skipped":
            self._skipped = True
        elif tag in ("failure", "error"):
            self.tests.failed.add(self._case or self._suite)
            if len(self.tests.messages) < _MAX_MESSAGES:
                said = ": ".join(filter(None, map(attributes.get, ("type", "message"))))
                said = redacted_start(said, _MESSAGE_LENGTH)
                self.tests.messages.append(f"FAILED {self._case or self._suite}\n{said}".strip())

    def end(self, tag: str) -> None:
        if tag == "testcase":
            if self._case and not self._skipped and self._case not in self.tests.failed:
                self.tests.passed.add(self._case)
            self._case = ""


def _number(text: str | None) -> float:
    try:
        number = float((text or "").replace(",", ""))
    except ValueError:
        return 0.0
    return number if math.isfinite(number) and number > 0 else 0.0

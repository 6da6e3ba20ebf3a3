"""A pytest plugin that writes down the lines run and the calls made under the working folder."""

import dis
import json
import os
import sys
from functools import cache
from pathlib import Path
from types import CodeType, FrameType

_ROOT = f"{Path.cwd()}{os.sep}"
_lines: set[tuple[str, int]] = set()
_calls: set[tuple[str, str, str, str, bool]] = set()
_in_native_code: set[int] = set()


@cache
def _call_offsets(code: CodeType) -> set[int]:
    """Where the code calls something itself, rather than through an operator, a property or a loop."""
    instructions = list(dis.get_instructions(code))
    ends = [each.offset for each in instructions[1:]] + [len(code.co_code)]
    explicit = ((each, end) for each, end in zip(instructions, ends, strict=True) if "CALL" in each.opname)
    return {offset for each, end in explicit for offset in range(each.offset, end)}


def _named(code: CodeType) -> tuple[str, str]:
    """A comprehension or a lambda counts as the function around it."""
    parts = [part for part in code.co_qualname.split(".") if not part.startswith("<")]
    return code.co_filename.removeprefix(_ROOT), ".".join(parts) or "<module>"


def _profile(frame: FrameType, event: str, _: object) -> None:
    if event == "c_call":
        _in_native_code.add(id(frame))
    elif event != "call":
        _in_native_code.discard(id(frame))
    elif (caller := frame.f_back) and frame.f_code.co_filename.startswith(_ROOT):
        is_function = frame.f_code.co_flags & 1 and not frame.f_code.co_name.startswith("<")
        if is_function and caller.f_code.co_filename.startswith(_ROOT):
            explicit = caller.f_lasti in _call_offsets(caller.f_code) and id(caller) not in _in_native_code
            _calls.add((*_named(caller.f_code), *_named(frame.f_code), explicit))


def _trace(frame: FrameType, event: str, _: object) -> object:
    if not frame.f_code.co_filename.startswith(_ROOT):
        return None
    if event == "line":
        _lines.add((frame.f_code.co_filename.removeprefix(_ROOT), frame.f_lineno))
    return _trace


def pytest_configure() -> None:
    sys.setprofile(_profile)
    sys.settrace(_trace)


def pytest_unconfigure() -> None:
    sys.setprofile(None)
    sys.settrace(None)
    Path(os.environ["CALL_TRACE"]).write_text(json.dumps({"lines": list(_lines), "calls": list(_calls)}))

"""An anchor as a shared file has it, which is a stranger's text."""

import re
from pathlib import PureWindowsPath

from pmb_lsp.code.anchors.globs import fault_of
from pmb_lsp.domain.errors import InvalidInputError

_PLACE_IN_A_FILE = re.compile(r"::.*|:\d+$")


def path_in(anchor: str) -> str:
    return _PLACE_IN_A_FILE.sub("", anchor).replace("\\", "/")


def require_inside(anchor: str) -> None:
    path = path_in(anchor)
    if PureWindowsPath(path).anchor or ".." in re.split(r"[/\\]", anchor) or "\0" in anchor or not path:
        raise InvalidInputError(f"its anchor {anchor} must be a path inside the repository, from its root")
    if "*" in path and (fault := fault_of(path)):
        raise InvalidInputError(f"the glob {path} {fault}")

"""Loads onnxruntime, which on Windows needs a system library that Python does not bring."""

import os
from typing import Any

from pmb_lsp.domain.errors import UnavailableError

_NEEDS_VISUAL_CPP = (
    "onnxruntime cannot be loaded without a current Microsoft Visual C++ Redistributable. "
    "Install https://aka.ms/vs/17/release/vc_redist.x64.exe, then run `pmb-lsp warmup`"
)


def load_runtime() -> Any:
    # onnxruntime's official builds report usage unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        # Python's own words on Windows, whether the library is missing or too old.
        if str(error).startswith("DLL load failed"):
            raise UnavailableError(_NEEDS_VISUAL_CPP) from error
        raise
    onnxruntime.disable_telemetry_events()
    return onnxruntime

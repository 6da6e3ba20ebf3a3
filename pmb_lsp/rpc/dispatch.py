"""The engine's side of a call."""

import logging
from collections.abc import Callable
from typing import Any, get_type_hints

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.timings import Timings
from pmb_lsp.domain.errors import InvalidInputError, PmbError, UnavailableError
from pmb_lsp.rpc.wire import failure

log = logging.getLogger(__name__)

_METHODS = {
    f"{service}.{method}": (service, method)
    for service, protocol in get_type_hints(Api).items()
    for method in vars(protocol)
    if not method.startswith("_")
}


def answer(bind: Callable[[str | None], Api], request: dict[str, Any], timings: Timings) -> dict[str, Any]:
    try:
        if request["method"] not in _METHODS:
            raise InvalidInputError(
                f"the engine has no call {request['method']}: this program is of another version. "
                "Upgrade it, or start it again"
            )
        service, method = _METHODS[request["method"]]
        api = bind(request["key"])
        with timings.timed(request["method"]):
            return {"result": getattr(getattr(api, service), method)(**request["arguments"])}
    except Exception as error:  # noqa: BLE001 - a failure is contained to its request
        return failure(explained(error))


def explained(error: Exception) -> PmbError:
    """The error to show for a failed request. An unforeseen one is logged."""
    if isinstance(error, PmbError):
        return error
    if isinstance(error, MemoryError):
        return UnavailableError(
            "the engine has too little memory for that; if it is an import, split the file"
        )
    log.error("a request failed", exc_info=error)
    return PmbError(
        f"internal error ({type(error).__name__}); `pmb-lsp doctor` names the log with the details"
    )

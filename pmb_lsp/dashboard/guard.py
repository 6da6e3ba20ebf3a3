"""Lets in only this machine's browser, with the token.

The token is the first part of every path. A cookie would also be sent to every other server on 127.0.0.1.
"""

import hmac
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# With any port, which a tunnel may have changed. It is the name that a stranger's page cannot have.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "This address lacks the dashboard's token. Open the one that `pmb-lsp dashboard` printed last."


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        # Good for one visit: the command line that starts a browser can be read by other users.
        self.ticket = secrets.token_urlsafe()
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_asset = scope["path"].startswith(f"/{self._token}/static/")
                headers["Cache-Control"] = "private, max-age=86400" if is_asset else "no-store"
            await send(message)

        await (self._intercept(scope) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return PlainTextResponse("The dashboard answers only as 127.0.0.1 or localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The dashboard takes no requests from other sites.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0].encode()
        if hmac.compare_digest(given, self._token.encode()):
            return None
        if hmac.compare_digest(given, self.ticket.encode()):
            self.ticket = secrets.token_urlsafe()
            return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse(_NO_TOKEN, 401)

"""Who may talk to the server."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_JSON_BYTES = 4 << 20
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """With a token, the API needs it. Without, only this machine's own names and the page's own requests pass,
    so that a web site cannot reach the collection through the user's browser.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        is_json = path != "/api/search"
        length = headers.get("content-length", "0")
        if is_json and ("transfer-encoding" in headers or not length.isdecimal() or int(length) > _JSON_BYTES):
            return 413, f"a request other than an upload must state its length, and may have {_JSON_BYTES >> 20} MiB"
        if self._token:
            right = hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {self._token}".encode())
            return None if right or not path.startswith("/api/") else (401, "this server needs its token")
        host = headers.get("host", "")
        try:
            if not is_loopback(urlsplit(f"//{host}").hostname):
                return 400, "without a token, this server answers only to localhost"
        except ValueError:
            return 400, "the Host header is malformed"
        own = (None, f"http://{host}", f"https://{host}")  # The last is behind a proxy that adds TLS.
        foreign = headers.get("origin") not in own or headers.get("sec-fetch-site") == "cross-site"
        return (403, "requests from other sites are refused") if foreign and path.startswith("/api/") else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        responder = self._app
        if refusal:
            status, detail = refusal
            responder = JSONResponse({"detail": detail}, status)
        await responder(scope, receive, send_with_headers)

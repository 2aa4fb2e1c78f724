"""Lets in only those who may come in, and keeps other web sites from acting through their browsers."""

import ipaddress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from momentsearch.remote import LARGEST_UPLOAD
from momentsearch.server.replies import refusal
from momentsearch.server.service import Service
from momentsearch.server.sign_in import sign_in_page
from momentsearch.store.catalog import CatalogUnavailable

_OPEN_PATHS = "/api/health", "/sign-in", "/sign-out"
_LARGEST_FORM = 32 << 10
_LARGEST_BODY = LARGEST_UPLOAD * 3 // 2  # an image grows by a third in base64
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        left = _LARGEST_FORM if scope["path"] in _OPEN_PATHS else _LARGEST_BODY

        async def bounded() -> Message:
            nonlocal left
            if (left := left - len((message := await receive()).get("body", b""))) < 0:
                raise HTTPException(413, "The request is too large.")
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *_HEADERS]
            await send(message)

        if (refused := await self._refusal(scope, left)) is None:
            await self._app(scope, bounded, marked)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refused(scope, receive, marked)

    async def _refusal(self, scope: Scope, largest: int) -> Response | None:
        headers, service = Headers(scope=scope), self._service
        if not _is_ours(headers, any_host=service.needs_token):
            return refusal(403, "This server answers only its own page.")
        if scope["path"] not in _OPEN_PATHS:
            try:
                has_token = service.token_in(headers) is not None
                caller = await run_in_threadpool(service.caller, headers) if has_token else service.caller(headers)
            except CatalogUnavailable:
                return refusal(503, "The token cannot be checked, since the catalog does not answer.")
            if caller is None and scope["path"].startswith("/api/"):
                return refusal(401, "Send a valid token, as 'Authorization: Bearer TOKEN'.")
            if caller is None:
                return sign_in_page(f"{scope['path']}?{scope['query_string'].decode('latin-1')}".rstrip("?"))
            scope["caller"] = caller
        if int(headers.get("content-length", 0)) > largest:
            return refusal(413, f"The request is too large; an image may have up to {LARGEST_UPLOAD >> 20} MB.")
        return None


def _is_ours(headers: Headers, *, any_host: bool) -> bool:
    """A site that points its own name at us gets no token from the browser, so with tokens any name will do."""
    host, origin = headers.get("host", ""), headers.get("origin")
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    try:
        return (
            (any_host or is_loopback(urlsplit(f"//{host}").hostname))
            and not (foreign and headers.get("sec-fetch-dest") != "document")
            and (not origin or urlsplit(origin).netloc == host)
        )
    except ValueError:
        return False

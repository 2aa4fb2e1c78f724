"""The sign-in for browsers: a token goes in, and is kept in a cookie that scripts cannot read."""

import html
from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

router = APIRouter(include_in_schema=False)

_SIGNED_IN_S = 12 * 3600


def sign_in_page(then: str, message: str = "") -> Response:
    page = Template(Path(__file__).with_name("sign_in.html").read_text())
    return HTMLResponse(page.substitute(then=html.escape(then), message=message), 401, {"WWW-Authenticate": "Bearer"})


@router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    service, then = request.app.state.service, "/" + then.lstrip("/\\ \t\r\n")  # never on to another site
    if (caller := service.archive.tokens.holder(token)) is None:
        return sign_in_page(then, "That token is not known, or was revoked.")
    service.archive.as_seen_by(caller).record("sign-in", request.client.host if request.client else "")
    reply, secure = RedirectResponse(then, 303), request.headers.get("origin", "").startswith("https:")
    reply.set_cookie(service.cookie, token.strip(), _SIGNED_IN_S, httponly=True, samesite="lax", secure=secure)
    return reply


@router.get("/sign-in")
def form() -> Response:
    return sign_in_page("/")


@router.get("/sign-out")
def sign_out(request: Request) -> Response:
    (reply := RedirectResponse("/", 303)).delete_cookie(request.app.state.service.cookie)
    return reply

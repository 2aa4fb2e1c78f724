"""What the routes share: who is asking, and how answers and errors are written."""

import json
from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict

from momentsearch.archive import Archive
from momentsearch.core.errors import Busy, Forbidden, MomentSearchError, NotFound, UsageError

_CODES = {UsageError: 400, Forbidden: 403, NotFound: 404, Busy: 429}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


_REFUSAL = {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}
REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"content": {"application/json": {"schema": _REFUSAL}}} for code in (400, 401, 403, 404, 413, 422, 429, 503)
}


class AsciiJson(JSONResponse):
    """Escapes all that is not ASCII, since a file's name need not be valid UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(
            content, default=lambda own: own.isoformat() if isinstance(own, datetime) else vars_of(own)
        ).encode()


def vars_of(record: Any) -> dict[str, Any]:
    """One level of a dataclass, which is several times faster than `asdict` on a long result."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


async def _callers_archive(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Archive:
    return request.app.state.service.archive.as_seen_by(request.scope["caller"])


CallersArchive = Annotated[Archive, Depends(_callers_archive)]


def refusal(code: int, detail: str) -> AsciiJson:
    return AsciiJson({"detail": detail}, code, _ADVICE.get(code))


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(MomentSearchError)
    async def ours(_: Request, error: MomentSearchError) -> AsciiJson:
        return refusal(_CODES.get(type(error), 503), str(error))

    @app.exception_handler(OSError)
    async def disk(_: Request, error: OSError) -> AsciiJson:
        return refusal(503, f"The server cannot read or write a file: {error.strerror}.")

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> AsciiJson:
        fault = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}.")

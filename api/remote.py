"""Searches through a running server. It loads no model, and so starts at once."""

import base64
import json
import os
import secrets
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import httpx

from momentsearch.core.errors import Busy, Forbidden, MomentSearchError, NotFound, UsageError, first_line
from momentsearch.core.files import atomically, typed_path
from momentsearch.search.results import Moment, SearchResult

if TYPE_CHECKING:
    from momentsearch.search.request import SearchOptions

MOST_RESULTS = 10_000
LARGEST_UPLOAD = 20 << 20
_ERRORS = {400: UsageError, 401: Forbidden, 403: Forbidden, 404: NotFound, 413: UsageError, 422: UsageError, 429: Busy}


class RemoteArchive:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url, headers = url.rstrip("/"), {"Authorization": f"Bearer {token.strip()}"} if token else {}
        secure = self.url.lower().startswith("https:")
        try:
            # Plain HTTP goes through no proxy, which would see the token; and needs no certificates, which load slowly.
            self._client = httpx.Client(
                base_url=self.url,
                headers=headers,
                timeout=httpx.Timeout(600, connect=10),
                trust_env=secure,
                verify=secure,
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise UsageError(f"The address or the token is malformed ({first_line(error)}).") from error

    def search(self, query: str = "", **options: "Unpack[SearchOptions]") -> SearchResult:
        """As `Archive.search`."""
        given = {
            name.replace("every", "all"): _as_json(name, value) for name, value in options.items() if value is not None
        }
        return SearchResult.from_dict(self._ask("POST", "search", {"q": query, **given}))

    def status(self) -> dict[str, Any]:
        """As `momentsearch status --json` prints it."""
        return self._ask("GET", "status")

    def moment(self, video: "str | os.PathLike[str] | int", time_s: float) -> Moment:
        """As `Archive.moment`."""
        return Moment.from_dict(self._ask("POST", "moment", {"video": _as_json("video", video), "time_s": time_s}))

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, method: str, route: str, body: object = None) -> Any:
        try:
            content, headers = None if body is None else json.dumps(body), {"Content-Type": "application/json"}
            answer = (reply := self._client.request(method, f"/api/{route}", content=content, headers=headers)).json()
        except (httpx.HTTPError, ValueError) as error:
            raise MomentSearchError(f"No momentsearch answers at {self.url} ({first_line(error)}).") from error
        if reply.is_error:
            raise _ERRORS.get(reply.status_code, MomentSearchError)(answer.get("detail"))
        return answer


def _as_json(name: str, value: Any) -> Any:
    if name == "image":
        if hasattr(value, "save"):
            value.save(buffer := BytesIO(), "PNG", exif=value.getexif())
            value = buffer.getvalue()
        try:
            return base64.b64encode(value if isinstance(value, bytes) else typed_path(value).read_bytes()).decode()
        except OSError as error:
            raise UsageError(f"Cannot read the image ({error.strerror}); give a JPEG or PNG.") from error
    if isinstance(value, Moment):
        return {"video_id": value.video_id, "best_s": value.best_s, "box": value.box}
    if name == "video" and not isinstance(value, int):  # the server has another working folder
        return str(typed_path(value)) if value and typed_path(value).exists() else os.fspath(value)
    if name in ("zone", "region") and not isinstance(value, str):
        return ",".join(map(str, value))
    return value.isoformat() if isinstance(value, datetime) else value


@contextmanager
def announced(home: Path, url: str) -> Iterator[str]:
    """Tells the commands of this user on this host where the server is. Yields the secret that they will show."""
    note = {"url": url, "pid": os.getpid(), "secret": secrets.token_urlsafe(32), "settings": _settings_stamp(home)}
    with atomically(_note_path(home)) as scratch:
        scratch.touch(0o600)
        scratch.write_text(json.dumps(note))
    try:
        yield str(note["secret"])
    finally:
        _note_path(home).unlink(missing_ok=True)


def running_server(home: Path) -> RemoteArchive | None:
    """The server on this home, if there is one and it runs with the settings as they are now."""
    with suppress(OSError, ValueError, KeyError, httpx.HTTPError):
        note = json.loads(_note_path(home).read_text())
        if os.name == "posix":
            os.kill(note["pid"], 0)
        if note["settings"] == _settings_stamp(home):
            server = RemoteArchive(note["url"], note["secret"])
            if server._client.get("/api/me", timeout=2).is_success:
                return server
    return None


def _note_path(home: Path) -> Path:
    return home / f"server-{socket.gethostname()}.json"


def _settings_stamp(home: Path) -> list[object]:
    config, given = home / "config.toml", [os.environ.get(name, "") for name in ("MOMENTSEARCH_DATABASE_URL", "TZ")]
    return [config.stat().st_mtime_ns if config.exists() else 0, zlib.crc32(ascii(given).encode())]

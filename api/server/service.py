"""What one running server holds, for both its API and its page."""

import secrets
from collections.abc import Mapping

from starlette.requests import cookie_parser

from momentsearch.archive import Archive
from momentsearch.core.callers import OWNER, Caller
from momentsearch.server.metrics import Metrics
from momentsearch.server.runner import Runner

_PROXIED = "forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"


class Service:
    def __init__(self, archive: Archive, *, needs_token: bool, owner_secret: str) -> None:
        self.archive, self.needs_token, self._owner_secret = archive, needs_token, owner_secret
        self.runner, self.metrics = Runner(), Metrics()
        self.cookie = f"momentsearch-{archive.id[:8]}"  # browsers share a host's cookies among its ports

    def token_in(self, headers: Mapping[str, str]) -> str | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return (
            token.strip() if scheme.lower() == "bearer" else cookie_parser(headers.get("cookie", "")).get(self.cookie)
        )

    def caller(self, headers: Mapping[str, str]) -> Caller | None:
        """None for someone who has to sign in. It may ask the catalog, so that a revoked token ends at once."""
        if (token := self.token_in(headers)) is None:
            return None if self.needs_token or any(name in headers for name in _PROXIED) else OWNER
        if secrets.compare_digest(token.encode(errors="replace"), self._owner_secret.encode()):
            return OWNER
        return self.archive.tokens.holder(token)

"""The tokens that let people and tools use a server. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from momentsearch.core.callers import OWNER, Caller
from momentsearch.core.errors import UsageError
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import tokens

_LONGEST_NAME = 100
_BY_HASH = sa.select(tokens).where(tokens.c.hash == sa.bindparam("given"))


class Tokens:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def create(self, name: str, *, admin: bool = False, cameras: Sequence[str] = ()) -> str:
        """The new token. It cannot be shown again."""
        if not 0 < len(name := name.strip()) <= _LONGEST_NAME or name == OWNER.name:
            raise UsageError(f"A token needs a name of up to {_LONGEST_NAME} characters, other than '{OWNER.name}'.")
        token, only = f"ms_{secrets.token_urlsafe(32)}", [cameras] if isinstance(cameras, str) else list(cameras)
        values = dict(name=name, hash=_hashed(token), admin=admin, cameras=only, created=datetime.now(UTC))
        try:
            with self._catalog.writing() as connection:
                connection.execute(tokens.insert().values(values))
        except sa.exc.IntegrityError:
            raise UsageError(f"There is a token named '{name}'; revoke it, or choose another name.") from None
        return token

    def revoke(self, name: str) -> None:
        with self._catalog.writing() as connection:
            if not connection.execute(tokens.delete().filter_by(name=name.strip())).rowcount:
                raise UsageError(f"There is no token named '{name}'; `momentsearch token list` shows them.")

    def all(self) -> list[Caller]:
        with self._catalog.reading() as connection:
            return [_caller(row) for row in connection.execute(sa.select(tokens).order_by("name"))]

    def holder(self, token: str) -> Caller | None:
        with self._catalog.reading() as connection:
            row = connection.execute(_BY_HASH, {"given": _hashed(token.strip())}).first()
        return _caller(row) if row else None


def _caller(row: sa.Row) -> Caller:
    return Caller(row.name, row.admin, tuple(row.cameras))


def _hashed(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

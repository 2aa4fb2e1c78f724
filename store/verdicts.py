"""What people said of moments."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
import xxhash

from momentsearch.core.spans import Span
from momentsearch.store.tables import contents, verdicts, videos
from momentsearch.store.videos import Video


@dataclass(frozen=True, slots=True)
class Verdict:
    query: str
    video_id: int
    span: Span
    right: bool


def query_key(words: str) -> str:
    return xxhash.xxh3_128_hexdigest(words.casefold().rstrip(" .").encode())


_STANDING = (
    sa.select(verdicts, videos.c.id.label("holder_id"))
    .select_from(
        verdicts.join(contents, contents.c.digest == verdicts.c.digest).join(
            videos, videos.c.content_id == contents.c.id
        )
    )
    .order_by(verdicts.c.id)
)
_ON_QUERY = _STANDING.where(verdicts.c.query_key == sa.bindparam("key"))


def read_verdicts(connection: sa.Connection, words: str | None = None) -> list[Verdict]:
    """Those on one query, or all, for each video that holds what was judged."""
    rows = connection.execute(_STANDING) if words is None else connection.execute(_ON_QUERY, {"key": query_key(words)})
    return [Verdict(row.query, row.holder_id, Span(row.start_s, row.end_s), row.is_right) for row in rows]


def record_verdict(connection: sa.Connection, words: str, video: Video, span: Span, right: bool | None) -> None:
    """Replaces any earlier verdict on the same moment. None only withdraws."""
    same = {"query_key": query_key(words), "digest": video.digest}
    for row in connection.execute(sa.select(verdicts).filter_by(**same)).all():
        if span.matches(Span(row.start_s, row.end_s)):
            connection.execute(verdicts.delete().where(verdicts.c.id == row.id))
    if right is not None:
        facts = {"video_id": video.id, "start_s": span.start_s, "end_s": span.end_s, "created": datetime.now(UTC)}
        connection.execute(verdicts.insert().values(query=words, is_right=right, **same, **facts))

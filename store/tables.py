"""The catalog's tables as they are now. A change here needs a revision in migrations/versions."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

from momentsearch.core.files import printable


class FilePath(TypeDecorator[Path]):
    """Stored as bytes, because a file's name need not be valid text."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Path | None, dialect: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: bytes | None, dialect: Any) -> Any:
        return None if value is None else os.fsdecode(bytes(value))


class Message(TypeDecorator[str]):
    """Text that may quote a file's name."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return None if value is None else printable(value)


class Prose(TypeDecorator[str]):
    """Text of several lines."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return None if value is None else "\n".join(map(printable, value.expandtabs(4).splitlines()))


class Instant(TypeDecorator[datetime]):
    """Stored in UTC without a zone, which both databases keep alike."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()

archive = Table(
    "archive",
    metadata,
    Column("id", String(32), primary_key=True),
    # Rises with every change that a search must see.
    Column("generation", BigInteger, nullable=False),
    Column("encoder_id", String(32)),
    Column("encoder_name", Text),
)

folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", FilePath, nullable=False, unique=True),
    Column("timezone", Text),
    Column("offline", Message),
)

contents = Table(
    "contents",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", String(32), nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    Column("facts", JSON, nullable=False),
    sqlite_autoincrement=True,
)

IS_PARTIAL = contents.c.facts["keyframes_only"].as_boolean()

# Which shard answers for a content. Its rows in any other shard are dead.
placements = Table(
    "placements",
    metadata,
    Column("content_id", ForeignKey("contents.id"), primary_key=True),
    Column("encoder_id", String(32), primary_key=True),
    Column("shard", String(32), nullable=False, index=True),
)

videos = Table(
    "videos",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("folder_id", ForeignKey("folders.id"), nullable=False, index=True),
    Column("path", FilePath, nullable=False, unique=True),
    # Size and times at the last reading. While they stand, the file is not read again.
    Column("signature", Text),
    Column("content_id", ForeignKey("contents.id"), index=True),
    # Besides those that users see: outage, which they see as offline, and removed, which keeps a file out.
    Column("state", String(16), nullable=False),
    Column("error", Message),
    Column("state_since", Instant, nullable=False),
    Column("failures", Integer, nullable=False),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("started", Instant, nullable=False),
    Column("ended", Instant),
    Column("outcome", String(16), nullable=False),
    Column("error", Message),
    Column("report", JSON),
    # The local time at which it was due, for a run that a schedule started.
    Column("night", String(16), index=True),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("query", Message, nullable=False),
    Column("query_key", String(32), nullable=False, index=True),
    Column("video_id", ForeignKey("videos.id", ondelete="CASCADE"), nullable=False, index=True),
    # A verdict goes with the footage, since a recorder may rotate names, or reuse one.
    Column("digest", String(32), nullable=False),
    Column("start_s", Double, nullable=False),
    Column("end_s", Double, nullable=False),
    Column("is_right", Boolean, nullable=False),
    Column("created", Instant, nullable=False),
)

# Weights that won. The newest is in use, and rolling back removes it.
rerankers = Table(
    "rerankers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("file", Text, nullable=False),
    Column("encoder_id", String(32), nullable=False),
    Column("judged_by", Text, nullable=False),
    Column("gain", Double, nullable=False),
    Column("created", Instant, nullable=False),
)

saved_searches = Table(
    "saved_searches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Message, nullable=False, unique=True),
    Column("query", Message, nullable=False),
    Column("options", JSON, nullable=False),
    # Contents are numbered as they arrive, so those above this id are new to the search.
    Column("answered_through", Integer, nullable=False),
    Column("error", Message),
)

saved_moments = Table(
    "saved_moments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("search_id", ForeignKey("saved_searches.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("video_id", ForeignKey("videos.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("start_s", Double, nullable=False),
    Column("end_s", Double, nullable=False),
    Column("digest", String(32), nullable=False),
    Column("details", JSON, nullable=False),
    Column("seen", Boolean, nullable=False),
)

texts = Table(
    "texts",
    metadata,
    Column("video_id", ForeignKey("videos.id", ondelete="CASCADE"), primary_key=True),
    Column("source", String(16), primary_key=True),
    Column("recipe", Text, nullable=False),
    Column("origin", String(16)),
    Column("key", Text),
    Column("shard", String(32)),
    Column("error", Message),
    Column("failures", Integer, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Message, nullable=False, unique=True),
    Column("notes", Prose, nullable=False),
    Column("created_by", Message, nullable=False),
    Column("created", Instant, nullable=False),
    sqlite_autoincrement=True,
)

# Each row says all that is known of its moment, since it outlives the video.
case_moments = Table(
    "case_moments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("video_id", ForeignKey("videos.id", ondelete="SET NULL"), index=True),
    Column("note", Prose, nullable=False),
    Column("clip", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("added", Instant, nullable=False),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Message, primary_key=True),
    Column("hash", String(64), nullable=False, unique=True),
    Column("admin", Boolean, nullable=False),
    Column("cameras", JSON, nullable=False),
    Column("created", Instant, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Instant, nullable=False, index=True),
    Column("who", Message, nullable=False),
    Column("action", String(16), nullable=False),
    Column("detail", Message, nullable=False),
)

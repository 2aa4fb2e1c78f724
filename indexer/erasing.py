"""Erases videos, and all that was derived from them. No source file is touched, and no clip in a case."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.files import remove
from momentsearch.store.cache import MediaCache
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import contents, placements, saved_moments, texts, verdicts, videos

_AT_ONCE = 5000  # ids in one statement


def long_missing(catalog: Catalog, grace_days: float) -> Sequence[int]:
    long_gone = videos.c.state_since < datetime.now(UTC) - timedelta(grace_days)
    with catalog.reading() as connection:
        return connection.scalars(sa.select(videos.c.id).where(videos.c.state == "missing", long_gone)).all()


def erase_videos(catalog: Catalog, video_ids: Sequence[int], *, keep_out: bool) -> None:
    """Takes them out of the catalog; `erase_unheld` does the rest. With keep_out, later runs pass over their files."""
    for first in range(0, len(video_ids), _AT_ONCE):
        ids = video_ids[first : first + _AT_ONCE]
        with catalog.publishing() as connection:
            for cited in verdicts, saved_moments:  # these go with the footage, which a copy may still hold
                copy = sa.select(sa.func.min(videos.c.id)).select_from(videos.join(contents))
                heir = copy.where(contents.c.digest == cited.c.digest, videos.c.id.not_in(ids)).scalar_subquery()
                connection.execute(
                    cited.update().where(cited.c.video_id.in_(ids), heir.is_not(None)).values(video_id=heir)
                )
                theirs = cited.c.digest.in_(sa.select(contents.c.digest).join(videos).where(videos.c.id.in_(ids)))
                connection.execute(cited.delete().where(cited.c.video_id.in_(ids) | (theirs & heir.is_(None))))
            connection.execute(texts.delete().where(texts.c.video_id.in_(ids)))
            tombstone = dict(state="removed", content_id=None, error=None, state_since=datetime.now(UTC))
            connection.execute(
                (videos.update().values(tombstone) if keep_out else videos.delete()).where(videos.c.id.in_(ids))
            )


def erase_files(home: Path, digests: Collection[str]) -> None:
    for store in _stores(home):
        for digest in digests:
            remove(store / digest[:2] / digest)
    MediaCache(home, 0).erase(digests)
    remove(home / "training")


def erase_unheld(home: Path, catalog: Catalog, among: Collection[int] | None = None) -> None:
    """Lets go of the contents that no video holds. Compaction then rewrites the shards that they lay in."""
    with catalog.reading() as connection:
        free = sa.select(contents.c.id, contents.c.digest).where(
            ~sa.exists().where(videos.c.content_id == contents.c.id)
        )
        rows = [row for row in connection.execute(free) if among is None or row.id in among]
    if rows:
        erase_files(home, {row.digest for row in rows})  # first, so that a kill leaves none behind
        with catalog.publishing() as connection:
            for first in range(0, len(rows), _AT_ONCE):
                ids, digests = zip(*rows[first : first + _AT_ONCE], strict=True)
                connection.execute(placements.delete().where(placements.c.content_id.in_(ids)))
                connection.execute(texts.delete().where(sa.func.substr(texts.c.recipe, 1, 32).in_(digests)))
                connection.execute(contents.delete().where(contents.c.id.in_(ids)))


def erase_strays(home: Path, catalog: Catalog, encoder_ids: Collection[str | None], grace_days: float) -> None:
    """What killed runs, failed files and earlier encoders left behind, once nothing has come back for it."""
    with catalog.reading() as connection:
        digests = set(connection.scalars(sa.select(contents.c.digest)))
    strays = [(path, 1.0) for part in ("cache", "clips", "rerankers") for path in (home / part).glob(".partial-*")]
    for store in _stores(home):
        in_use = store.name in (*encoder_ids, "words")
        for group in store.glob("[0-9a-f][0-9a-f]"):
            names = os.listdir(group)  # noqa: PTH208 - a Path for each of 100,000 costs a second
            strays += [(group / name, max(grace_days, 1)) for name in names if not (in_use and name in digests)]
    for path, days in strays:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > days * 86_400:
                remove(path)


def _stores(home: Path) -> list[Path]:
    return [path for path in (*(home / "features").glob("[!.]*"), home / "words") if path.is_dir()]

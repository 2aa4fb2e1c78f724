"""Searches that every run answers on its new footage."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Unpack

import sqlalchemy as sa

from momentsearch.core.callers import Caller
from momentsearch.core.errors import UsageError
from momentsearch.core.spans import Span
from momentsearch.search.moments import moment_at
from momentsearch.search.ranking import are_apart
from momentsearch.search.request import Request, SearchOptions, tidy
from momentsearch.search.results import Moment
from momentsearch.search.searcher import Searcher, in_time_order
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import saved_moments, saved_searches

_KEPT_OPTIONS = "camera", "video", "hours", "weekdays", "zone", "source", "exclude"
_DETAILS = "score", "box", "best_s", "text", "sources"
_LONGEST_NAME = 200


@dataclass(frozen=True, slots=True)
class SavedSearch:
    name: str
    query: str
    options: dict[str, Any]
    new: int
    """Moments that nobody has marked as seen."""
    error: str | None


class SavedSearches:
    def __init__(self, catalog: Catalog, searcher: Searcher, caller: Caller) -> None:
        self._catalog, self._searcher, self._caller = catalog, searcher, caller

    def add(self, name: str, query: str, **options: Unpack[SearchOptions]) -> None:
        """From now on, each run keeps the confident matches in the footage that it adds."""
        given = {key: value for key, value in options.items() if value not in (None, False)}
        if other := [key for key in given if key not in _KEPT_OPTIONS]:
            raise UsageError(
                f"A saved search cannot have the option '{other[0]}'; it may have {', '.join(_KEPT_OPTIONS)}."
            )
        if not 0 < len(name := tidy(name)) <= _LONGEST_NAME:
            raise UsageError(f"A saved search needs a name of up to {_LONGEST_NAME} characters.")
        request, snapshot = Request.of(query, options), self._searcher.snapshot(self._caller)
        self._searcher.scope_of(snapshot, request.filters)
        given |= {key: getattr(request.filters, key) for key in ("video", "zone") if key in given}
        values = {
            "name": name,
            "query": request.words,
            "options": given,
            "answered_through": max(snapshot.shard_of, default=0),
        }
        try:
            with self._catalog.writing() as connection:
                connection.execute(saved_searches.insert().values(values))
        except sa.exc.IntegrityError:
            raise UsageError(f"There is a saved search named '{name}'; remove it, or choose another name.") from None

    def remove(self, name: str) -> None:
        self._caller.require_admin(of_all_cameras=True)
        with self._catalog.writing() as connection:
            connection.execute(saved_searches.delete().where(saved_searches.c.id == _id_of(connection, name)))

    def all(self) -> list[SavedSearch]:
        held = self._searcher.snapshot(self._caller).holders
        with self._catalog.reading() as connection:
            unseen = sa.select(saved_moments.c.search_id, saved_moments.c.digest).where(~saved_moments.c.seen)
            new = Counter(search_id for search_id, digest in connection.execute(unseen) if digest in held)
            rows = connection.execute(sa.select(saved_searches).order_by("name")).all()
        return [
            SavedSearch(row.name, row.query, row.options, new[row.id], None if self._caller.cameras else row.error)
            for row in rows
            if not self._caller.cameras
            or ("video" not in row.options and self._caller.sees(row.options.get("camera", self._caller.cameras[0])))
        ]

    def moments(
        self, name: str, *, seen_too: bool = False, mark_seen: bool = False, limit: int | None = None
    ) -> list[Moment]:
        """What is new, in time order; with a limit, those found last."""
        snapshot, moments = self._searcher.snapshot(self._caller), []
        holders = snapshot.holders
        with self._catalog.writing() if mark_seen else self._catalog.reading() as connection:
            own = (
                saved_moments.c.search_id == _id_of(connection, name),
                sa.true() if seen_too else ~saved_moments.c.seen,
            )
            found = connection.execute(sa.select(saved_moments).where(*own).order_by(saved_moments.c.id.desc()))
            rows = [row for row in found if row.digest in holders][:limit]
            if mark_seen and rows:
                shown = saved_moments.update().where(saved_moments.c.id == sa.bindparam("shown"))
                connection.execute(shown.values(seen=True), [{"shown": row.id} for row in rows])
        for row in rows:
            if pieces := snapshot.timelines.pieces(holders[row.digest], Span(row.start_s, row.end_s)):
                details: dict[str, Any] = {
                    key: tuple(value) if isinstance(value, list) else value for key, value in row.details.items()
                }
                moments.append(replace(moment_at(pieces), **details))
        return in_time_order(moments, snapshot)

    def answer(self) -> dict[str, int]:
        """Searches the footage that each has not seen, and returns how many new moments each has gained."""
        with self._catalog.reading() as connection:
            searches = connection.execute(sa.select(saved_searches)).all()
        if not searches:
            return {}
        snapshot, gained = self._searcher.snapshot(), {}
        # What has only its keyframes indexed stays new until the full pass.
        waiting = [
            (video.content_id or 0) - 1 for video in snapshot.videos if video.is_partial and video.state == "indexed"
        ]
        newest = min([max(snapshot.shard_of, default=0), *waiting])
        for search in (search for search in searches if search.answered_through < newest):
            request = Request.of(search.query, search.options | {"every": True})
            request = replace(request, filters=replace(request.filters, contents=(search.answered_through, newest)))
            outcome: dict[str, object]
            try:
                moments, outcome = self._searcher.search(request).moments, {"answered_through": newest, "error": None}
            except UsageError as error:  # its camera is gone, say; the footage stays new to it until that is mended
                moments, outcome = [], {"error": str(error)}
            with self._catalog.writing() as connection:
                if connection.execute(saved_searches.update().filter_by(id=search.id).values(outcome)).rowcount:
                    gained[search.name] = sum(
                        _keep(connection, search.id, moment, snapshot.video(moment.video_id).digest)
                        for moment in moments
                    )
        return gained


def _keep(connection: sa.Connection, search_id: int, moment: Moment, digest: str | None) -> bool:
    """A file that grew is searched again, and a moment already kept then only gets its new end."""
    same = {"search_id": search_id, "digest": digest}
    span = {"start_s": moment.start_s, "end_s": moment.end_s}
    for row in connection.execute(sa.select(saved_moments).filter_by(**same)).all():
        if abs(row.start_s - moment.start_s) < 2 and not are_apart(row.details["box"], moment.box):
            connection.execute(saved_moments.update().filter_by(id=row.id).values(span))
            return False
    details = {name: getattr(moment, name) for name in _DETAILS}
    connection.execute(
        saved_moments.insert().values(video_id=moment.video_id, details=details, seen=False, **same, **span)
    )
    return True


def _id_of(connection: sa.Connection, name: str) -> int:
    if (found := connection.scalar(sa.select(saved_searches.c.id).filter_by(name=tidy(name)))) is None:
        raise UsageError(f"There is no saved search named '{name}'; `momentsearch saved` lists them.")
    return found

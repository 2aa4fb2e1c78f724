"""Keeps cases in the catalog, and their clips in the home folder."""

import uuid
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from momentsearch.cases.packing import pack
from momentsearch.cases.records import Case, CaseMoment, SourceFile
from momentsearch.core.errors import Forbidden, NotFound, UsageError
from momentsearch.core.files import sha256, signature_of, typed_path
from momentsearch.core.spans import Span
from momentsearch.export import check_target, cut_from_video
from momentsearch.search.moments import moment_at
from momentsearch.search.request import LONGEST_QUERY, tidy
from momentsearch.search.results import Moment
from momentsearch.store.tables import case_moments, cases
from momentsearch.store.timeline import Piece

if TYPE_CHECKING:
    from momentsearch.context import Context, PathLike

LONGEST_NAME, LONGEST_NOTE, LONGEST_CLIP_S = 200, 20_000, 3600


class Cases:
    """A case is named by its name or its id."""

    def __init__(self, context: "Context") -> None:
        self._context, self._catalog, self._clips = context, context.catalog, context.home / "clips"

    def create(self, name: str, notes: str = "") -> Case:
        values = dict(
            name=self._as_spelt(_checked_name(name)),
            notes=_checked_note(notes),
            created=datetime.now(UTC),
            created_by=self._context.caller.name,
        )
        try:
            with self._catalog.writing() as connection:
                case_id = connection.execute(cases.insert().values(values).returning(cases.c.id)).scalar_one()
        except sa.exc.IntegrityError:
            raise UsageError(f"There is a case named '{name}'; choose another name.") from None
        return self.get(case_id)

    def all(self) -> list[Case]:
        """The newest first."""
        return self._read(sa.true())

    def get(self, case: str | int) -> Case:
        if not (
            found := self._read(cases.c.id == case if isinstance(case, int) else cases.c.name == self._as_spelt(case))
        ):
            raise NotFound(f"There is no case '{case}'; `momentsearch case list` shows them.")
        return found[0]

    def add(self, case: str | int, moment: Moment, *, note: str = "", query: str = "") -> CaseMoment:
        """Stores the moment's clip and its sources' hashes. A case of a new name is made."""
        snapshot, note, span = self._context.snapshot(), _checked_note(note), Span(moment.start_s, moment.end_s)
        if span.length_s > LONGEST_CLIP_S:
            raise UsageError(f"A moment in a case may last up to {LONGEST_CLIP_S // 60} minutes; shorten it.")
        cut, clip = cut_from_video(snapshot, snapshot.video(moment.video_id), span), f"{uuid.uuid4().hex}.mp4"
        name = self.get(case).name if isinstance(case, int) else self._as_spelt(_checked_name(case))
        with self._catalog.reading() as connection:
            if connection.scalar(sa.select(cases.c.id).filter_by(name=name)) and not self._read(cases.c.name == name):
                raise UsageError("That name is taken; choose another.")
        with self._context.exports.taken():
            sources = [asdict(_source(piece)) for piece in cut.pieces]
            cut.write(self._clips / clip)
        whole, first, now = moment_at(cut.pieces), cut.pieces[0].video, datetime.now(UTC)
        details = {
            key: getattr(whole, key) for key in ("video", "camera", "start_s", "end_s", "start_time", "end_time")
        }
        details |= dict(
            query=tidy(query[:LONGEST_QUERY]), gaps=cut.notes, added_by=self._context.caller.name, sources=sources
        )
        details |= dict(
            clip_name=cut.name,
            clip_sha256=sha256(self._clips / clip),
            digests=[piece.video.digest for piece in cut.pieces],
        )
        try:
            with self._catalog.writing() as connection:
                case_id = connection.scalar(sa.select(cases.c.id).filter_by(name=name)) or connection.scalar(
                    cases.insert()
                    .values(name=name, notes="", created=now, created_by=self._context.caller.name)
                    .returning(cases.c.id)
                )
                values = dict(case_id=case_id, video_id=first.id, note=note, clip=clip, details=details, added=now)
                moment_id = connection.execute(
                    case_moments.insert().values(values).returning(case_moments.c.id)
                ).scalar_one()
        except BaseException as error:
            (self._clips / clip).unlink()
            if isinstance(error, sa.exc.IntegrityError):
                raise UsageError("The case or the video changed meanwhile; add the moment again.") from None
            raise
        self._context.record("case", f"added {cut.name} to {name}")
        return self._moment(self._row(moment_id))

    def describe(self, case: str | int, notes: str) -> None:
        change = cases.update().filter_by(id=self._whole(case).id).values(notes=_checked_note(notes))
        with self._catalog.writing() as connection:
            connection.execute(change)
        self._context.record("case", f"changed the notes on the case {case}")

    def annotate(self, moment_id: int, note: str) -> None:
        """Only an admin or whoever added the moment may."""
        change = case_moments.update().filter_by(id=self._own_row(moment_id).id).values(note=_checked_note(note))
        with self._catalog.writing() as connection:
            connection.execute(change)
        self._context.record("case", f"changed the note on moment {moment_id}")

    def drop(self, moment_id: int) -> None:
        """Takes a moment out of its case, and deletes its clip. Only an admin or whoever added it may."""
        row = self._own_row(moment_id)
        with self._catalog.writing() as connection:
            connection.execute(case_moments.delete().filter_by(id=row.id))
        (self._clips / row.clip).unlink(missing_ok=True)
        self._context.record("case", f"deleted {row.details['clip_name']}")

    def remove(self, case: str | int) -> None:
        """Deletes the case with all its clips."""
        self._context.caller.require_admin()
        for moment in (found := self._whole(case)).moments:
            self.drop(moment.id)
        with self._catalog.writing() as connection:
            connection.execute(cases.delete().filter_by(id=found.id))

    def clip(self, moment_id: int) -> Path:
        row = self._row(moment_id)
        if not (path := self._clips / row.clip).is_file():
            raise NotFound(f"The clip {row.details['clip_name']} is gone from {self._clips}; restore it from a backup.")
        self._context.record("view", f"{row.details['clip_name']}, in a case")
        return path

    def export(self, case: str | int, output: "PathLike", *, overwrite: bool = False) -> Path:
        """Writes a zip of the clips, a CSV, an HTML report and a manifest."""
        found, target = self.get(case), typed_path(output)
        check_target(self._context.searcher.videos(), target, (".zip",), overwrite=overwrite)
        with self._context.exports.taken():
            pack(found, [self._clips / self._row(moment.id).clip for moment in found.moments], target)
        self._context.record("export", f"the case {found.name}")
        return target

    def _as_spelt(self, name: str) -> str:
        """As the case of this name has it, whatever the capitals."""
        with self._catalog.reading() as connection:
            names = connection.scalars(sa.select(cases.c.name)).all()
        return next((own for own in names if own.casefold() == tidy(name).casefold()), tidy(name))

    def _whole(self, case: str | int) -> Case:
        found, caller = self.get(case), self._context.caller
        with self._catalog.reading() as connection:
            count = connection.scalar(sa.select(sa.func.count()).where(case_moments.c.case_id == found.id))
            maker = connection.scalar(sa.select(cases.c.created_by).filter_by(id=found.id))
        if caller.cameras and (maker != caller.name or count != len(found.moments)):
            raise Forbidden("A token that is limited to cameras can change only its own cases as a whole.")
        return found

    def _read(self, which: Any) -> list[Case]:
        with self._catalog.reading() as connection:
            rows, held = (
                connection.execute(sa.select(cases).where(which).order_by(cases.c.id.desc())).all(),
                defaultdict(list),
            )
            for row in connection.execute(sa.select(case_moments).join(cases).where(which).order_by(case_moments.c.id)):
                held[row.case_id].append(row)
        found = []
        for row in rows:
            moments = [self._moment(own) for own in held[row.id] if self._context.caller.sees(own.details["camera"])]
            own = not (caller := self._context.caller).cameras or row.created_by == caller.name
            if moments or own:
                notes = row.notes if own else ""  # they may speak of any camera
                found.append(Case(row.id, row.name, notes, row.created.isoformat(timespec="seconds"), moments))
        return found

    def _own_row(self, moment_id: int) -> sa.Row:
        if (row := self._row(moment_id)).details["added_by"] != self._context.caller.name:
            self._context.caller.require_admin()
        return row

    def _row(self, moment_id: int) -> sa.Row:
        with self._catalog.reading() as connection:
            row = connection.execute(sa.select(case_moments).filter_by(id=moment_id)).first()
        if row is None or not self._context.caller.sees(row.details["camera"]):
            raise NotFound(f"No case has a moment {moment_id}.")
        return row

    def _moment(self, row: sa.Row) -> CaseMoment:
        details = dict(row.details)
        holder = self._context.snapshot().holders.get(details.pop("digests")[0])
        details |= {"video": holder.path} if holder else {}
        details["sources"] = [SourceFile(**source) for source in details["sources"]]
        added = row.added.isoformat(timespec="seconds")
        return CaseMoment(id=row.id, video_id=holder.id if holder else None, note=row.note, added=added, **details)


def _source(piece: Piece) -> SourceFile:
    status, span = (path := piece.video.source().path).stat(), piece.span
    times = round(span.start_s, 3), round(span.end_s, 3), *map(piece.video.clock_time, (span.start_s, span.end_s))
    return SourceFile(str(path), _sha256(path, signature_of(status)), status.st_size, *times)  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _sha256(path: Path, signature: str) -> str:
    return sha256(path)


def _checked_name(name: str) -> str:
    if len(name) > LONGEST_NAME or not tidy(name):
        raise UsageError(f"A case needs a name of up to {LONGEST_NAME} characters.")
    return tidy(name)


def _checked_note(note: str) -> str:
    if len(note) > LONGEST_NOTE:
        raise UsageError(f"The note has {len(note):,} characters; shorten it to {LONGEST_NOTE:,} or fewer.")
    return note

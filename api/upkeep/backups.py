"""A backup is one zip: the catalog as SQLite, and every file that cannot be rebuilt from the others."""

import json
import re
import shutil
import tempfile
import tomllib
import zipfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.errors import UsageError, first_line
from momentsearch.core.files import atomically, read_text, require_format
from momentsearch.core.settings import load_settings
from momentsearch.encoders.models import Models
from momentsearch.export import check_target
from momentsearch.store import tables
from momentsearch.store.catalog import Catalog
from momentsearch.upkeep.rebuilding import rebuild

FORMAT = 1
_PARTS = "features", "words", "clips", "rerankers"
_MEMBER = re.compile(rf"(?:{'|'.join(_PARTS)})(?:/\w[\w.-]*)+")
_ROWS_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class Backup:
    path: str
    videos: int
    notes: list[str]


def back_up(context: Context, target: Path, *, overwrite: bool) -> Backup:
    """It takes no lock. The catalog is copied first, and a file that it names never changes afterwards."""
    check_target([], target, (".zip",), overwrite=overwrite)
    home = context.home
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=home) as folder, atomically(target) as scratch:
        with (
            closing(Catalog(Path(folder), paired=False)) as copy,
            context.catalog.reading() as source,
            copy.writing() as copied,
        ):
            _copy_rows(source, copied, keep_access=False)
            count = _count(copied, tables.videos)
            clips = set(copied.scalars(sa.select(tables.case_moments.c.clip)))
        scratch.touch(0o600)
        with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as bundle:
            bundle.writestr("backup.json", json.dumps({"format": FORMAT}))
            bundle.write(Path(folder) / "catalog.sqlite", "catalog.sqlite", zipfile.ZIP_DEFLATED, 1)
            for path in home / "config.toml", *(path for part in _PARTS for path in (home / part).rglob("[!.]*.*")):
                with suppress(FileNotFoundError):  # erased just now
                    bundle.write(path, path.relative_to(home))
                    clips.discard(path.name)
    notes = [f"Clips of cases that were not there to back up: {len(clips)}."] * bool(clips)
    return Backup(str(target), count, notes)


def restore(path: Path, home: Path, *, replace: bool) -> Backup:
    """The index is built beside the one in use, and one transaction then switches a running server to it."""
    try:
        with zipfile.ZipFile(path) as bundle, tempfile.TemporaryDirectory(prefix=".partial-", dir=home) as folder:
            require_format(path, json.loads(bundle.read("backup.json"))["format"], FORMAT)
            if damaged := bundle.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            bundle.extract("catalog.sqlite", folder)
            return _restore(bundle, Path(folder), home, replace)
    except (zipfile.BadZipFile, zlib.error, KeyError, FileNotFoundError, IsADirectoryError) as error:
        raise UsageError(f"{path} is not a whole backup ({first_line(error)}).") from error


def _restore(bundle: zipfile.ZipFile, folder: Path, home: Path, replace: bool) -> Backup:
    notes, settings = [], load_settings(home)
    with closing(Catalog(home, settings.catalog.url, paired=False)) as target, target.sole_writer():
        with target.reading() as connection:
            in_use = any(_count(connection, table) for table in (tables.videos, tables.cases))
        if (in_use or any((home / "index").glob("*"))) and not replace:
            raise UsageError(f"{home} or its catalog holds an archive; restore into a new one, or give --replace.")
        if "config.toml" in bundle.namelist():
            saved = load_settings(Path(bundle.extract("config.toml", folder)).parent)
            # The old catalog's address must not lead the restored home back to it.
            if not (home / "config.toml").exists() and not tomllib.loads(read_text(folder / "config.toml")).get(
                "catalog", {}
            ).get("url"):
                shutil.copy(folder / "config.toml", home)
                settings = saved
            elif saved != settings:
                notes.append(
                    f"Its settings are in {shutil.copy(folder / 'config.toml', home / 'config.restored.toml')}."
                )
        for member in filter(_MEMBER.fullmatch, bundle.namelist()):
            with atomically(home / member) as scratch, bundle.open(member) as stored, scratch.open("wb") as file:
                shutil.copyfileobj(stored, file)
        models = Models(home, settings.encoder.device)
        with closing(Catalog(folder, paired=False)) as staged:
            rebuild(home, staged, settings, models, sweep=False)
            with staged.reading() as source, target.publishing() as connection:
                _copy_rows(source, connection, keep_access=True)
                count = _count(connection, tables.videos)
                target.claim_home()
                named = set(connection.scalars(sa.select(tables.case_moments.c.clip)))
        rebuild(home, target, settings, models)
    if others := [path for path in (home / "clips").glob("[!.]*.mp4") if path.name not in named]:
        (aside := home / "replaced-clips").mkdir(exist_ok=True)
        for path in others:
            path.replace(aside / path.name)
        notes.append(f"{len(others)} clips of cases that the backup does not have are now in {aside}.")
    return Backup(str(bundle.filename), count, notes)


def _copy_rows(source: sa.Connection, target: sa.Connection, *, keep_access: bool) -> None:
    """With keep_access, the target keeps the tokens and audit log that it has: a restore must not undo a revocation."""
    served = keep_access and any(_count(target, table) for table in (tables.tokens, tables.audit))
    kept = [tables.archive, *[tables.tokens, tables.audit] * served]
    copied = [table for table in tables.metadata.sorted_tables if table not in kept]
    for table in reversed(copied):
        target.execute(table.delete())
    for table in copied:
        for rows in source.execute(sa.select(table)).mappings().partitions(_ROWS_AT_ONCE):
            target.execute(table.insert(), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and "id" in table.c:
            sequence = sa.func.pg_get_serial_sequence(table.name, "id")
            highest = sa.select(sa.func.max(table.c.id)).scalar_subquery()
            target.execute(sa.select(sa.func.setval(sequence, sa.func.greatest(sa.func.nextval(sequence), highest))))
    encoder = source.execute(sa.select(tables.archive.c.encoder_id, tables.archive.c.encoder_name)).mappings().one()
    target.execute(tables.archive.update().values(dict(encoder)))
    # New contents take the ids after those that are here, and must count as new.
    newest, through = (
        target.scalar(sa.select(sa.func.max(tables.contents.c.id))) or 0,
        tables.saved_searches.c.answered_through,
    )
    target.execute(tables.saved_searches.update().where(through > newest).values(answered_through=newest))


def _count(connection: sa.Connection, table: sa.Table) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()

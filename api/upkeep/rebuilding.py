"""Brings the shards in line with the catalog, outside a run."""

from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.errors import MomentSearchError
from momentsearch.core.settings import Settings
from momentsearch.encoders.models import Models
from momentsearch.indexer.publishing import Publisher
from momentsearch.indexer.report import IndexReport
from momentsearch.indexer.word_publishing import WordPublisher
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import archive, placements


def rebuild(home: Path, catalog: Catalog, settings: Settings, models: Models, *, sweep: bool = True) -> None:
    with catalog.writing() as connection:
        state = connection.execute(sa.select(archive)).one()
        # An index that a new encoder has begun is built again from its features by the next run.
        connection.execute(placements.delete().where(placements.c.encoder_id != state.encoder_id))
    if state.encoder_id is None:
        return
    if (encoder := models.encoder(state.encoder_name)).id != state.encoder_id:
        raise MomentSearchError(f"The weights of '{encoder.name}' are not those that made the index.")
    report = IndexReport()
    for one in (
        Publisher(home, catalog, encoder, report),
        WordPublisher(home, catalog, models, settings.words.text_model, report),
    ):
        one.compact()
        if sweep:
            one.sweep()
    for cause in report.failures.values():
        raise MomentSearchError(cause)

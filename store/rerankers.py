"""The rerankers that were trained on this archive and won."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from momentsearch.store.tables import archive, rerankers


@dataclass(frozen=True, slots=True)
class Winner:
    id: int
    kind: str
    file: str
    encoder_id: str
    judged_by: str
    gain: float
    created: datetime

    def __str__(self) -> str:
        return f"weights trained on {self.created:%Y-%m-%d}: {self.gain:+.1f} points on {self.judged_by}"


def read_winners(connection: sa.Connection) -> list[Winner]:
    """Those for the encoder that made the index, the newest first."""
    query = sa.select(rerankers).join(archive, archive.c.encoder_id == rerankers.c.encoder_id)
    return [Winner(**row) for row in connection.execute(query.order_by(rerankers.c.id.desc())).mappings()]


def chosen(winners: list[Winner], name: str) -> tuple[str, Winner | None]:
    """The kind that a reranker's name means, and its trained weights; None stands for the starter weights."""
    winner = next((winner for winner in winners if name in ("auto", winner.kind)), None)
    return winner.kind if winner else "acrn" if name == "auto" else name, winner


def weights_path(home: Path, file: str | None = None) -> Path:
    return home / "rerankers" / (file or f"{uuid.uuid4().hex}.safetensors")


def add_winner(connection: sa.Connection, **values: object) -> None:
    connection.execute(rerankers.insert().values(created=datetime.now(UTC), **values))

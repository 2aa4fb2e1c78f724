"""Each video's words: what is said, and what is on the screen."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "texts",
        sa.Column("video_id", sa.Integer, sa.ForeignKey("videos.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("source", sa.String(16), primary_key=True),
        sa.Column("recipe", sa.Text, nullable=False),
        sa.Column("origin", sa.String(16)),
        sa.Column("key", sa.Text),
        sa.Column("shard", sa.String(32)),
        sa.Column("error", sa.Text),
        sa.Column("failures", sa.Integer, nullable=False),
    )

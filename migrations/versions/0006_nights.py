"""Which night a run was."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("night", sa.String(16)))
    op.create_index("ix_runs_night", "runs", ["night"])

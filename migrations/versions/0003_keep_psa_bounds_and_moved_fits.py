"""Keep a PSA that is only a limit, and whether an infrared fit was moved by hand."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("cases", sa.Column("psa_bound", sa.String()))
    op.add_column(
        "infrared_fits", sa.Column("moved", sa.Boolean(), nullable=False, server_default=sa.false())
    )

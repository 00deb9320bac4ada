"""Make the audit trail append-only."""

from alembic import op

revision = "0002"
down_revision = "0001"

REFUSAL = "'The audit trail is append-only.'"


def upgrade() -> None:
    if op.get_context().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_refuses_{change} BEFORE {change} ON audit_events "
                f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
            )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {REFUSAL}; END $$"
    )
    op.execute(
        "CREATE TRIGGER audit_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events "
        "EXECUTE FUNCTION refuse_audit_change()"
    )

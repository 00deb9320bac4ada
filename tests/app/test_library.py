from sqlalchemy import func, select

from app.audit import trail
from app.audit.tables import AuditEvent

EVENTS = select(func.count(AuditEvent.id))


def record_an_event(library):
    with library.write() as db:
        trail.record(db, None, "viewed", "case:1")


def test_a_reader_does_not_see_what_is_committed_while_it_reads(library):
    with library.read() as db:
        assert db.scalar(EVENTS) == 0
        record_an_event(library)
        assert db.scalar(EVENTS) == 0
    with library.read() as db:
        assert db.scalar(EVENTS) == 1

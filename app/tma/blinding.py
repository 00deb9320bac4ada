"""Who is shown which prediction, and the record of it that lets a reading say whether it was blind."""

from collections.abc import Iterable, Sequence

from sqlalchemy import insert, select

from app.accounts.tables import User
from app.db import Session
from app.errors import Conflict
from app.tma.outcomes import Outcome, Status
from app.tma.tables import Core, Sighting


def is_hidden(outcome: Outcome, user: User) -> bool:
    """The blind sample is hidden from all who may read it, and any core from a reader in blind mode."""
    core = outcome.core
    if not user.can_edit or core.array.signed_off_at or not core.has_tissue:
        return False
    if outcome.is_sampled and outcome.awaits_reading:
        return True
    return user.blind and not any(each.reader_id == user.id and not each.undone_at for each in core.readings)


def conceal(db: Session, outcomes: Sequence[Outcome], user: User) -> set[int]:
    """The ids of the cores whose scores this user may not see. The others are noted as seen."""
    hidden = {outcome.core.id for outcome in outcomes if is_hidden(outcome, user)}
    note_seen(db, (outcome for outcome in outcomes if outcome.core.id not in hidden), user)
    return hidden


def note_seen(db: Session, outcomes: Iterable[Outcome], user: User) -> None:
    shown = {outcome.core.id for outcome in outcomes if outcome.score and user.can_edit}
    before = select(Sighting.core_id).where(Sighting.user_id == user.id, Sighting.core_id.in_(shown))
    if not (new := shown - set(db.scalars(before))):
        return

    def write(writer: Session) -> None:
        if still_there := writer.scalars(select(Core.id).where(Core.id.in_(new))).all():
            writer.execute(
                insert(Sighting), [{"core_id": core_id, "user_id": user.id} for core_id in still_there]
            )

    def write_later() -> None:
        with db.library.write() as writer:
            write(writer)

    write(db) if db.writable else db.after_commit(write_later)


def has_seen(db: Session, core: Core, user: User) -> bool:
    return db.scalar(select(Sighting.id).filter_by(core_id=core.id, user_id=user.id).limit(1)) is not None


def require_shown(db: Session, outcome: Outcome, user: User) -> None:
    if conceal(db, [outcome], user):
        raise Conflict("This core is read blind. Its prediction is shown once you have scored it.")
    if may_become_hidden(outcome, user):
        raise Conflict("This core may be read blind. Ask again once it has been scored.")


def may_become_hidden(outcome: Outcome, user: User) -> bool:
    """A core that waits to be scored again may return to the sample, and its earlier results would show."""
    core = outcome.core
    return user.can_edit and outcome.status is Status.WAITING and core.lot < core.array.sample_share

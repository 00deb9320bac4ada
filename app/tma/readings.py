"""What people say of a core: their scores, and their corrections of single nuclei."""

import shapely

from acinus.errors import AcinusError
from acinus.quickscore.scales import check_reading
from app.accounts.tables import User
from app.audit import trail
from app.db import Session, now
from app.errors import Conflict, Forbidden, NotFound
from app.tma import blinding, scoring
from app.tma.access import require_open
from app.tma.forms import CorrectionIn, ReadingIn
from app.tma.outcomes import Outcome
from app.tma.tables import Core, CoreReading, CoreState, NucleusCorrection, Picked, ReadingKind

MOST_CORRECTIONS = 2000


def record(db: Session, core: Core, form: ReadingIn, *, by: User) -> CoreReading:
    outcome = Outcome(core)
    if not form.second:
        require_open(core.array)
    elif not outcome.reader or form.accept:
        raise Conflict("A second reading is of a core that a reader has scored, and accepts no prediction.")
    if not core.has_tissue:
        raise Conflict("There is no core at this position.")
    has_scores = (form.qsp, form.qss, form.percent) != (None, None, None)
    if has_scores + bool(form.unscorable_reason) + bool(form.accept) != 1:
        raise AcinusError(
            "Give QSP and QSS, or a reason why the core is unscorable, or accept the prediction."
        )
    qsp, qss, reason = form.qsp, form.qss, form.unscorable_reason or None
    if form.accept:
        if not outcome.result or not outcome.score or outcome.result.id != form.accept:
            raise Conflict("The prediction has changed since it was shown. Look at it again.")
        if blinding.is_hidden(outcome, by):
            raise Conflict("This core is read blind, so it needs your own scores.")
        qsp, qss, reason = outcome.score.qsp, outcome.score.qss, outcome.score.reason
    elif has_scores:
        if qsp is None or qss is None:
            raise AcinusError("Give both QSP and QSS.")
        check_reading(qsp, qss, form.percent)
    picked, chance = (Picked.SECOND, 1.0) if form.second else _how_picked(outcome)
    reading = CoreReading(
        reader_id=by.id,
        reader_name=by.name,
        kind=ReadingKind.ACCEPTED if form.accept else ReadingKind.ENTERED,
        qsp=qsp,
        qss=qss,
        percent=form.percent,
        unscorable_reason=reason,
        saw_suggestion=bool(form.accept) or blinding.has_seen(db, core, by),
        picked=picked,
        chance=chance,
    )
    return _add(db, core, reading, by)


def record_imported(
    db: Session,
    core: Core,
    *,
    qsp: int,
    qss: int,
    percent: float | None = None,
    reader_name: str = "",
    by: User | None,
) -> CoreReading:
    """A score that was given before Acinus saw the core."""
    require_open(core.array)
    check_reading(qsp, qss, percent)
    reading = CoreReading(
        reader_name=reader_name or "imported",
        kind=ReadingKind.IMPORTED,
        qsp=qsp,
        qss=qss,
        percent=percent,
        saw_suggestion=False,
        picked=Picked.CHOSEN,
        chance=1.0,
    )
    return _add(db, core, reading, by)


def _how_picked(outcome: Outcome) -> tuple[Picked, float]:
    if outcome.is_sampled:
        return Picked.SAMPLE, outcome.core.array.sample_share
    return Picked.FLAGGED if outcome.is_doubtful else Picked.CHOSEN, 1.0


def _add(db: Session, core: Core, reading: CoreReading, by: User | None) -> CoreReading:
    reading.core_id, reading.result_id = core.id, core.result.id if core.result else None
    db.add(reading)
    db.flush()
    db.expire(core, ["readings"])
    trail.record(db, by, "scored", core.subject, reading.kind)
    return reading


def undo(db: Session, core: Core, reading_id: int, *, by: User) -> None:
    reading = next((each for each in core.readings if each.id == reading_id), None)
    if reading is None:
        raise NotFound("There is no such reading.")
    if reading.picked is not Picked.SECOND:
        require_open(core.array)
    if reading.reader_id != by.id and not by.is_admin:
        raise Forbidden("Only its author or an admin can undo a reading. Add your own instead.")
    reading.undone_at = reading.undone_at or now()
    trail.record(db, by, "undid a reading", core.subject)


def correct(db: Session, core: Core, form: CorrectionIn, *, by: User) -> NucleusCorrection:
    require_open(core.array)
    if core.state is not CoreState.MEASURED:
        raise Conflict("Nuclei can be corrected once the core has been scored.")
    if not scoring.outline(core).intersects(shapely.Point(form.x, form.y)):
        raise AcinusError("That lies outside this core.")
    if len(scoring.corrections_of(db, core)) >= MOST_CORRECTIONS:
        raise AcinusError(
            f"A core may have {MOST_CORRECTIONS:,} corrections. Draw regions, or score it by eye."
        )
    db.add(correction := NucleusCorrection(core_id=core.id, by_id=by.id, **form.model_dump()))
    scoring.renew(db, [core])
    trail.record(db, by, "corrected a nucleus", core.subject)
    return correction


def remove_correction(db: Session, core: Core, correction_id: int, *, by: User) -> None:
    require_open(core.array)
    correction = db.find(NucleusCorrection, correction_id, what="correction")
    if correction.core_id != core.id or correction.removed_at:
        raise NotFound("There is no such correction.")
    correction.removed_at = now()
    scoring.renew(db, [core])
    trail.record(db, by, "undid a correction", core.subject)

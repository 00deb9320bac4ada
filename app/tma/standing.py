"""Where a whole array stands: its controls and the hold that they set, its queues, and its sign-off."""

from collections import Counter
from collections.abc import Sequence

from acinus.tma.entries import Control
from app.accounts.tables import User
from app.audit import trail
from app.db import Session, now
from app.errors import Conflict
from app.slides.tables import SlideState
from app.tma.access import cores_of, cores_where, require_open
from app.tma.outcomes import Outcome, Values
from app.tma.tables import Core, CoreState, Layout, Picked, TissueArray


class Standing:
    def __init__(self, array: TissueArray, cores: Sequence[Core]) -> None:
        self.array = array
        self.outcomes = [Outcome(core) for core in cores]
        self.present = [outcome for outcome in self.outcomes if outcome.core.has_tissue]
        self.counts = Counter(outcome.status for outcome in self.outcomes)
        self.waiting = sum(outcome.core.state is CoreState.WAITING for outcome in self.outcomes)
        self.controls = [o for o in self.outcomes if o.core.control in (Control.POSITIVE, Control.NEGATIVE)]
        self.failed_controls = [control for control in self.controls if control.control_passed is False]
        # A release covers the failures that its author saw, and no later one.
        self.needs_release = any(c.core.id not in array.released_controls for c in self.failed_controls)
        self.is_held = self.needs_release or any(control.control_passed is None for control in self.controls)

    @property
    def needs_scale(self) -> bool:
        images = [self.array.slide, *(outcome.core.slide for outcome in self.present)]
        return any(slide and slide.state is SlideState.NEEDS_SCALE for slide in images)

    @property
    def failure(self) -> str:
        """Why there is no grid."""
        slide = self.array.slide
        return slide.problem if slide and slide.state is SlideState.FAILED else self.array.failure

    @property
    def is_working(self) -> bool:
        """Whether more is to come without anybody doing anything."""
        if self.array.grid_version:
            waiting = (outcome.core for outcome in self.present if outcome.core.state is CoreState.WAITING)
            return any(core.slide.state is not SlideState.NEEDS_SCALE for core in waiting)
        return not self.failure and not (self.needs_scale and self.array.layout is Layout.UNDECIDED)

    def of(self, core: Core) -> Outcome:
        return next(outcome for outcome in self.outcomes if outcome.core is core)

    def final(self, outcome: Outcome) -> Values | None:
        return None if self.is_held else outcome.final

    @property
    def queue(self) -> list[Outcome]:
        """Flagged cores, the most doubtful first; then those without a score; then the blind sample."""

        def order(outcome: Outcome) -> tuple[int, float]:
            if outcome.is_sampled:
                return 2, outcome.core.lot
            return (0, -outcome.score.entropy) if outcome.machine and outcome.score else (1, 0)

        return sorted((outcome for outcome in self.outcomes if outcome.awaits_reading), key=order)

    def second_queue(self, user: User) -> list[Outcome]:
        """Cores with a reader's own scores that this user has not read a second time, in a random order."""

        def is_done(core: Core) -> bool:
            return any(
                r.picked is Picked.SECOND and r.reader_id == user.id and not r.undone_at
                for r in core.readings
            )

        waiting = (outcome for outcome in self.outcomes if outcome.reader and not is_done(outcome.core))
        return sorted(waiting, key=lambda outcome: -outcome.core.lot)

    @property
    def unfinished(self) -> str:
        """What stands in the way of signing off."""
        if self.needs_scale:
            return "Scoring waits for the scale."
        if not self.present or self.waiting:
            return "Cores are still being scored." if self.waiting else "There are no cores yet."
        if self.is_held:
            return "A failed control holds the results."
        return f"The review queue still has {len(self.queue)} to read." if self.queue else ""


def standing_of(db: Session, array: TissueArray) -> Standing:
    return Standing(array, cores_of(db, array))


def standing_around(db: Session, core: Core) -> Standing:
    """Of one core and its array's controls, which is all that its own result depends on."""
    wanted = (Core.id == core.id) | Core.control.is_not(None)
    return Standing(core.array, cores_where(db, Core.array_id == core.array_id, wanted))


def standings_of(db: Session, arrays: Sequence[TissueArray]) -> list[Standing]:
    cores = cores_where(db, Core.array_id.in_([array.id for array in arrays]))
    return [Standing(array, [core for core in cores if core.array_id == array.id]) for array in arrays]


def release(db: Session, array: TissueArray, reason: str, *, by: User) -> None:
    require_open(array)
    standing = standing_of(db, array)
    if not standing.needs_release:
        raise Conflict("No failed control holds these results.")
    array.released_controls = [control.core.id for control in standing.failed_controls]
    array.release_reason, array.released_by_id = reason, by.id
    trail.record(db, by, "released", array.subject)


def sign_off(db: Session, array: TissueArray, *, by: User) -> None:
    """From here on neither a person nor a new model changes a result, until the array is reopened."""
    require_open(array)
    if unfinished := standing_of(db, array).unfinished:
        raise Conflict(unfinished)
    array.signed_off_at, array.signed_off_by_id = now(), by.id
    trail.record(db, by, "signed off", array.subject)


def reopen(db: Session, array: TissueArray, *, by: User) -> None:
    array.signed_off_at = array.signed_off_by_id = None
    trail.record(db, by, "reopened", array.subject)

"""Where each core stands: what the machine and its readers said, and which of them decides."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from acinus.quickscore import scales
from acinus.quickscore.score import Score, Scorer
from acinus.tma.entries import Control, TissueCall
from app.tma.tables import Core, CoreReading, CoreState, Picked, ReadingKind

MACHINE = "machine"


class Status(StrEnum):
    MISSING = "missing"
    ERASED = "erased"
    WAITING = "waiting"
    FAILED = "failed"
    NEEDS_REVIEW = "needs review"
    LEFT_UNREAD = "left unread"  # flagged, but it holds no tumour or only marks a corner
    UNSCORABLE = "unscorable"
    SCORED = "scored"


@dataclass(frozen=True)
class Values:
    """One core's scores on every scale. None: whoever gave them could not tell."""

    qsp: int
    qss: int
    total_sum: int
    total_product: int
    percent: float | None
    allred: int | None
    h_score: float | None
    category: scales.Category | None


def deciding_reading(core: Core) -> CoreReading | None:
    """The latest that stands. An acceptance is of one prediction, and lapses when that is replaced."""
    for reading in reversed(core.readings):
        if reading.undone_at is None and reading.picked is not Picked.SECOND:
            is_of_current = core.result is not None and reading.result_id == core.result.id
            return reading if is_of_current or reading.kind is not ReadingKind.ACCEPTED else None
    return None


class Outcome:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.reading = deciding_reading(core) if core.has_tissue else None
        self.has_own_reading = self.reading is not None and self.reading.kind is not ReadingKind.ACCEPTED
        self.result = core.result if core.state is CoreState.MEASURED else None
        self.score: Score | None = self.result.score if self.result else None

    @property
    def is_invasive(self) -> bool:
        """By its tissue call or, with none, by a drawn ROI, which holds while it is scored again."""
        by_roi = self.core.tissue is None and bool(self.core.result and self.core.result.has_roi)
        return self.core.control is None and (self.core.tissue is TissueCall.INVASIVE or by_roi)

    @cached_property
    def machine(self) -> Values | None:
        found = self.score
        if found is None or found.qsp is None or found.qss is None or found.percent is None:
            return None
        category = scales.category(found.percent, self.core.array.marker) if self.is_invasive else None
        total, product = found.qsp + found.qss, found.qsp * found.qss
        return Values(
            found.qsp, found.qss, total, product, found.percent, found.allred, found.h_score, category
        )

    @cached_property
    def reader(self) -> Values | None:
        """The reader's own scores: none where the prediction was only accepted."""
        reading = self.reading
        if reading is None or not self.has_own_reading or reading.qsp is None or reading.qss is None:
            return None
        known = scales.determined_by(
            reading.qsp, reading.qss, self.core.array.marker, percent=reading.percent
        )
        values = Values(reading.qsp, reading.qss, **vars(known))
        return values if self.is_invasive else replace(values, category=None)

    @cached_property
    def status(self) -> Status:
        if self.has_own_reading:
            return Status.SCORED if self.reader else Status.UNSCORABLE
        if self.score is None:
            return Status(self.core.state.value)
        if not self.machine:
            return Status.UNSCORABLE
        if self.reading or not self.score.needs_review:
            return Status.SCORED
        return Status.NEEDS_REVIEW if self.awaits_reading else Status.LEFT_UNREAD

    @property
    def final(self) -> Values | None:
        """Before any hold. A flagged core has none until a person decides."""
        return (self.reader or self.machine) if self.status is Status.SCORED else None

    @property
    def decided_by(self) -> str:
        if self.status not in (Status.SCORED, Status.UNSCORABLE):
            return ""
        if self.reading is None:
            return MACHINE
        name = self.reading.reader_name
        return name if self.has_own_reading else f"{name} (accepted the prediction)"

    def is_provisional(self, scorer: Scorer) -> bool:
        """Whether the score is that of a model which the laboratory has not validated."""
        if self.result is None or self.has_own_reading:
            return False
        return not (scorer.validated and scorer.version == self.result.scoring_model)

    @property
    def reason(self) -> str:
        """Why there is no score."""
        if self.status is Status.UNSCORABLE:
            given = self.reading.unscorable_reason if self.reading else self.score and self.score.reason
            return given or ""
        return self.core.failure if self.status is Status.FAILED else ""

    @property
    def is_doubtful(self) -> bool:
        """Whether the machine asks for a person: it is unsure, has failed, or sees cells and no tumour."""
        if self.result is None or self.score is None:
            return self.core.state is CoreState.FAILED and self.core.slide.is_viewable
        sees_cells = self.score.nuclei + self.result.measurement_json["left_out"] > 0
        return self.score.needs_review if self.machine else sees_cells

    @property
    def qsp_spans_a_cutoff(self) -> bool:
        """Whether a reader who gave the predicted QSP, and no percentage, would leave the category open."""
        ends = scales.QUICKSCORE.span(self.machine.qsp) if self.machine else ()
        return len({scales.category(percent, self.core.array.marker) for percent in ends}) > 1

    @property
    def is_sampled(self) -> bool:
        is_eligible = self.machine is not None and not self.is_doubtful and self.core.control is None
        return is_eligible and self.core.lot < self.core.array.sample_share

    @property
    def awaits_reading(self) -> bool:
        """Cores that hold no tumour, or only mark a corner, are worth nobody's time."""
        core = self.core
        if core.tissue in (TissueCall.BENIGN, TissueCall.NO_TUMOUR) or core.control is Control.ORIENTATION:
            return False
        return self.reading is None and (self.is_doubtful or self.is_sampled)

    @property
    def readers_disagree(self) -> bool:
        """Whether a second reading differs from the deciding one, and nobody has read the core since."""
        if (first := self.reading) is None:
            return False
        later = [each for each in self.core.readings if each.id > first.id and not each.undone_at]
        return any((each.qsp, each.qss) != (first.qsp, first.qss) for each in later)

    @property
    def control_passed(self) -> bool | None:
        """None while it waits, and for what is no stained control. One that can't be scored has failed."""
        if self.core.control not in (Control.POSITIVE, Control.NEGATIVE) or self.status is Status.WAITING:
            return None
        values = None if self.status is Status.UNSCORABLE else self.reader or self.machine
        if values is None:
            return False
        least_percent = scales.RECEPTOR_CUTOFFS_PERCENT[0]
        is_stained = values.qsp > 0 if values.percent is None else values.percent >= least_percent
        return is_stained == (self.core.control is Control.POSITIVE)

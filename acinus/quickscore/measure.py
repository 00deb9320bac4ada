"""The few numbers that are scored, from a spot's nuclei. It reads no pixel, so corrections are instant."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.quickscore.scales import MODERATE_DAB, STRONG_DAB, WEAK_DAB
from acinus.tissue.result import FEWEST_TRUSTED, Nuclei, NucleusType, QualityFlag

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

FEWEST_SCORABLE = 20
CLICK_SLACK_UM = 1.5
FAINT_DAB = 0.08
# Beside strong nuclei, weak ones have about a fifth of their density or more, and tinted negative ones less.
LEAST_SHARE_OF_DARKEST, SHARE_THAT_SETS_STRENGTH = 1 / 5, 1 / 2


class Call(StrEnum):
    """What a person says that a nucleus is."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    IGNORED = "ignored"


class Correction(NamedTuple):
    """Placed in slide pixels, so that it outlives a new segmentation. Off any nucleus, it adds one."""

    x: float
    y: float
    call: Call


@dataclass(frozen=True)
class Selection:
    """Which nuclei count: a row for each of the segmentation's, then one for each that a person added."""

    xy: FloatArray
    dab: FloatArray
    inside: Mask
    counted: Mask
    positive: Mask
    borderline: Mask
    untyped: bool  # the ROI held too little epithelium, so all but its inflammatory cells count


@dataclass(frozen=True)
class Measurement:
    """The features of one spot."""

    nuclei: int
    weak: int
    moderate: int
    strong: int
    borderline: int  # counted as negative, but brown enough that a reader might not agree
    strength_dab: float
    left_out: int  # nuclei in the region that are not epithelial
    untyped: bool = False
    flags: tuple[QualityFlag, ...] = ()
    paper: Mapping[str, Sequence[float]] = field(default_factory=dict)  # see `paper.features_for`

    @property
    def positive(self) -> int:
        return self.weak + self.moderate + self.strong

    @property
    def percent(self) -> float:
        return 100 * self.positive / max(self.nuclei, 1)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "flags": tuple(map(QualityFlag, stored["flags"]))})


def measure(
    nuclei: Nuclei,
    *,
    mpp: float,
    flags: Iterable[QualityFlag] = (),
    roi: "BaseGeometry | None" = None,
    exclusions: "Sequence[BaseGeometry]" = (),
    corrections: Sequence[Correction] = (),
) -> Measurement:
    """Count the epithelial nuclei. Shapes and corrections are in slide pixels, each `mpp` microns wide."""
    chosen = select(nuclei, mpp=mpp, roi=roi, exclusions=exclusions, corrections=corrections)
    count = int(chosen.counted.sum())
    dab = chosen.dab[chosen.counted & chosen.positive]
    weak, moderate, strong = np.bincount(np.digitize(dab, [MODERATE_DAB, STRONG_DAB]), minlength=3).tolist()
    few = (QualityFlag.FEW_NUCLEI,) if count < FEWEST_TRUSTED else ()
    return Measurement(
        nuclei=count,
        weak=weak,
        moderate=moderate,
        strong=strong,
        borderline=int((chosen.counted & chosen.borderline).sum()),
        strength_dab=strength(chosen.dab[chosen.counted], chosen.positive[chosen.counted]),
        left_out=int((chosen.inside & ~chosen.counted).sum()),
        untyped=chosen.untyped,
        flags=(*few, *(flag for flag in flags if flag != QualityFlag.FEW_NUCLEI)),
    )


def select(
    nuclei: Nuclei,
    *,
    mpp: float,
    roi: "BaseGeometry | None" = None,
    exclusions: "Sequence[BaseGeometry]" = (),
    corrections: Sequence[Correction] = (),
) -> Selection:
    """Apply regions and corrections. Of two corrections to one nucleus, the later holds."""
    xy, calls = _place(corrections, nuclei, mpp=mpp)
    added = (0, len(xy) - len(nuclei))
    kind, dab = np.pad(nuclei.type, added), np.pad(nuclei.dab, added)
    positive, borderline = np.pad(nuclei.positive, added), np.pad(_borderline(nuclei), added)
    inside = _inside(xy, roi, exclusions)
    counted = kind == NucleusType.EPITHELIAL
    others = kind != NucleusType.INFLAMMATORY
    untyped = bool(roi is not None and (counted & inside).sum() < FEWEST_SCORABLE <= (others & inside).sum())
    if untyped:
        counted = others
    for row, call in calls.items():
        counted[row], positive[row], borderline[row] = call != Call.IGNORED, call == Call.POSITIVE, False
        dab[row] *= positive[row]  # whatever darkens a nucleus that a person calls negative is no stain
    return Selection(xy, dab, inside, counted & inside, positive, borderline, untyped)


def strength(dab: FloatArray, positive: Mask) -> float:
    """The mean DAB density of the positive nuclei, held up so that a darker stain never gives less.

    A darker stain turns faint nuclei positive, and they would pull a plain mean down. So this is the largest
    mean that any lighter stain of the same nuclei would show: that of the k darkest, lightened until the next
    one is no longer positive. So that specks or one normal duct don't set the strength, k is at least 3,
    1% of all nuclei, and half of those that may be stained. No such bound moves as the stain darkens.
    """
    if not positive.any():
        return 0.0
    fewest = max(3, math.ceil(len(dab) / 100))
    may_be_stained = dab >= LEAST_SHARE_OF_DARKEST * np.sort(dab)[-fewest:].mean()
    fewest = max(fewest, math.ceil(SHARE_THAT_SETS_STRENGTH * may_be_stained.sum()))
    darkest_first = np.pad(-np.sort(-dab[positive]), (0, max(fewest - positive.sum(), 0)))
    means = np.cumsum(darkest_first) / np.arange(1, len(darkest_first) + 1)
    lightening = WEAK_DAB / np.maximum(np.append(darkest_first[1:], 0), WEAK_DAB)
    return float((means * lightening)[fewest - 1 :].max())


def _borderline(nuclei: Nuclei) -> Mask:
    """Negative nuclei that are brownish, or clearly browner than the spot's other negative nuclei."""
    negative = ~nuclei.positive
    if not negative.any():
        return negative
    dab, haematoxylin = nuclei.dab, np.maximum(nuclei.haematoxylin, 0.01)
    excess = dab - np.median((dab / haematoxylin)[negative]) * haematoxylin
    robust_sd = 1.48 * np.median(np.abs(excess[negative]))
    brownish = (dab > FAINT_DAB) & (dab > 0.5 * haematoxylin)
    return negative & (brownish | (excess > max(FAINT_DAB / 2, 4 * robust_sd)))


def _place(
    corrections: Sequence[Correction], nuclei: Nuclei, *, mpp: float
) -> tuple[FloatArray, dict[int, Call]]:
    xy = nuclei.xy
    reach = (np.sqrt(nuclei.area_um2 / np.pi) + CLICK_SLACK_UM) / mpp
    calls = {}
    for x, y, call in corrections:
        distance = np.hypot(*(xy - (x, y)).T)
        within = np.flatnonzero(distance <= reach)
        if len(within):
            calls[int(within[distance[within].argmin()])] = call
        else:
            calls[len(xy)] = call
            xy, reach = np.vstack([xy, (x, y)]), np.append(reach, 2 * CLICK_SLACK_UM / mpp)
    return xy, calls


def _inside(xy: FloatArray, roi: "BaseGeometry | None", exclusions: "Sequence[BaseGeometry]") -> Mask:
    inside = np.ones(len(xy), bool)
    if roi is None and not exclusions:
        return inside
    from acinus.slides.regions import contains

    if roi is not None:
        inside &= contains(roi, xy)
    for exclusion in exclusions:
        inside &= ~contains(exclusion, xy)
    return inside

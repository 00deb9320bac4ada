"""The scales on which nuclear staining is reported. Every bin is taken on the unrounded percentage."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from acinus.errors import AcinusError

T = TypeVar("T")


@dataclass(frozen=True)
class ProportionScale:
    """Rank 0 is no positive nucleus and rank 1 any at all; each later rank starts at its bound."""

    name: str
    bounds_percent: tuple[float, ...]
    words: tuple[str, ...]

    def rank(self, percent: float) -> int:
        return 0 if percent == 0 else 1 + bisect_right(self.bounds_percent, percent)

    def span(self, rank: int) -> tuple[float, float]:
        """The lowest and the highest percentage that have this rank."""
        starts = (0.0, math.ulp(0), *self.bounds_percent, math.nextafter(100, math.inf))
        return starts[rank], math.nextafter(starts[rank + 1], 0)


QUICKSCORE = ProportionScale(
    "Quickscore", (5, 20, 40, 60, 80), ("none", "under 5%", "5–19%", "20–39%", "40–59%", "60–79%", "80–100%")
)
ALLRED = ProportionScale(
    "Allred", (1, 11, 34, 67), ("none", "under 1%", "1–10%", "11–33%", "34–66%", "67–100%")
)
STRENGTH_WORDS = ("negative", "weak", "moderate", "strong")
QSP_RANKS = len(QUICKSCORE.words)
QSS_RANKS = len(STRENGTH_WORDS)

# Mean DAB optical densities at which weak, moderate and strong begin, by QuPath's convention.
WEAK_DAB, MODERATE_DAB, STRONG_DAB = 0.2, 0.4, 0.6

ER, PR, KI67 = "ER", "PR", "Ki-67"
RECEPTOR_CUTOFFS_PERCENT = (1.0, 10.0)


class Category(StrEnum):
    """ASCO/CAP 2020."""

    NEGATIVE = "negative"
    LOW_POSITIVE = "low positive"
    POSITIVE = "positive"


def marker_name(typed: str) -> str:
    """One spelling for each common marker, so that `ki67` and `Ki-67` share a model. Others go upper-case."""
    known = {"ER": ER, "PR": PR, "PGR": PR, "KI67": KI67}
    name = " ".join(typed.upper().split())
    return known.get(re.sub(r"[\W_]", "", name), name)


def default_cutoffs(marker: str) -> tuple[float, ...]:
    """The percentages at which treatment may change. Ki-67's holds until a laboratory sets its own."""
    return {ER: RECEPTOR_CUTOFFS_PERCENT, PR: RECEPTOR_CUTOFFS_PERCENT, KI67: (20.0,)}.get(marker, ())


def allred(percent: float, strength: int) -> int:
    """Allred's total: proportion 0 to 5 plus strength 0 to 3."""
    return ALLRED.rank(percent) + strength if percent and strength else 0


def h_score(*, weak_percent: float, moderate_percent: float, strong_percent: float) -> float:
    return weak_percent + 2 * moderate_percent + 3 * strong_percent


def category(percent: float, marker: str) -> Category | None:
    """The ASCO/CAP category, which only ER and PR have."""
    if marker not in (ER, PR):
        return None
    positive_from, low_up_to = RECEPTOR_CUTOFFS_PERCENT
    if percent < positive_from:
        return Category.NEGATIVE
    return Category.LOW_POSITIVE if marker == ER and percent <= low_up_to else Category.POSITIVE


def percent_text(percent: float) -> str:
    """To one decimal, or to more where that would reach a bound: 39.96% is QSP 3, and 40.0% would be 4."""
    bounds = {0, *QUICKSCORE.bounds_percent, *ALLRED.bounds_percent, *RECEPTOR_CUTOFFS_PERCENT} - {percent}
    decimals = next((count for count in (1, 2) if round(percent, count) not in bounds), 3)
    return f"{percent:.{decimals}f}%"


def check_reading(qsp: int, qss: int, percent: float | None = None) -> None:
    """Refuse scores that are off the scale or that contradict each other."""
    if qsp not in range(QSP_RANKS):
        raise AcinusError(f"QSP runs from 0 to {QSP_RANKS - 1}, so it cannot be {qsp}.")
    if qss not in range(QSS_RANKS):
        raise AcinusError(f"QSS runs from 0 to {QSS_RANKS - 1}, so it cannot be {qss}.")
    if (qsp == 0) != (qss == 0):
        raise AcinusError(f"QSP is 0 exactly when QSS is 0, so they cannot be {qsp} and {qss}.")
    if percent is not None and not (0 <= percent <= 100 and QUICKSCORE.rank(percent) == qsp):
        raise AcinusError(f"QSP {qsp} means {QUICKSCORE.words[qsp]}, so it cannot be {percent:g}%.")


@dataclass(frozen=True)
class Determined:
    """What follows from a reader's Quickscore. None: the reading cannot tell."""

    total_sum: int
    total_product: int
    percent: float | None
    allred: int | None
    h_score: float | None
    category: Category | None


def determined_by(qsp: int, qss: int, marker: str, *, percent: float | None = None) -> Determined:
    """The other scales' values, each only if it is the same for every percentage that the reading allows."""
    check_reading(qsp, qss, percent)
    lowest, highest = QUICKSCORE.span(qsp) if percent is None else (percent, percent)

    def settled(scale: Callable[[float], T]) -> T | None:
        return scale(lowest) if scale(lowest) == scale(highest) else None

    return Determined(
        total_sum=qsp + qss,
        total_product=qsp * qss,
        percent=settled(float),
        allred=settled(lambda value: allred(value, qss)),
        h_score=None if qsp else 0.0,
        category=settled(lambda value: category(value, marker)),
    )

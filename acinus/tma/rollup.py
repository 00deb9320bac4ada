"""One result a patient, from the final results of their invasive cores."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from acinus.quickscore.scales import QUICKSCORE, Category, category


class Method(StrEnum):
    POOLED = "pooled"
    MEAN = "mean"
    MEDIAN = "median"
    MAXIMUM = "maximum"


@dataclass(frozen=True)
class CoreResult:
    qsp: int
    qss: int
    percent: float | None = None  # a reader may have given only the QSP
    nuclei: int | None = None

    @property
    def span(self) -> tuple[float, float]:
        return QUICKSCORE.span(self.qsp) if self.percent is None else (self.percent, self.percent)

    @property
    def ranked_span(self) -> tuple[float, float]:
        """Kept within the core's QSP: a few specks are scored 0, and a trained model has other bounds."""
        lowest, highest = QUICKSCORE.span(self.qsp)
        return min(max(self.span[0], lowest), highest), min(max(self.span[1], lowest), highest)


@dataclass(frozen=True)
class PatientResult:
    """None: the cores' results cannot determine it."""

    qsp: float | None
    qss: float | None
    percent: float | None
    category: Category | None
    discordant: bool


_SUMMARIES: dict[Method, Callable[[Sequence[float]], float]] = {
    Method.MEAN: statistics.fmean,
    Method.MEDIAN: statistics.median,
    Method.MAXIMUM: max,
}


def roll_up(cores: Sequence[CoreResult], method: Method, *, marker: str) -> PatientResult:
    """Every method rises with each core's percentage, so the ends of the cores' spans bound the patient's."""
    spans = [core.span for core in cores]
    qsp: float | None
    qss: float | None
    if method is Method.POOLED:
        counts = [core.nuclei or 0 for core in cores]
        low, high = _pooled(spans, counts)
        least, most = map(QUICKSCORE.rank, _pooled([core.ranked_span for core in cores], counts))
        qsp = least if least == most else None
        qss = _pooled_strength(cores)
    else:
        summary = _SUMMARIES[method]
        low, high = map(summary, zip(*spans, strict=True))
        qsp, qss = summary([core.qsp for core in cores]), summary([core.qss for core in cores])
    return PatientResult(
        qsp=qsp,
        qss=qss,
        percent=low if low == high else None,
        category=category(low, marker) if category(low, marker) == category(high, marker) else None,
        discordant=disagree(cores, marker=marker),
    )


def disagree(cores: Sequence[CoreResult], *, marker: str) -> bool:
    """Two ranks apart in QSP or QSS, stained beside unstained, or surely in different ASCO/CAP categories."""
    qsps, qsss = [core.qsp for core in cores], [core.qss for core in cores]
    surely_at_most, surely_at_least = min(c.span[1] for c in cores), max(c.span[0] for c in cores)
    crosses = surely_at_most < surely_at_least and category(surely_at_most, marker) != category(
        surely_at_least, marker
    )
    return max(qsps) - min(qsps) >= 2 or max(qsss) - min(qsss) >= 2 or min(qsps) == 0 < max(qsps) or crosses


def _pooled(spans: Sequence[tuple[float, float]], counts: list[int]) -> tuple[float, float]:
    """The span of the mean weighted by nuclei. Where a core has no count, any weights are possible."""
    lows, highs = zip(*spans, strict=True)
    return (_weighted(lows, counts), _weighted(highs, counts)) if all(counts) else (min(lows), max(highs))


def _weighted(percents: Sequence[float], counts: list[int]) -> float:
    mean = statistics.fmean(percents, counts)
    # Rounding must not carry the mean past its cores, nor turn "any at all" into none.
    return max(min(percents), min(mean, max(percents)), math.ulp(0) * any(percents))


def _pooled_strength(cores: Sequence[CoreResult]) -> int | None:
    """The strength of the median positive nucleus."""
    stained = sorted((core for core in cores if core.qss), key=lambda core: core.qss)
    if not stained or stained[0].qss == stained[-1].qss:
        return stained[0].qss if stained else 0
    if not all(core.nuclei for core in stained):
        return None
    positives = [(core.nuclei or 0) * sum(core.span) for core in stained]
    return next(core.qss for i, core in enumerate(stained) if sum(positives[: i + 1]) >= sum(positives) / 2)

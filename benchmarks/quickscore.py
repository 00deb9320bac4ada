"""Quickscore accuracy.

The untrained model, with no drawn ROI, on the test fields of BCData and SHIDC (breast, Ki-67) and the four
whole TMARKER spots (prostate, a nuclear DAB stain). A field's true QSP is the bin of the percentage that
its annotators counted; a spot's is the bin of a pathologist's estimate. Errors are mean absolute errors
over every image, flagged or not. An image called unscorable is counted as if it were 0% and QSP 0.
HistomicsTK 1.4 counts all the nuclei that it finds.

None of these images is an ER or PR spot with a pathologist's Quickscore, none has a reader's strength, and
no test field is under 10% positive. So QSS, and the low range that matters most for ER, are not measured
here.

The comparison repeats the experiment of Amaral et al. with automatic ROIs in place of drawn ones. For each
set of features a Gaussian process learns QSP on the training fields and predicts the test images. Over the
whole image, the network's count takes nuclei of every type.

The last table gives the detector errors that the prior uses. They come from the well-labelled fields,
because the sparser SHIDC fields leave many negative nuclei unmarked. The network and the pixel classifier
were trained on those same fields, so a new laboratory should expect more.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acinus.cores import usable_cores
from acinus.ordinal.posterior import median
from acinus.ordinal.regression import fit
from acinus.quickscore.comparison import EXPERIMENTS, inputs
from acinus.quickscore.measure import FEWEST_SCORABLE
from acinus.quickscore.measure import measure as count
from acinus.quickscore.model import DETECTOR_SD
from acinus.quickscore.paper import Extent, Features, every_feature
from acinus.quickscore.proportion import log_odds
from acinus.quickscore.scales import KI67, QSP_RANKS, QUICKSCORE, default_cutoffs
from acinus.quickscore.score import Policy, Score, score
from acinus.slides.reader import open_slide
from acinus.tissue.result import FEWEST_TRUSTED, Stain
from acinus.tissue.segment import model_version, segment
from benchmarks.peers import histomicstk
from benchmarks.report import Table
from training.sets import Item, items

POLICY = Policy(cutoffs_percent=default_cutoffs(KI67))
NONE = "–"


@dataclass(frozen=True)
class Result:
    item: Item
    true_percent: float
    score: Score
    features: Features

    @property
    def true_qsp(self) -> int:
        return QUICKSCORE.rank(self.true_percent)

    @property
    def qsp_error(self) -> int:
        return abs((self.score.qsp or 0) - self.true_qsp)


def labelled(item: Item) -> list[bool]:
    """Whether each tumour nucleus that the annotators marked is positive."""
    return [row["class"] == "positive" for row in item.points()[1] if row["class"] != "inflammatory"]


def true_percent(item: Item) -> float | None:
    """None for a field with too few tumour nuclei to have a score."""
    if "percent_positive" in item.row:
        return float(item.row["percent_positive"])
    calls = labelled(item)
    return 100 * sum(calls) / len(calls) if len(calls) >= FEWEST_SCORABLE else None


def scored(data: Path, sets: list[str], split: str) -> list[Result]:
    def one(item: Item) -> Result:
        with open_slide(item.paths[0], mpp=item.mpp) as slide:
            field = slide.field()
        found = segment(field, stain=Stain.IHC)
        measurement = count(found.nuclei, mpp=item.mpp, flags=found.flags)
        return Result(
            item, true_percent(item), score(measurement, policy=POLICY), every_feature(field, found)
        )

    images = [item for name in sets for item in items(data, f"ihc/{name}", split)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(one, [item for item in images if true_percent(item) is not None]))


def mean(values: list[float]) -> float | str:
    return float(np.mean(values)) if values else NONE


def percent_error(results: list[Result], percents: list[float]) -> float:
    return float(np.abs(np.subtract(percents, [each.true_percent for each in results])).mean())


def accuracy(name: str, results: list[Result]) -> list[object]:
    detections, _ = histomicstk.detect(
        [(each.item.paths[0], each.item.mpp) for each in results], stain=Stain.IHC
    )
    peer = [each.percent_positive for each in detections]
    return [
        name,
        len(results),
        sum(each.score.reason is not None for each in results),
        mean([each.qsp_error for each in results]),
        percent_error(results, [each.score.percent or 0 for each in results]),
        mean(
            [abs(QUICKSCORE.rank(found) - each.true_qsp) for found, each in zip(peer, results, strict=True)]
        ),
        percent_error(results, peer),
    ]


def unflagged(name: str, results: list[Result]) -> list[object]:
    scorable = [each for each in results if each.score.reason is None]
    by_entropy = [each for each in scorable if each.score.entropy <= POLICY.threshold_bits]
    by_all = [each for each in scorable if not each.score.needs_review]
    row: list[object] = [name]
    for kept in (by_entropy, by_all):
        row += [f"{len(kept)} ({len(kept) / len(results):.0%})", mean([each.qsp_error for each in kept])]
    reasons = Counter(reason for each in scorable for reason in each.score.review_reasons)
    return [*row, "; ".join(f"{reason}: {times}" for reason, times in reasons.most_common()) or NONE]


def comparison(training: list[Result], groups: list[list[Result]]) -> list[list[object]]:
    rows = []
    for method, extent in EXPERIMENTS:
        x = inputs([each.features for each in training], method, extent)
        fitted = fit(x, np.array([each.true_qsp for each in training]), ranks=QSP_RANKS, ard=True)
        row: list[object] = [method, extent]
        for results in groups:
            x = inputs([each.features for each in results], method, extent)
            missed = np.abs(median(fitted.predict(x)) - [each.true_qsp for each in results])
            row += [float(missed.mean()), percent_error(results, x[:, 0]) if len(method.parts) == 1 else NONE]
        rows.append(row)
    return rows


def detector_errors(training: list[Result]) -> list[list[object]]:
    truth = log_odds(np.array([each.true_percent for each in training]))
    trusted = np.array([len(labelled(each.item)) >= FEWEST_TRUSTED for each in training])
    rows = []
    for method, in_use in DETECTOR_SD.items():
        found = log_odds(inputs([each.features for each in training], method, Extent.ROI)[:, 0])
        squares = (found - truth) ** 2
        rows.append([method, float(squares.mean() ** 0.5), float(squares[trusted].mean() ** 0.5), in_use])
    return rows


def measure(data: Path) -> list[Table]:
    training = scored(data, ["bcdata", "shidc"], "train")
    groups = {
        "Fields": scored(data, ["bcdata", "shidc"], "test"),
        "Spots": scored(data, ["tmarker-spots"], "test"),
    }
    return [
        Table(
            f"Error, with the segmentation model {model_version()}",
            ["Images", "Count", "Unscorable", "QSP", "Percent", "HistomicsTK, QSP", "HistomicsTK, percent"],
            [accuracy(*group) for group in groups.items()],
        ),
        Table(
            f"Unflagged at {POLICY.threshold_bits} bits and a cut-off of {POLICY.cutoffs_percent[0]:g}%",
            ["Images", "By entropy alone", "Their QSP error", "By every rule", "Their QSP error", "Flags"],
            [unflagged(*group) for group in groups.items()],
        ),
        Table(
            "The whole spots",
            ["Spot", "Pathologist, %", "Acinus, %", "Pathologist, QSP", "Acinus, QSP", "Needs review"],
            [
                [
                    each.item.name,
                    each.true_percent,
                    each.score.percent,
                    each.true_qsp,
                    each.score.qsp,
                    "; ".join(each.score.review_reasons) or "no",
                ]
                for each in groups["Spots"]
            ],
        ),
        Table(
            "Comparison of methods",
            ["Features", "Over", "Fields, QSP", "Fields, percent", "Spots, QSP", "Spots, percent"],
            comparison(training, list(groups.values())),
        ),
        Table(
            "Root-mean-square detector error on the training fields, in log-odds",
            ["Features", "All fields", f"With {FEWEST_TRUSTED} labelled nuclei or more", "In the prior"],
            detector_errors(training),
        ),
    ]

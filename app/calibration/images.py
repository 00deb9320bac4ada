"""What `acinus score` does with each image. It is timed as a whole process, so rarer paths import late."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from acinus.errors import AcinusError
from acinus.quickscore import scales
from acinus.quickscore.measure import measure
from acinus.quickscore.model import FeatureMethod, Model
from acinus.quickscore.score import Policy, Score, Scorer, score
from acinus.slides.field import Box
from acinus.slides.reader import Slide, open_slide
from acinus.tissue.result import Stain
from acinus.tissue.segment import check_size, segment
from app.batch import Outcome

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

COLUMNS = (
    *("image", "status", "nuclei", "percent_positive", "qsp", "qss", "qsp_entropy", "qss_entropy"),
    *("needs_review", "allred", "h_score", "reason", "model"),
)
ROI_CONTEXT_UM = 500  # read around an ROI: enough to take in the rest of a spot, and the glass beside it


class Regions(NamedTuple):
    roi: "BaseGeometry | None" = None
    exclusions: "tuple[BaseGeometry, ...]" = ()


def choose_scorer(data: Path | None, marker: str | None, method: str | None) -> Scorer:
    marker = marker and scales.marker_name(marker)
    if data is None:
        policy = Policy(cutoffs_percent=scales.default_cutoffs(marker or scales.ER))
        return Scorer(Model.prior(FeatureMethod(method or FeatureMethod.NETWORK)), policy)
    if method:
        raise AcinusError("A library's model has its own features. Leave out --method or --data.")
    from app.library import open_library
    from app.tma.scorer import only_trained_marker, scorer_for

    with open_library(data) as library, library.read() as db:
        return scorer_for(db, marker or only_trained_marker(db))


@cache
def read_regions(path: Path | None, origin: tuple[int, int]) -> Regions:
    if path is None:
        return Regions()
    from shapely import union_all

    from acinus.slides.annotations import read_annotations

    annotations = read_annotations(path, origin=origin)
    if not annotations:
        raise AcinusError(f"{path} holds no area to score or to leave out.")
    wanted = [each.geometry for each in annotations if not each.excludes]
    return Regions(
        union_all(wanted) if wanted else None, tuple(each.geometry for each in annotations if each.excludes)
    )


def score_image(image: Path, scorer: Scorer, *, mpp: float | None, regions: Path | None) -> Score:
    with open_slide(image, mpp=mpp) as slide:
        roi, exclusions = read_regions(regions, slide.source.origin)
        mpp = slide.require_mpp()
        box = slide.box if roi is None else _around(roi, slide)
        check_size(box.width, box.height, mpp=mpp)
        field = slide.field(box)
    found = segment(field, stain=Stain.IHC)
    measurement = measure(found.nuclei, mpp=mpp, flags=found.flags, roi=roi, exclusions=exclusions)
    if scorer.model.method != FeatureMethod.NETWORK:
        from acinus.quickscore.paper import features_for

        paper = features_for(scorer.model.method, field, found, roi=roi, exclusions=exclusions)
        measurement = replace(measurement, paper=paper)
    return score(measurement, scorer.model, scorer.policy)


def _around(roi: "BaseGeometry", slide: Slide) -> Box:
    from acinus.slides.regions import bounding_box, rectangle

    whole = rectangle(slide.box)
    if not roi.intersects(whole):
        raise AcinusError("The ROI lies outside the image. Its coordinates must be the image's own pixels.")
    return bounding_box(roi.intersection(whole).envelope.buffer(ROI_CONTEXT_UM / slide.require_mpp()) & whole)


def row(outcome: Outcome[Score], scorer: Scorer) -> list[str | float | None]:
    found = outcome.result
    cells: dict[str, str | float | None] = {
        "image": outcome.image,
        "needs_review": 1,
        "model": scorer.version,
    }
    if found is None:
        cells |= {"status": "failed", "reason": outcome.failure}
    else:
        figures = {
            "percent_positive": found.percent,
            "qsp_entropy": found.qsp_entropy,
            "qss_entropy": found.qss_entropy,
            "h_score": found.h_score,
        }
        cells |= {name: value and round(value, 3) for name, value in figures.items()}
        cells |= {
            "status": found.status,
            "nuclei": found.nuclei,
            "qsp": found.qsp,
            "qss": found.qss,
            "allred": found.allred,
            "needs_review": bool(found.reason or found.needs_review),
            "reason": found.reason or "; ".join(found.review_reasons),
        }
    return [cells.get(column) for column in COLUMNS]

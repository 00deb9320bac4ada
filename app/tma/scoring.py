"""The machine's result for each core: queueing it, storing it, and renewing it when its inputs change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import shapely
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry
from sqlalchemy import select, update

from acinus.quickscore.measure import Correction, measure
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.score import Scorer, score
from acinus.slides.field import Field
from acinus.slides.regions import rectangle
from acinus.tissue.result import Nuclei, QualityFlag, Segmentation
from app.db import Session
from app.jobs.service import enqueue
from app.jobs.tables import Queue
from app.library import Library
from app.slides import analyses, regions
from app.slides.service import open_slide
from app.slides.tables import Analysis, RegionKind, Slide, SlideState
from app.tma.access import cores_where, lock_arrays
from app.tma.outcomes import deciding_reading
from app.tma.scorer import scorer_for
from app.tma.tables import Core, CoreState, NucleusCorrection, Result, TissueArray

MOST_AT_ONCE = 4  # cores that somebody is taken to be waiting for
# A region that only grazes a core was drawn for its neighbour.
LEAST_SHARE_OF_ROI, LEAST_SHARE_OF_CORE = 0.4, 0.15

PaperFeatures = dict[str, Sequence[float]]


@dataclass(frozen=True)
class Extent:
    """What part of its box a core is scored on."""

    roi: BaseGeometry | None
    exclusions: list[BaseGeometry]  # with the corners of the box, which lie outside the core's circle
    region_ids: list[int]


def outline(core: Core) -> BaseGeometry:
    return shapely.Point(core.x, core.y).buffer(core.radius) if core.radius else rectangle(core.box)


def extent_of(db: Session, core: Core) -> Extent:
    circle = outline(core)
    rois, exclusions, ids = [], [rectangle(core.box.grown(2)) - circle] if core.radius else [], []
    for region in regions.on_slide(db, core.slide_id, core.box):
        drawn = shape(region.geometry)
        if region.kind is RegionKind.EXCLUSION:
            ours = [drawn] if drawn.intersects(circle) else []
            exclusions += ours
        else:
            ours = [part for part in shapely.get_parts(drawn) if _is_meant_for(part, circle)]
            rois += ours
        ids += [region.id] * bool(ours)
    return Extent(shapely.union_all(rois) if rois else None, exclusions, ids)


def _is_meant_for(roi: BaseGeometry, circle: BaseGeometry) -> bool:
    shared = roi.intersection(circle).area
    return bool(shared > LEAST_SHARE_OF_ROI * roi.area or shared > LEAST_SHARE_OF_CORE * circle.area)


def corrections_of(db: Session, core: Core) -> list[NucleusCorrection]:
    query = select(NucleusCorrection).filter_by(core_id=core.id, removed_at=None)
    return list(db.scalars(query.order_by(NucleusCorrection.id)))


def request(db: Session, cores: Sequence[Core], *, afresh: bool = False) -> None:
    """Queue a job for each core with tissue. `afresh` segments it again though it has an analysis."""
    present = [core for core in cores if core.has_tissue]
    queue = Queue.INTERACTIVE if _are_few(db, cores) else Queue.BATCH
    # Controls go first: until they are known, every other result is held.
    for core in sorted(present, key=lambda core: core.control is None):
        if core.slide.state is SlideState.FAILED:
            core.state, core.failure = CoreState.FAILED, core.slide.problem
            continue
        core.state, core.failure = CoreState.WAITING, ""
        if core.slide.state is SlideState.READY:
            enqueue(db, "tma.score", subject=core.subject, queue=queue, core_id=core.id, afresh=afresh)


def _are_few(db: Session, cores: Sequence[Core]) -> bool:
    """Counting the others that wait in their arrays, because a folder's spots become ready one by one."""
    array_ids = {core.array_id for core in cores}
    waiting = select(Core.id).where(Core.array_id.in_(array_ids), Core.state == CoreState.WAITING)
    return len(cores) <= MOST_AT_ONCE and db.scalar(waiting.offset(MOST_AT_ONCE).limit(1)) is None


def usable_analysis(db: Session, core: Core) -> Analysis | None:
    analysis = db.get(Analysis, core.analysis_id) if core.analysis_id else None
    return analysis if analysis and (analysis.box, analysis.mpp) == (core.box, core.slide.mpp) else None


def pixels_of(library: Library, slide: Slide, analysis: Analysis) -> tuple[Field, Segmentation]:
    with open_slide(library, slide) as pixels:
        return pixels.field(analysis.box), analyses.load(library, analysis)


def renew(db: Session, cores: Sequence[Core]) -> None:
    """Rescore after a change of regions or corrections: at once where no pixel is needed, else by a job."""
    request(db, [core for core in cores if len(cores) > MOST_AT_ONCE or not _renewed(db, core)])


def _renewed(db: Session, core: Core) -> bool:
    analysis = usable_analysis(db, core)
    if core.state is not CoreState.MEASURED or not analysis or not core.result:
        return False
    scorer, extent = scorer_for(db, core.array.marker), extent_of(db, core)
    paper = dict(core.result.measurement.paper) if extent.region_ids == core.result.region_ids else {}
    if not has_features(paper, scorer):
        return False
    store(db, core, analysis, analyses.load_nuclei(db.library, analysis), scorer, extent, paper)
    return True


def has_features(paper: PaperFeatures, scorer: Scorer) -> bool:
    return scorer.model.method == FeatureMethod.NETWORK or set(scorer.model.method.parts) <= paper.keys()


def store(
    db: Session,
    core: Core,
    analysis: Analysis,
    nuclei: Nuclei,
    scorer: Scorer,
    extent: Extent,
    paper: PaperFeatures,
) -> None:
    made = corrections_of(db, core)
    flags = [QualityFlag(flag) for flag in analysis.flags]
    count = partial(
        measure, nuclei, mpp=analysis.mpp, flags=flags, roi=extent.roi, exclusions=extent.exclusions
    )
    corrected = replace(count(corrections=[Correction(c.x, c.y, c.call) for c in made]), paper=paper)
    uncorrected = score(replace(count(), paper=paper), scorer.model, scorer.policy) if made else None
    result = Result(
        core_id=core.id,
        current=True,
        measurement_json=corrected.to_json(),
        score_json=score(corrected, scorer.model, scorer.policy).to_json(),
        uncorrected_json=uncorrected.to_json() if uncorrected else None,
        checksum=analysis.checksum,
        mpp=analysis.mpp,
        box=list(analysis.box),
        region_ids=extent.region_ids,
        has_roi=extent.roi is not None,
        correction_ids=[each.id for each in made],
        segmentation_model=analysis.model,
        scoring_model=scorer.version,
    )
    retire_result(db, core)
    db.add(result)
    core.state, core.failure, core.analysis_id = CoreState.MEASURED, "", analysis.id
    db.flush()


def retire_result(db: Session, core: Core) -> None:
    db.execute(update(Result).filter_by(core_id=core.id, current=True).values(current=False))
    db.expire(core, ["result"])


def rescore_marker(db: Session, marker: str) -> int:
    """Queue the cores that nobody has decided, after the marker's model or its review policy has changed."""
    is_open = (TissueArray.marker == marker) & TissueArray.signed_off_at.is_(None)
    lock_arrays(db, is_open)
    cores = cores_where(db, is_open, Core.state == CoreState.MEASURED)
    undecided = [core for core in cores if deciding_reading(core) is None]
    request(db, undecided)
    return len(undecided)


def forget_analysis(db: Session, core: Core) -> None:
    if analysis_id := core.analysis_id:
        core.analysis_id = None
        analyses.remove(db, analysis_id)

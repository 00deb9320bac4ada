from acinus.tissue.result import Stain
from acinus.tma.dearray import DearrayError, dearray_slide
from acinus.tma.grid import Position
from app.db import Session
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.slides import analyses
from app.slides import service as slides
from app.slides.tables import Slide
from app.storage import files
from app.tma import arrays, layout, scoring
from app.tma.scorer import scorer_for
from app.tma.tables import Core, CoreState, Layout, TissueArray

LARGEST_SPOT_MM = 3.5
SMALLEST_CORE_MM = 0.2


def _no_grid(db: Session, reason: str, *, array_id: int) -> None:
    if array := db.get(TissueArray, array_id):
        array.failure = reason


@handler("tma.dearray", "Find an array’s cores", on_failure=_no_grid)
def dearray(job: Running, *, array_id: int) -> None:
    with job.library.read() as db:
        array = db.get(TissueArray, array_id)
        if array is None or (slide := array.slide) is None:
            return
    may_be_spot = array.layout is Layout.UNDECIDED and arrays.side_mm(slide) <= LARGEST_SPOT_MM
    try:
        with slides.open_slide(job.library, slide) as pixels:
            grid = dearray_slide(pixels)
    except DearrayError:
        if not may_be_spot:
            raise
        grid = []
    with job.finish() as db:
        array = db.get(TissueArray, array_id, with_for_update=True)
        if array is None or array.slide is None or array.grid_version:
            return
        if may_be_spot and not _is_array(grid, slide):
            arrays.add_spots(db, array, [("", array.slide)])
        else:
            layout.start(db, array, grid)


def _is_array(grid: list[Position], slide: Slide) -> bool:
    """The glands or nests of one spot can pass for cores, but they are far smaller."""
    found = [position for position in grid if not position.missing]
    return len(found) >= 4 and 2 * found[0].radius * (slide.mpp or 0) / 1000 >= SMALLEST_CORE_MM


def _no_score(db: Session, reason: str, *, core_id: int, afresh: bool) -> None:
    if (core := db.get(Core, core_id)) and core.state is CoreState.WAITING:
        core.state, core.failure = CoreState.FAILED, reason


@handler("tma.score", "Score a core", on_failure=_no_score)
def score_core(job: Running, *, core_id: int, afresh: bool) -> None:
    library = job.library
    with library.read() as db:
        core = db.get(Core, core_id)
        if core is None or not core.has_tissue or core.array.signed_off_at:
            return
        slide, box, marker, extent = core.slide, core.box, core.array.marker, scoring.extent_of(db, core)
        analysis, scorer = None if afresh else scoring.usable_analysis(db, core), scorer_for(db, marker)

    computed = None
    if analysis is None:
        computed = analyses.compute(library, slide, box, stain=Stain.IHC)
        analysis, nuclei = computed.row, computed.segmentation.nuclei
    else:
        nuclei = analyses.load_nuclei(library, analysis)
    paper: scoring.PaperFeatures = {}
    if not scoring.has_features(paper, scorer):
        from acinus.quickscore.paper import features_for

        pixels = (
            (computed.field, computed.segmentation)
            if computed
            else scoring.pixels_of(library, slide, analysis)
        )
        paper = features_for(scorer.model.method, *pixels, roi=extent.roi, exclusions=extent.exclusions)

    written = [computed.stored] if computed else []
    with files.kept_if_recorded(library, *written), job.finish() as db:
        core = db.get(Core, core_id, with_for_update=True)
        # Whatever moved the core or changed its scale has queued another job.
        if core is None or not core.has_tissue or (core.box, core.slide.mpp) != (box, slide.mpp):
            return
        if core.array.signed_off_at:  # another job gave it the result that was signed
            return
        if computed:
            core.analysis_id = analyses.record(db, computed, replacing=core.analysis_id).id
        latest, scorer = scoring.extent_of(db, core), scorer_for(db, core.array.marker)
        paper = paper if latest.region_ids == extent.region_ids else {}
        if core.analysis_id == analysis.id and scoring.has_features(paper, scorer):
            scoring.store(db, core, analysis, nuclei, scorer, latest, paper)
        else:
            scoring.request(db, [core])

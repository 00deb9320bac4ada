from acinus.tissue.result import Segmentation, Stain
from app.cases import signals
from app.cases.analysis import ANALYSE, request_analysis, set_state
from app.cases.arrays import FIND_CORES, set_grid
from app.cases.tables import Case, CaseState
from app.db import Session
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.jobs.tables import Queue
from app.slides import analyses, service, surveys
from app.slides.tables import Slide
from app.storage.files import kept_if_recorded


def _load(job: Running, case_id: int) -> tuple[Case, Slide] | None:
    with job.library.read() as db:
        case = db.get(Case, case_id)
        return (case, case.slide) if case else None


def _analysis_failed(db: Session, reason: str, *, case_id: int) -> None:
    if case := db.get(Case, case_id, with_for_update=True):
        set_state(db, case, case.state if case.state is CaseState.ANALYSED else CaseState.FAILED, reason)


@handler(ANALYSE, "Analyse a case", on_failure=_analysis_failed)
def analyse(job: Running, *, case_id: int) -> None:
    from acinus.retrieval.regions import is_whole_slide

    if (loaded := _load(job, case_id)) is None:
        return
    case, slide = loaded
    if slide.mpp and is_whole_slide(case.box or slide.box, slide.mpp):
        _survey(job, case_id)
        return

    def amend(found: Segmentation) -> Segmentation:
        return next(filter(None, signals.segmented.send(job.library, case, found)), found)

    def report(progress: float, step: str) -> None:
        if job.queue is Queue.INTERACTIVE:  # nobody watches one image of a batch
            job.report(progress, step)

    report(0.1, "Finding nuclei and glands…")
    method = "classical" if case.classical else "network"
    computed = analyses.compute(job.library, slide, case.box, stain=Stain.HE, method=method, amend=amend)
    with kept_if_recorded(job.library, computed.stored):
        report(0.6, "Measuring their features…")
        stores = signals.describing.send(job.library, computed.field, computed.segmentation)
        with job.finish() as db:
            current = db.get(Case, case_id, with_for_update=True)
            if current and (current.slide.mpp, current.classical) == (slide.mpp, case.classical):
                current.analysis = analyses.record(db, computed, replacing=current.analysis_id)
                for store in stores:
                    store(db, current.analysis)
                set_state(db, current, CaseState.ANALYSED)
            elif current:
                request_analysis(db, current, queue=job.queue)


def _survey(job: Running, case_id: int) -> None:
    with job.finish() as db:
        if case := db.get(Case, case_id, with_for_update=True):
            set_state(db, case, CaseState.WHOLE_SLIDE)
            if case.analysis_id:
                analyses.remove(db, case.analysis_id)
            surveys.start(db, case.slide, stain=Stain.HE)


@handler(FIND_CORES, "Find a case’s cores")
def find_cores(job: Running, *, case_id: int) -> None:
    from acinus.tma.dearray import dearray_slide

    if (loaded := _load(job, case_id)) is None:
        return
    with service.open_slide(job.library, loaded[1]) as pixels:
        positions = dearray_slide(pixels)
    with job.finish() as db:
        if case := db.get(Case, case_id, with_for_update=True):
            set_grid(db, case, positions)

from acinus.slides.errors import SlideError
from acinus.slides.survey import context_margin, survey
from acinus.tissue.result import Stain
from app.db import Session
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.slides import analyses, intake, service, signals, staging, surveys
from app.slides.tables import Slide, SlideState, SurveyPatch
from app.storage import files


def _preparing_failed(db: Session, reason: str, *, slide_id: int) -> None:
    slide = db.get(Slide, slide_id, with_for_update=True)
    if slide and slide.state is SlideState.PREPARING:
        slide.state, slide.problem = SlideState.FAILED, reason
        service.release_files(db, slide)
        db.flush()
        signals.slide_changed.send(db, slide)


@handler("slides.prepare", "Open an upload", on_failure=_preparing_failed, can_retry=False)
def prepare(job: Running, *, slide_id: int) -> None:
    library = job.library
    with library.read() as db:
        slide = db.get(Slide, slide_id)
    if slide and slide.state is SlideState.FAILED:
        raise SlideError(f"{slide.problem} The file was not kept: upload it again.")
    if slide is None or slide.state is not SlideState.PREPARING:
        return
    path, _ = service.locate(library, slide)
    with staging.staging(library) as staged:
        with staging.unpacked(library, path) as (entry, zipped):
            if zipped or slide.server_path:
                job.report(0.1, "Reading the files…")
                checksums = staging.part_checksums(entry)
                staged.columns["checksum"] = staging.checksum_of(checksums.values())
            if zipped:
                entry = staging.store(library, staged, entry, checksums, link=True)
                staged.columns["server_path"] = None
            job.report(0.5, "Preparing the image for viewing…")
            staging.describe(library, staged, entry)
        with job.finish() as db:
            if (slide := db.get(Slide, slide_id, with_for_update=True)) is None:
                staging.discard(library, staged)
                return
            if zipped:
                files.release(db, slide.files)
            intake.settle(db, slide, staged)
            signals.slide_changed.send(db, slide)


@handler("slides.survey", "Survey a slide")
def survey_slide(job: Running, *, slide_id: int, stain: str) -> None:
    from acinus.tissue.segment import check_size

    with job.library.read() as db:
        slide = db.get(Slide, slide_id)
    if slide is None:
        return
    with service.open_slide(job.library, slide) as pixels:
        check_size(1, 1, mpp=pixels.require_mpp())  # or every patch would fail for the same reason
        found = survey(pixels)
    if not found:
        raise SlideError("No tissue was found on the slide.")
    with job.finish() as db:
        if (current := db.get(Slide, slide_id, with_for_update=True)) is None:
            return
        surveys.clear(db, slide_id)
        if current.mpp != slide.mpp:
            surveys.start(db, current, stain=Stain(stain))
            return
        patches = [
            SurveyPatch(
                slide_id=slide_id, **patch.box._asdict(), stain=Stain(stain), tissue_share=patch.tissue_share
            )
            for patch in found
        ]
        db.add_all(patches)
        db.flush()
        for patch in patches:
            surveys.analyse(db, patch)


def _patch_failed(db: Session, reason: str, *, patch_id: int) -> None:
    if patch := db.get(SurveyPatch, patch_id):
        patch.failure = reason


@handler("slides.analyse_patch", "Analyse part of a slide", on_failure=_patch_failed)
def analyse_patch(job: Running, *, patch_id: int) -> None:
    with job.library.read() as db:
        if (patch := db.get(SurveyPatch, patch_id)) is None:
            return
        slide = db.get_one(Slide, patch.slide_id)
    assert slide.mpp is not None
    computed = analyses.compute(
        job.library, slide, patch.box, stain=patch.stain, margin=context_margin(slide.mpp)
    )
    measured = signals.patch_measured.send(computed.field, computed.segmentation)
    with files.kept_if_recorded(job.library, computed.stored), job.finish() as db:
        if (patch := db.get(SurveyPatch, patch_id, with_for_update={"of": SurveyPatch})) is None:
            return
        patch.analysis = analyses.record(db, computed, replacing=patch.analysis_id)
        patch.measures = {name: value for measures in measured for name, value in measures.items()}
        patch.failure = ""

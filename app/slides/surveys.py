"""Analysing a whole slide: its tissue is cut into patches, and each is a short job of its own."""

from dataclasses import dataclass

from sqlalchemy import select

from acinus.slides.errors import ScaleError
from acinus.tissue.result import Stain
from app.db import Session
from app.jobs import service as jobs
from app.jobs.tables import Job, JobState, Queue
from app.slides import analyses, service
from app.slides.tables import Slide, SlideState, SurveyPatch


@dataclass(frozen=True)
class Progress:
    started: bool
    running: bool
    patches: int
    analysed: int
    failed: int
    nuclei: int  # each counted once, by the patch that holds its centre
    failure: str  # of the survey as a whole, or else of its first failed patch


def subject(slide_id: int) -> str:
    return f"survey:{slide_id}"


def start(db: Session, slide: Slide, *, stain: Stain) -> None:
    """Survey a slide. Patches that are already analysed are kept, and those that failed are tried again."""
    service.require_viewable(slide)
    if slide.state is SlideState.NEEDS_SCALE:
        raise ScaleError(slide.problem)
    found = patches(db, slide.id)
    if not found or found[0].stain is not stain:
        jobs.enqueue(
            db,
            "slides.survey",
            subject=subject(slide.id),
            queue=Queue.INTERACTIVE,
            slide_id=slide.id,
            stain=stain,
        )
        return
    for patch in found:
        if patch.analysis_id is None:
            analyse(db, patch)


def analyse(db: Session, patch: SurveyPatch) -> None:
    patch.failure = ""
    jobs.enqueue(db, "slides.analyse_patch", subject=subject(patch.slide_id), patch_id=patch.id)


def patches(db: Session, slide_id: int) -> list[SurveyPatch]:
    return list(db.scalars(select(SurveyPatch).filter_by(slide_id=slide_id).order_by(SurveyPatch.id)))


def clear(db: Session, slide_id: int) -> None:
    for patch in patches(db, slide_id):
        db.delete(patch)
        if patch.analysis_id:
            analyses.remove(db, patch.analysis_id)


def progress(db: Session, slide_id: int) -> Progress:
    found = patches(db, slide_id)
    job = jobs.latest(db, subject(slide_id), kind="slides.survey")
    failures = [patch.failure for patch in found if patch.failure]
    stopped = [job.message] if job and job.state in (JobState.FAILED, JobState.CANCELLED) else []
    return Progress(
        started=job is not None,
        running=jobs.tally(db, Job.subject == subject(slide_id)).open > 0,
        patches=len(found),
        analysed=sum(patch.analysis_id is not None for patch in found),
        failed=len(failures),
        nuclei=sum(patch.analysis.nuclei for patch in found if patch.analysis),
        failure=[*stopped, *failures, ""][0],
    )

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import Field

from acinus.errors import AcinusError
from acinus.slides.annotations import MAX_BYTES
from acinus.slides.scale import OBJECTIVE_MPP
from app.audit import trail
from app.jobs import service as jobs
from app.slides import analyses, regions, service, surveys
from app.slides.access import VisibleSlide
from app.slides.overlays import KEYS
from app.slides.schemas import ScaleIn, SurveyIn
from app.slides.tables import SlideState
from app.web.dependencies import Admin, CurrentLibrary, Db, Pathologist, Viewer
from app.web.rendering import back, refresh, render, see_other, templates

router = APIRouter()
# The macros that other features embed are imported without a context.
templates.globals.update(overlay_keys=KEYS, objectives=OBJECTIVE_MPP)


class ScalesForm(ScaleIn):
    slide: list[int] = Field([], max_length=1000)


@router.get("/slides/{slide_id}")
def show_slide(request: Request, slide: VisibleSlide, by: Viewer, db: Db) -> Response:
    trail.record(db, by, "viewed", slide.subject)
    return render(
        request,
        "slides/slide.html",
        slide=slide,
        stain=analyses.stain_of(db, slide),
        survey=surveys.progress(db, slide.id),
    )


@router.get("/slides/{slide_id}/progress")
def show_preparation(request: Request, slide: VisibleSlide, db: Db) -> Response:
    job = jobs.latest(db, slide.subject, kind="slides.prepare")
    if job is None or slide.state is not SlideState.PREPARING:
        return refresh()
    return render(request, "jobs/progress.html", job=job)


@router.post("/slides/{slide_id}/scale")
def set_scale(
    request: Request, slide: VisibleSlide, form: Annotated[ScaleIn, Form()], by: Pathologist, db: Db
) -> Response:
    service.set_scale(db, slide, mpp=form.mpp, objective=form.objective, by=by)
    return back(request, notice=f"The scale is now {slide.mpp:.3g} µm/px.")


@router.post("/slides/scale")
def set_scale_of_several(form: Annotated[ScalesForm, Form()], by: Pathologist, db: Db) -> Response:
    scale = service.required_scale(form.mpp, form.objective)
    if not form.slide:
        raise AcinusError("Tick the images that have this scale.")
    slides = [service.find(db, slide_id) for slide_id in form.slide]
    # One that was given its own scale since the list was shown keeps it.
    scales = {slide: scale for slide in slides if slide.state is SlideState.NEEDS_SCALE}
    service.set_scales(db, scales, by=by)
    return see_other("/cases", notice=f"Images now at {scale[0]:.3g} µm/px: {len(scales)}.")


@router.post("/slides/{slide_id}/annotations", max_body_size=MAX_BYTES + 10**6)
def import_annotations(
    request: Request, slide_id: int, file: UploadFile, by: Pathologist, library: CurrentLibrary
) -> Response:
    added = regions.import_file(library, slide_id, file.file.read(), by=by)
    return back(request, notice=f"Regions imported: {len(added):,}.")


@router.post("/slides/{slide_id}/regions/remove")
def remove_regions(request: Request, slide: VisibleSlide, by: Pathologist, db: Db) -> Response:
    regions.remove_all(db, slide, by=by)
    return back(request, notice="All regions were removed.")


@router.post("/slides/{slide_id}/survey")
def start_survey(
    request: Request, slide: VisibleSlide, form: Annotated[SurveyIn, Form()], db: Db
) -> Response:
    surveys.start(db, slide, stain=form.stain)
    return back(request)


@router.get("/slides/{slide_id}/survey/progress")
def show_survey(request: Request, slide: VisibleSlide, db: Db) -> Response:
    survey = surveys.progress(db, slide.id)
    return render(request, "slides/survey_progress.html", survey=survey) if survey.running else refresh()


@router.get("/admin/analyses")
def show_analyses(request: Request, db: Db) -> Response:
    return render(
        request,
        "slides/analyses.html",
        counts=analyses.counts_by_model(db),
        current=analyses.current_models(),
        waiting=analyses.being_redone(db),
    )


@router.post("/admin/analyses/reanalyse")
def reanalyse_stale(request: Request, by: Admin, db: Db) -> Response:
    return back(request, notice=f"Analyses queued: {analyses.reanalyse_stale(db, by=by):,}.")

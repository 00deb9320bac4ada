from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from app.errors import Conflict
from app.slides import analyses, intake, service, surveys, uploads
from app.slides.access import VisibleSlide
from app.slides.schemas import AnalysisOut, ScaleIn, SlideOut, SlidesIn, SurveyIn, SurveyOut
from app.slides.tables import Analysis, Slide
from app.web.dependencies import Admin, Db, Pathologist
from app.web.paging import Page, PageNumber, paginate
from app.web.schemas import Listing, Output

router = APIRouter(tags=["slides"])


class Added(Output):
    upload: str = Field(description="The upload that is the slide's first file.")
    slide: SlideOut
    known: bool = Field(description="The same image was in the library already.")


class ModelUse(Output):
    model: str
    analyses: int
    stale: int


class Queued(Output):
    queued: int


@router.post("/slides", status_code=201)
def add_slides(body: SlidesIn, by: Pathologist, db: Db) -> list[Added]:
    """Make slides of finished uploads. One that no case or array has taken up after a week is removed."""
    found = uploads.finished(db, body.uploads, by=by)
    return [
        Added(upload=upload.id, slide=SlideOut.model_validate(slide), known=known)
        for upload, slide, known in intake.claim_slides(
            db, found, by=by, mpp=body.mpp, objective=body.objective
        )
    ]


@router.get("/slides/{slide_id}", response_model=SlideOut)
def get_slide(slide: VisibleSlide) -> Slide:
    return slide


@router.delete("/slides/{slide_id}", status_code=204)
def remove_slide(slide: VisibleSlide, db: Db) -> None:
    if not service.remove_if_unused(db, slide.id):
        raise Conflict("A case or an array uses this slide.")


@router.put("/slides/{slide_id}/scale", response_model=SlideOut)
def set_scale(slide: VisibleSlide, body: ScaleIn, by: Pathologist, db: Db) -> Slide:
    service.set_scale(db, slide, mpp=body.mpp, objective=body.objective, by=by)
    return slide


@router.get("/slides/{slide_id}/analyses", response_model=Listing[AnalysisOut])
def list_analyses(slide: VisibleSlide, db: Db, page: PageNumber = 1) -> Page[Analysis]:
    return paginate(db, select(Analysis).filter_by(slide_id=slide.id).order_by(Analysis.id), page, size=500)


@router.get("/slides/{slide_id}/survey")
def get_survey(slide: VisibleSlide, db: Db) -> SurveyOut:
    return SurveyOut.model_validate(
        {"progress": surveys.progress(db, slide.id), "patches": surveys.patches(db, slide.id)}
    )


@router.post("/slides/{slide_id}/survey", status_code=202)
def start_survey(slide: VisibleSlide, body: SurveyIn, db: Db) -> SurveyOut:
    """Find the tissue of a whole slide, and analyse it patch by patch."""
    surveys.start(db, slide, stain=body.stain)
    return get_survey(slide, db)


@router.get("/admin/analyses")
def count_analyses(db: Db) -> list[ModelUse]:
    return [
        ModelUse(model=model, analyses=total, stale=stale)
        for model, total, stale in analyses.counts_by_model(db)
    ]


@router.post("/admin/analyses/reanalyse", status_code=202)
def reanalyse_stale(by: Admin, db: Db) -> Queued:
    return Queued(queued=analyses.reanalyse_stale(db, by=by))

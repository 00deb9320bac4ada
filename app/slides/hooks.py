from sqlalchemy import select

from app.db import Session
from app.slides import signals, surveys
from app.slides.tables import Slide, SurveyPatch


@signals.reanalyse.connect
def reanalyse_patches(db: Session, analysis_ids: list[int]) -> None:
    for patch in db.scalars(select(SurveyPatch).where(SurveyPatch.analysis_id.in_(analysis_ids))).all():
        surveys.analyse(db, patch)


@signals.slide_changed.connect
def survey_again(db: Session, slide: Slide) -> None:
    """Patches are a fixed number of microns wide, so a new scale needs new ones."""
    if found := surveys.patches(db, slide.id):
        surveys.clear(db, slide.id)
        surveys.start(db, slide, stain=found[0].stain)

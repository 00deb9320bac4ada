from datetime import timedelta

from sqlalchemy import select

from app.db import Session, now
from app.jobs.housekeeping import expiring
from app.slides import service, signals, surveys, uploads
from app.slides.tables import Slide, SurveyPatch, Upload

UPLOAD_LIFETIME = timedelta(days=3)
UNUSED_LIFETIME = timedelta(days=7)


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


@expiring.connect
def remove_abandoned(db: Session) -> None:
    """Uploads that were never used, and slides that were never given to a case or an array."""
    old = select(Upload).where(Upload.created_at < now() - UPLOAD_LIFETIME)
    uploads.discard(db, db.scalars(old.with_for_update(skip_locked=True)).all())
    unused = select(Slide.id).where(Slide.created_at < now() - UNUSED_LIFETIME, service.is_unused())
    for slide_id in db.scalars(unused.limit(200).with_for_update(skip_locked=True)).all():
        service.remove_if_unused(db, slide_id)

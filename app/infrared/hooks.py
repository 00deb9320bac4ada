from collections.abc import Callable

from sqlalchemy import select

from acinus.slides.field import Field
from acinus.tissue.result import Segmentation
from app.cases import signals as cases
from app.cases.analysis import request_analysis
from app.cases.tables import Case
from app.db import Session
from app.infrared import maps, service
from app.infrared.tables import MODEL_KIND, InfraredImage
from app.jobs.tables import Queue
from app.learning.versions import active_changed
from app.library import Library
from app.slides.signals import slide_changed
from app.slides.tables import Analysis, Slide


@cases.segmented.connect
def use_accepted_map(library: Library, case: Case, segmentation: Segmentation) -> Segmentation | None:
    with library.read() as db:
        fit = maps.accepted_fit(db, case)
    return maps.apply(library, fit, segmentation) if fit else None


@cases.describing.connect
def catch_up(
    library: Library, field: Field, segmentation: Segmentation
) -> Callable[[Session, Analysis], None]:
    """A map can be accepted or withdrawn while its case is being analysed."""

    def check(db: Session, analysis: Analysis) -> None:
        case = db.scalar(select(Case).filter_by(analysis_id=analysis.id))
        if case and not maps.reflects(segmentation, maps.accepted_fit(db, case)):
            request_analysis(db, case)

    return check


@cases.erasing_case.connect
def erase(db: Session, case: Case) -> None:
    if image := service.of_case(db, case):
        service.delete(db, image)


@slide_changed.connect
def register_on_changed_slide(db: Session, slide: Slide) -> None:
    for image in db.scalars(select(InfraredImage).join(Case).where(Case.slide_id == slide.id)).all():
        service.register_when_ready(db, image)


@active_changed.connect
def classify_again(db: Session, kind: str, scope: str) -> None:
    if kind == MODEL_KIND:
        cubes = select(InfraredImage).join(Case).where(InfraredImage.file.is_not(None))
        for image in db.scalars(cubes.with_for_update(of=Case)).all():
            service.register_when_ready(db, image, queue=Queue.BATCH)

from collections.abc import Callable

from acinus.retrieval.model import Method
from acinus.slides.field import Box, Field
from acinus.tissue.result import Segmentation
from app.cases.signals import describing, erasing_case, suggesting
from app.db import Session
from app.learning import versions
from app.learning.requests import training_requested
from app.library import Library
from app.matching import describe, erasure, regions, retraining, service
from app.matching.index import KIND
from app.slides.signals import regions_changed
from app.slides.tables import Analysis, Slide


@describing.connect
def _describe(
    library: Library, field: Field, segmentation: Segmentation
) -> Callable[[Session, Analysis], None]:
    described = describe.describe(field, segmentation, settings=library.settings)
    return lambda db, analysis: describe.store(db, analysis, described)


erasing_case.connect(erasure.erase_versions)
suggesting.connect(service.suggestions)


@regions_changed.connect
def _forget_outdated(db: Session, slide: Slide, box: Box) -> None:
    regions.forget_outdated(db, slide)


@training_requested.connect
def _train(db: Session, kind: str) -> None:
    """By the method of the version in use, as the admin's page proposes."""
    if kind == KIND:
        active = versions.active(db, KIND)
        retraining.request(db, Method(active.evaluation["method"]) if active else Method.EXPECTED, by=None)

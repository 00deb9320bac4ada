"""The slide that a request names, if it may be seen."""

from typing import Annotated

from fastapi import Depends

from app.slides import service
from app.slides.tables import Slide
from app.web.dependencies import Db


def _slide(slide_id: int, db: Db) -> Slide:
    return service.find(db, slide_id)


VisibleSlide = Annotated[Slide, Depends(_slide)]

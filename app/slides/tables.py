from datetime import datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, and_
from sqlalchemy.orm import Mapped, mapped_column, relationship

from acinus.slides.field import Box
from acinus.slides.scale import ScaleSource
from acinus.tissue.result import Stain
from app.db import Base, Created, Id


class SlideState(StrEnum):
    PREPARING = "preparing"
    NEEDS_SCALE = "needs scale"
    READY = "ready"
    FAILED = "failed"


class Slide(Base):
    """An image. The name of its file is not kept, unless it is read in place from a server folder."""

    __tablename__ = "slides"

    id: Mapped[Id]
    state: Mapped[SlideState]
    problem: Mapped[str] = mapped_column(default="")  # why it failed, or why it needs a scale
    checksum: Mapped[str | None] = mapped_column(index=True)  # equal for the same image; known once prepared
    size: Mapped[int] = mapped_column(BigInteger)
    files: Mapped[list[str]]  # stored files, with the one to open first
    pyramid: Mapped[str | None]
    server_path: Mapped[str | None]
    server_stamp: Mapped[str | None]  # size and time of that file, to notice a change
    format: Mapped[str] = mapped_column(default="")
    width: Mapped[int] = mapped_column(default=0)
    height: Mapped[int] = mapped_column(default=0)
    origin_x: Mapped[int] = mapped_column(default=0)
    origin_y: Mapped[int] = mapped_column(default=0)
    mpp: Mapped[float | None]
    mpp_source: Mapped[ScaleSource | None]
    created_at: Mapped[Created]

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def is_viewable(self) -> bool:
        return self.state in (SlideState.READY, SlideState.NEEDS_SCALE)

    @property
    def subject(self) -> str:
        return f"slide:{self.id}"

    @property
    def version(self) -> str:
        """In every picture's address, so that a browser never shows another library's slide of this id."""
        return (self.checksum or "")[:12]

    @property
    def view(self) -> dict[str, Any]:
        """What the viewer needs to know."""
        return {name: getattr(self, name) for name in ("id", "width", "height", "mpp", "version")}

    def thumbnail_url(self, box: Box | None = None, *, side: int = 320) -> str:
        query = {"side": side, "v": self.version} | (box._asdict() if box else {})
        return f"/api/v1/slides/{self.id}/thumbnail.jpg?{urlencode(query)}"


class OnSlide:
    """A rectangle of a slide."""

    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id", ondelete="CASCADE"), index=True)
    x: Mapped[int]
    y: Mapped[int]
    width: Mapped[int]
    height: Mapped[int]

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)

    @classmethod
    def overlaps(cls, box: Box) -> ColumnElement[bool]:
        return and_(
            cls.x < box.x + box.width,
            cls.y < box.y + box.height,
            cls.x + cls.width > box.x,
            cls.y + cls.height > box.y,
        )


class Analysis(OnSlide, Base):
    """One stored segmentation of a box, and all that it came from."""

    __tablename__ = "analyses"

    id: Mapped[Id]
    file: Mapped[str]
    checksum: Mapped[str]
    mpp: Mapped[float]
    stain: Mapped[Stain]
    method: Mapped[str]
    model: Mapped[str] = mapped_column(index=True)
    flags: Mapped[list[str]]
    margin: Mapped[int]  # slide pixels round the edge that gave context, and whose nuclei a neighbour counts
    nuclei: Mapped[int]
    created_at: Mapped[Created]

    slide: Mapped[Slide] = relationship()


class RegionKind(StrEnum):
    ROI = "roi"
    EXCLUSION = "exclusion"


class Region(OnSlide, Base):
    """A drawn or imported shape. It is never edited or erased, so results can name those they used."""

    __tablename__ = "regions"

    id: Mapped[Id]
    kind: Mapped[RegionKind]
    geometry: Mapped[dict[str, Any]]  # GeoJSON, in slide pixels
    name: Mapped[str] = mapped_column(default="")
    classification: Mapped[str] = mapped_column(default="")
    created_by: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="SET NULL"))
    created_at: Mapped[Created]
    removed_at: Mapped[datetime | None]


class SurveyPatch(OnSlide, Base):
    """One square of a whole slide's tissue. The patches of a slide never overlap."""

    __tablename__ = "survey_patches"

    id: Mapped[Id]
    stain: Mapped[Stain]
    tissue_share: Mapped[float]
    analysis_id: Mapped[int | None] = mapped_column(
        ForeignKey("analyses.id", ondelete="SET NULL"), index=True
    )
    failure: Mapped[str] = mapped_column(default="")
    measures: Mapped[dict[str, Any]] = mapped_column(default=dict)

    analysis: Mapped[Analysis | None] = relationship(lazy="joined")


class Upload(Base):
    """A file on its way in. Its name is here only until a feature claims it, or it expires."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]  # relative to whatever was dropped, with slashes
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str | None]  # once it is whole
    server_path: Mapped[str | None]  # for a file that is read in place, and so never sent
    created_at: Mapped[Created] = mapped_column(index=True)

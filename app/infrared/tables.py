from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.accounts.tables import User
from app.cases.tables import Case
from app.db import Base, Created, Id

MODEL_KIND = "infrared"


class ImageKind(StrEnum):
    CUBE = "cube"
    COLOUR_CODED = "colour-coded"


class InfraredImage(Base):
    """A cube, or a colour-coded map, of the section next to a case's H&E."""

    __tablename__ = "infrared_images"

    id: Mapped[Id]
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), unique=True)
    kind: Mapped[ImageKind]
    parts: Mapped[dict[str, Any]]  # stored files by their names as uploaded; emptied once they are read
    checksum: Mapped[str]
    file: Mapped[str | None] = mapped_column(ForeignKey("stored_files.name"))  # a cube's spectra
    picture: Mapped[str | None] = mapped_column(ForeignKey("stored_files.name"))  # there once it is read
    width: Mapped[int] = mapped_column(default=0)
    height: Mapped[int] = mapped_column(default=0)
    bands: Mapped[str] = mapped_column(default="")
    pixel_um: Mapped[float | None]
    colours: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the share of each
    legend: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the cell type of each colour
    created_at: Mapped[Created]

    case: Mapped[Case] = relationship()
    fit: Mapped["InfraredFit | None"] = relationship(cascade="all, delete-orphan")
    regions: Mapped[list["InfraredRegion"]] = relationship(
        cascade="all, delete-orphan", order_by="InfraredRegion.id"
    )

    @property
    def subject(self) -> str:
        return f"infrared:{self.id}"

    @property
    def in_use(self) -> bool:
        return bool(self.fit and self.fit.accepted_at)


class InfraredRegion(Base):
    """Part of a cube whose cell type a person has named."""

    __tablename__ = "infrared_regions"

    id: Mapped[Id]
    image_id: Mapped[int] = mapped_column(ForeignKey("infrared_images.id"), index=True)
    cell_type: Mapped[str]
    points: Mapped[list[Any]]  # a polygon's corners, in the cube's pixels
    created_by_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[Created]


class InfraredFit(Base):
    """A map of cell types and its place on the H&E. A new registration is a new row."""

    __tablename__ = "infrared_fits"

    id: Mapped[Id]
    image_id: Mapped[int] = mapped_column(ForeignKey("infrared_images.id"), unique=True)
    file: Mapped[str] = mapped_column(ForeignKey("stored_files.name"))
    classifier_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"))
    cell_types: Mapped[list[str]]  # those in the map
    matrix: Mapped[list[Any]]  # from the map's pixels to the slide's
    degrees: Mapped[float]
    mirrored: Mapped[bool]
    correlation: Mapped[float]
    margin: Mapped[float]
    least_margin: Mapped[float]
    coverage: Mapped[float]
    good: Mapped[bool]
    moved: Mapped[bool] = mapped_column(server_default=false())  # by hand, since the figures were measured
    accepted_at: Mapped[datetime | None]
    accepted_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[Created]

    accepted_by: Mapped[User | None] = relationship()

"""A described image set before the library: what pages, the API and `acinus match` have in common."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy import ColumnElement, select

from acinus.arrays import Mask
from acinus.retrieval.description import Description, stack
from acinus.retrieval.model import Query
from acinus.slides.field import Box
from app.cases.tables import Case
from app.db import Session
from app.learning import versions
from app.matching import index as indexes
from app.matching.index import KIND, Index
from app.slides.tables import Slide


@dataclass(frozen=True)
class Own:
    """What an image must not be matched with, unless that is asked for."""

    images: list[int]  # the cases that show the same tissue
    patients: list[int]

    @classmethod
    def of(
        cls, db: Session, checksum: str | None, box: Box | None = None, patient_id: int | None = None
    ) -> Self:
        on_same_slide = db.scalars(select(Case).join(Case.slide).where(Slide.checksum == checksum))
        same = [case for case in on_same_slide if not (box and case.box) or box.intersection(case.box)]
        patients = {case.patient_id for case in same} | ({patient_id} if patient_id else set())
        return cls([case.id for case in same], sorted(patients))


@dataclass(frozen=True)
class Asking:
    index: Index
    description: Description
    own: Own
    query: Query
    strangeness: float
    passed_over: bool  # a version is in use, but cannot rank for this image

    @classmethod
    def of(cls, db: Session, description: Description, own: Own) -> Self | None:
        """None while the library has no reference."""
        active = versions.active(db, KIND)
        usable = active if active and indexes.can_rank(active, description.encoder) else None
        index = indexes.current(db, usable, description.encoder)
        if index is None:
            return None
        features = stack([description], index.encoder)
        (query,) = index.model.queries(features, own.patients)
        (strangeness,) = index.model.space.strangeness(features, own.patients)
        return cls(index, description, own, query, float(strangeness), passed_over=active is not usable)

    def eligible(self, db: Session, conditions: list[ColumnElement[bool]], *, include_own: bool) -> Mask:
        eligible = ~np.isin(self.index.patients, [] if include_own else self.own.patients)
        if conditions:
            allowed = db.scalars(select(Case.id).where(Case.in_library, *conditions))
            eligible &= np.isin(self.index.ids, np.fromiter(allowed, np.int64))
        return eligible

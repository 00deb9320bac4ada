"""The model and the review policy in use for each marker."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.quickscore import scales
from acinus.quickscore.evaluation import DEFAULT_TARGET_ERROR, Evaluation, HeldOut, evaluate, threshold_for
from acinus.quickscore.model import Model
from acinus.quickscore.score import DEFAULT_THRESHOLD_BITS, PRIOR, Policy, Scorer
from app.db import Session
from app.learning import versions
from app.learning.tables import ModelVersion
from app.library import Library
from app.storage import files
from app.storage.tables import StoredFile
from app.tma.tables import MarkerSettings

KIND = "quickscore"


@dataclass(frozen=True, eq=False)
class Trained:
    """A model version's file. It keeps the held-out posteriors, so that any policy can be tried on them."""

    model: Model
    held_out: list[HeldOut]

    def evaluate(self, policy: Policy) -> Evaluation:
        scores = [spot.score(self.model, policy) for spot in self.held_out]
        return evaluate([spot.example for spot in self.held_out], scores, policy)

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model.to_json(), "held_out": [spot.to_json() for spot in self.held_out]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Model.from_json(stored["model"]), [HeldOut.from_json(spot) for spot in stored["held_out"]])


def load(db: Session, version: ModelVersion) -> Trained:
    return _load(versions.path(db.library, version))


def save(library: Library, trained: Trained) -> StoredFile:
    content = json.dumps(trained.to_json())
    return files.write(library, files.new_name("models", ".json"), lambda path: path.write_text(content))


@lru_cache(maxsize=8)
def _load(path: Path) -> Trained:
    return Trained.from_json(json.loads(path.read_bytes()))


def settings_of(db: Session, marker: str) -> MarkerSettings:
    """The stored row, or the defaults in a row that is not yet stored."""
    return db.get(MarkerSettings, marker) or MarkerSettings(marker=marker, target_error=DEFAULT_TARGET_ERROR)


def policy_of(settings: MarkerSettings, trained: Trained | None) -> Policy:
    own = settings.cutoff_percent
    cutoffs = scales.default_cutoffs(settings.marker) if own is None else (own,)
    if settings.threshold_bits is not None:
        return Policy(settings.threshold_bits, cutoffs)
    return Policy(
        _threshold(trained, settings.target_error, cutoffs) if trained else DEFAULT_THRESHOLD_BITS, cutoffs
    )


@lru_cache(maxsize=8)
def _threshold(trained: Trained, target_error: float, cutoffs: tuple[float, ...]) -> float:
    found = trained.evaluate(Policy(cutoffs_percent=cutoffs))
    return threshold_for(target_error, found.curve, spots=found.clear_spots)


def scorer_for(db: Session, marker: str) -> Scorer:
    settings, version = settings_of(db, marker), versions.active(db, KIND, marker)
    trained = load(db, version) if version else None
    name = f"{marker} v{version.id}" if version else PRIOR
    model = trained.model if trained else Model.prior()
    return Scorer(model, policy_of(settings, trained), name, validated=settings.validated_model == name)


def only_trained_marker(db: Session) -> str:
    """The marker meant where none is named: the only one with a model in use, or else ER."""
    markers = sorted(db.scalars(select(ModelVersion.scope).filter_by(kind=KIND, active=True)))
    if len(markers) > 1:
        raise AcinusError(f"This library has models for {', '.join(markers)}. Choose one with --marker.")
    return markers[0] if markers else scales.ER

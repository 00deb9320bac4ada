from app.calibration import erasure, service
from app.db import Session
from app.learning.requests import training_requested
from app.learning.versions import active_changed
from app.tma.scorer import KIND
from app.tma.scoring import rescore_marker
from app.tma.signals import results_erased

results_erased.connect(erasure.forget)


@training_requested.connect
def retrain(db: Session, kind: str) -> None:
    if kind == KIND:
        service.retrain_all(db)


@active_changed.connect
def rescore(db: Session, kind: str, marker: str) -> None:
    if kind == KIND:
        rescore_marker(db, marker)

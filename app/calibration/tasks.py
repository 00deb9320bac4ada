"""Retraining a marker's model, and then comparing the paper's methods on the same readings."""

import random
from dataclasses import asdict, replace

from sqlalchemy import select

from acinus.quickscore.evaluation import Example, evaluate
from acinus.quickscore.measure import Measurement
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.score import Policy, score
from app.accounts.tables import User
from app.calibration import erasure
from app.calibration.service import COMPARE, RETRAIN, subject
from app.calibration.spots import ReadSpot, read_spots
from app.chunks import where_in
from app.db import Session
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.jobs.service import enqueue
from app.learning import versions
from app.learning.tables import ModelVersion
from app.storage import files
from app.tma.scorer import KIND, Trained, save
from app.tma.tables import Result

MOST_COMPARED = 300


@handler(RETRAIN, "Retrain the Quickscore")
def retrain(job: Running, *, marker: str, method: str, user_id: int | None) -> None:
    from acinus.quickscore.training import train

    with job.library.read() as db:
        spots = read_spots(db, marker)
    examples = _examples(job, spots, FeatureMethod(method))
    job.report(0.5, f"Learning from {len(examples)} cores…")
    trained = Trained(*train(examples, FeatureMethod(method)))
    after = trained.evaluate(Policy())
    before = evaluate(examples, [score(example.measurement) for example in examples], Policy())
    summary = (
        f"{after.spots:,} cores, {method} features. Leave-one-out error: QSP {after.qsp.mean:.2f}, "
        f"QSS {after.qss.mean:.2f} (untrained: {before.qsp.mean:.2f}, {before.qss.mean:.2f})."
    )
    evaluation = {
        "spots": after.spots,
        "method": method,
        "qsp_error": after.qsp.mean,
        "qss_error": after.qss.mean,
        "untrained_qsp_error": before.qsp.mean,
        "untrained_qss_error": before.qss.mean,
    }
    stored = save(job.library, trained)
    with files.kept_if_recorded(job.library, stored), job.finish(f"{marker}: {summary}") as db:
        by = db.get(User, user_id) if user_id else None
        version = versions.store(
            db, stored, kind=KIND, scope=marker, summary=summary, evaluation=evaluation, by=by
        )
        versions.set_active(db, version, by=by)
        db.batch = None  # only the admin's page shows the comparison, so `acinus train` does not wait for it
        enqueue(db, COMPARE, subject=subject(version), version_id=version.id)
        erasure.forget(db, _erased_meanwhile(db, spots))


def _erased_meanwhile(db: Session, spots: list[ReadSpot]) -> list[Measurement]:
    """The lock waits for an erasure under way, which could not yet see the new version."""
    by_result = {spot.core.result.id: spot.example.measurement for spot in spots if spot.core.result}
    remaining = set(where_in(db, select(Result.id).with_for_update(read=True), Result.id, by_result))
    return [measurement for result_id, measurement in by_result.items() if result_id not in remaining]


def _examples(job: Running, spots: list[ReadSpot], method: FeatureMethod) -> list[Example]:
    if method == FeatureMethod.NETWORK:
        return [spot.example for spot in spots]
    from acinus.quickscore.paper import Extent
    from app.calibration.features import with_features

    return [
        replace(spot.example, measurement=replace(spot.example.measurement, paper=features[Extent.ROI]))
        for spot, features in with_features(job, spots)
    ]


@handler(COMPARE, "Compare Quickscore methods")
def compare_methods(job: Running, *, version_id: int) -> None:
    """Apart from retraining, because it reads pixels and so takes far longer."""
    from acinus.quickscore.comparison import compare
    from app.calibration.features import with_features

    with job.library.read() as db:
        version = db.get(ModelVersion, version_id)
        spots = read_spots(db, version.scope) if version else []
    # The same cores come first each time, so that their kept features serve again.
    spots.sort(key=lambda spot: random.Random(spot.core.id).random())
    measured = with_features(job, spots[:MOST_COMPARED])
    if not measured:
        return
    job.report(1, "Comparing the methods…")
    experiments = compare([spot.example for spot, _ in measured], [features for _, features in measured])
    comparison = {"spots": len(measured), "experiments": [asdict(each) for each in experiments]}
    with job.finish() as db:
        if version := db.get(ModelVersion, version_id, with_for_update=True):
            version.evaluation = version.evaluation | {"comparison": comparison}

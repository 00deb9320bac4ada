"""Retraining a marker's model, and then comparing the paper's methods on the same readings."""

import json
import random
from dataclasses import asdict, replace

from acinus.quickscore.evaluation import Example, evaluate
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.score import Policy, score
from app.accounts.tables import User
from app.calibration.scorer import KIND, Trained
from app.calibration.service import COMPARE, RETRAIN, subject
from app.calibration.spots import ReadSpot, read_spots
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.jobs.service import enqueue
from app.learning import versions
from app.learning.tables import ModelVersion
from app.storage import files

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
    content = json.dumps(trained.to_json())
    stored = files.write(
        job.library, files.new_name("models", ".json"), lambda path: path.write_text(content)
    )
    with job.finish(f"{marker}: {summary}") as db:
        by = db.get(User, user_id) if user_id else None
        version = versions.store(
            db, stored, kind=KIND, scope=marker, summary=summary, evaluation=evaluation, by=by
        )
        versions.set_active(db, version, by=by)
        enqueue(db, COMPARE, subject=subject(version), version_id=version.id)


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
        spots = read_spots(db, db.find(ModelVersion, version_id, what="model version").scope)
    # The same cores come first each time, so that their kept features serve again.
    spots.sort(key=lambda spot: random.Random(spot.core.id).random())
    measured = with_features(job, spots[:MOST_COMPARED])
    if not measured:
        return
    job.report(1, "Comparing the methods…")
    experiments = compare([spot.example for spot, _ in measured], [features for _, features in measured])
    comparison = {"spots": len(measured), "experiments": [asdict(each) for each in experiments]}
    with job.finish() as db:
        version = db.find(ModelVersion, version_id, what="model version", lock=True)
        version.evaluation = version.evaluation | {"comparison": comparison}

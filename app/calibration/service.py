"""What an admin does with a marker's model."""

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.quickscore import scales
from acinus.quickscore.evaluation import FEWEST_EXAMPLES, require_enough
from acinus.quickscore.model import FeatureMethod
from app.accounts.tables import User
from app.audit import trail
from app.calibration import spots
from app.calibration.schemas import MarkerOut, ReportOut, SettingsIn, SettingsOut
from app.db import Session
from app.errors import NotFound
from app.jobs.service import enqueue
from app.jobs.tables import Job
from app.learning import versions
from app.learning.tables import ModelVersion
from app.tma.scorer import KIND, load, policy_of, scorer_for, settings_of
from app.tma.scoring import rescore_marker
from app.tma.tables import MarkerSettings

RETRAIN, COMPARE = "calibration.retrain", "calibration.compare"


def subject(of: str | ModelVersion) -> str:
    """Of the jobs about a marker, or about a version."""
    return f"marker:{of}" if isinstance(of, str) else f"model:{of.id}"


def markers(db: Session) -> list[str]:
    """The common three, then every other that has an array or a model."""
    common = [scales.ER, scales.PR, scales.KI67]
    others = {*spots.markers(db), *db.scalars(select(ModelVersion.scope).filter_by(kind=KIND))}
    return common + sorted(others.difference(common))


def known_marker(db: Session, typed: str) -> str:
    if (marker := scales.marker_name(typed)) not in markers(db):
        raise NotFound("No array has this marker.")
    return marker


def describe(db: Session, marker: str) -> MarkerOut:
    scorer, version = scorer_for(db, marker), versions.active(db, KIND, marker)
    return MarkerOut(
        marker=marker,
        model=scorer.version,
        version_id=version and version.id,
        validated=scorer.validated,
        policy=scorer.policy,
        settings=SettingsOut.model_validate(settings_of(db, marker)),
    )


def find_version(db: Session, version_id: int) -> ModelVersion:
    version = db.find(ModelVersion, version_id, what="Quickscore model")
    if version.kind != KIND:
        raise NotFound("There is no such Quickscore model.")
    return version


def report(db: Session, version: ModelVersion) -> ReportOut:
    trained = load(db, version)
    policy = policy_of(settings_of(db, version.scope), trained)
    return ReportOut(
        version_id=version.id,
        policy=policy,
        evaluation=trained.evaluate(policy),
        untrained_qsp_error=version.evaluation["untrained_qsp_error"],
        untrained_qss_error=version.evaluation["untrained_qss_error"],
        comparison=version.evaluation.get("comparison"),
    )


def retrain(db: Session, marker: str, method: FeatureMethod, *, by: User | None) -> Job:
    require_enough(len(spots.read_spots(db, known_marker(db, marker))))
    return enqueue(db, RETRAIN, subject=subject(marker), marker=marker, method=method, user_id=by and by.id)


def retrain_all(db: Session) -> None:
    """Every marker that has enough readings, each with the features that it now uses."""
    counts = {marker: len(spots.read_spots(db, marker)) for marker in markers(db)}
    require_enough(max(counts.values()))
    for marker, count in counts.items():
        if count >= FEWEST_EXAMPLES:
            retrain(db, marker, scorer_for(db, marker).model.method, by=None)


def change_settings(db: Session, change: SettingsIn, *, by: User) -> None:
    marker = known_marker(db, change.marker)
    if change.cutoff_percent is not None and marker in (scales.ER, scales.PR):
        raise AcinusError(
            f"The cut-offs of {marker} are those of ASCO/CAP, 1% and 10%, and cannot be changed."
        )
    before = scorer_for(db, marker).policy
    db.merge(MarkerSettings(**change.model_dump()))
    db.flush()
    trail.record(db, by, "changed", subject(marker), change.model_dump_json(exclude={"marker"}))
    if scorer_for(db, marker).policy != before:
        rescore_marker(db, marker)


def set_validated(db: Session, marker: str, *, validated: bool, by: User) -> None:
    """What is validated is the model in use, so another version is provisional again."""
    model = scorer_for(db, known_marker(db, marker)).version
    settings = settings_of(db, marker)
    settings.validated_model = model if validated else None
    db.add(settings)
    db.flush()
    trail.record(db, by, "validated" if validated else "made provisional", subject(marker), model)

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query

from acinus.retrieval.explanation import Suggestion
from app.cases.access import VisibleCase
from app.jobs.api import JobOut
from app.jobs.tables import Job
from app.matching import feedback, index, readiness, regions, retraining, service
from app.matching.schemas import (
    FeedbackIn,
    Match,
    Matches,
    Readiness,
    RegionId,
    RegionIn,
    RegionSearch,
    Search,
    TrainingIn,
)
from app.web.dependencies import Admin, Db, Pathologist, Viewer


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    index.read_ahead(app.state.library)
    yield


router = APIRouter(tags=["matching"], lifespan=_lifespan)


@router.get("/cases/{case_id}/matches")
def list_matches(case: VisibleCase, wanted: Annotated[Search, Query()], user: Viewer, db: Db) -> Matches:
    """The most similar references. 403 in blind mode; 409 until the case, or the region, is analysed."""
    return service.find(db, case, wanted, viewer=user)


@router.get("/cases/{case_id}/matches/{match_id}")
def get_match(case: VisibleCase, match_id: int, user: Viewer, db: Db, region: RegionId = None) -> Match:
    """Any one reference beside the case."""
    return service.compare(db, case, match_id, region, viewer=user)


@router.put("/cases/{case_id}/matches/{match_id}/feedback", status_code=204)
def judge_match(case: VisibleCase, match_id: int, verdict: FeedbackIn, user: Pathologist, db: Db) -> None:
    """It reorders your own matches of this case at once, and enters the next training."""
    feedback.give(db, case, match_id, better=verdict.better, region_id=verdict.region, by=user)


@router.get("/cases/{case_id}/suggestions")
def get_suggestions(case: VisibleCase, user: Viewer, db: Db) -> dict[str, Suggestion]:
    """The predicted scores by criterion. Gleason is its sum, or 5 for benign. Empty in blind mode."""
    return service.suggestions(db, case, user)


@router.post("/cases/{case_id}/region-searches", status_code=202)
def search_by_region(case: VisibleCase, wanted: RegionIn, user: Pathologist, db: Db) -> RegionSearch:
    """Have a region analysed. When the job is done, ask for the case's matches with `region`."""
    region_id = wanted.region or regions.draw(db, case, wanted.geometry or {}, by=user).id
    return RegionSearch(region=region_id, job=regions.request(db, case, region_id).id)


@router.get("/admin/retrieval")
def get_readiness(db: Db) -> Readiness:
    return readiness.of(db)


@router.post("/admin/retrieval/trainings", status_code=202, response_model=JobOut)
def retrain(wanted: TrainingIn, admin: Admin, db: Db) -> Job:
    """The new version and its evaluation appear under /admin/models."""
    return retraining.request(db, wanted.method, by=admin)


@router.post("/admin/retrieval/descriptions", status_code=202)
def describe_lacking(admin: Admin, db: Db) -> int:
    """Queue the cases that lack today's features, and count them."""
    return readiness.describe_lacking(db, by=admin)

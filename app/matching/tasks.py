from acinus.retrieval.model import Method
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.matching import regions, retraining


@handler("matching.retrain", "Retrain the matching")
def retrain(job: Running, *, method: str, user_id: int | None) -> None:
    retraining.retrain(job, Method(method), user_id)


@handler("matching.describe_region", "Analyse a region")
def describe_region(job: Running, *, region_id: int) -> None:
    regions.describe_region(job, region_id)

"""The status, as Prometheus reads it."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from app.jobs.tables import Queue
from app.operations.status import Status
from app.web.observer import REQUEST_SECONDS


def exposition(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(REQUEST_SECONDS)

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="acinus", registry=registry)

    jobs, workers = gauge("jobs", "Jobs", "state"), gauge("workers", "Live worker processes", "queue")
    for state, count in status.jobs.items():
        jobs.labels(state.value).set(count)
    for queue in Queue:
        workers.labels(queue.value).set(list(status.workers.values()).count(queue))
    gauge("longest_wait_seconds", "How long the oldest queued job has waited").set(
        status.longest_wait_seconds
    )
    backed_up = status.backed_up_at.timestamp() if status.backed_up_at else 0
    gauge("last_backup_timestamp_seconds", "When the last backup ended, or 0").set(backed_up)
    gauge("stored_bytes", "Size of the library's files").set(status.stored_bytes)
    gauge("free_bytes", "Free space in the data folder").set(status.free_bytes)
    return generate_latest(registry)

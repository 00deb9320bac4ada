import json
import logging
import signal
import subprocess
import sys
from datetime import timedelta

import httpx2
import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError

from app.audit import trail
from app.audit.tables import AuditEvent
from app.db import all_tables, now
from app.jobs import presence, service
from app.jobs.handlers import handler
from app.logs import JsonLines
from tests.support.processes import wait_until


@handler("test.idle")
def idle(job):
    job.report(0.5)


def test_migrations_match_the_models(library):
    with library.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []


def test_audit_trail_cannot_be_changed(library, admin):
    for change in (update(AuditEvent).values(action="nothing"), delete(AuditEvent)):
        with pytest.raises(DBAPIError, match="append-only"), library.write() as db:
            db.execute(change)
    assert [event["action"] for event in admin.get("/api/v1/admin/audit").json()["items"]] == ["created"]


@pytest.mark.parametrize(
    ("query", "total"),
    [("subject=Case 12", 2), ("subject=case:1", 1), ("action=Export", 1), ("action=%25", 0)],
)
def test_audit_trail_is_filtered_as_people_type(library, admin, query, total):
    with library.write() as db:
        for action, subject in (("viewed", "case:12"), ("exported", "case:12"), ("viewed", "case:1")):
            trail.record(db, None, action, subject)
    assert admin.get(f"/api/v1/admin/audit?{query}").json()["total"] == total
    assert f"{total} event" in admin.get(f"/admin/audit?{query}").text


def test_admin_cancels_and_retries_a_job(library, admin, run_jobs):
    with library.write() as db:
        job = service.enqueue(db, "test.idle", subject="test")
    assert "No worker is running" in admin.get("/admin/jobs").text
    assert admin.post(f"/api/v1/admin/jobs/{job.id}/retry").status_code == 409
    assert admin.post(f"/api/v1/admin/jobs/{job.id}/cancel").json()["state"] == "cancelled"
    assert admin.post(f"/api/v1/admin/jobs/{job.id}/retry").json()["state"] == "queued"
    run_jobs()
    metrics = admin.get("/metrics").text
    assert 'acinus_jobs{state="done"} 1.0' in metrics
    assert 'endpoint="app.operations.api.act_on_job",status="409"' in metrics


@handler("test.discarding", can_retry=False)
def discarding(job):
    pass


def test_cancelling_all_spares_the_jobs_that_a_retry_could_not_bring_back(library, admin):
    with library.write() as db:
        service.enqueue_all(db, "test.idle", {f"case:{number}": {"number": number} for number in range(3)})
        upload = service.enqueue(db, "test.discarding", subject="slide:1")
    assert admin.post("/api/v1/admin/jobs/cancel?state=queued").json() == 3
    assert admin.post(f"/api/v1/admin/jobs/{upload.id}/cancel").is_success
    assert "Upload them again" in admin.post(f"/api/v1/admin/jobs/{upload.id}/retry").text
    assert (
        "3 jobs retried"
        in admin.post(
            "/admin/jobs/retry", data={"state": "cancelled"}, headers={"Referer": "/admin/jobs"}
        ).text
    )
    assert admin.get("/api/v1/admin/status").json()["jobs"]["queued"] == 3


def test_whoever_waits_for_a_job_is_told_when_no_worker_runs(library, viewer):
    with library.write() as db:
        job = service.enqueue(db, "test.idle", subject="test")
        job.due_at = now() - timedelta(minutes=1)
    assert "No worker is running" in viewer.get(f"/jobs/{job.id}/progress").text
    presence.announce(library, job.queue)
    assert "Waiting for a worker" in viewer.get(f"/jobs/{job.id}/progress").text


@pytest.mark.parametrize("database", ["sqlite"])
def test_jobs_page_shows_the_last_backup(admin, acinus, settings, tmp_path):
    assert "None yet" in admin.get("/admin").text
    acinus("backup", tmp_path, settings=settings)
    assert len(list(tmp_path.glob("acinus-*.zip"))) == 1
    assert "None yet" not in admin.get("/admin").text


def test_logged_error_keeps_its_place_and_drops_its_words():
    patient = "P-" + str(4711)
    try:
        raise KeyError(patient)
    except KeyError:
        record = logging.LogRecord(
            "library", logging.ERROR, "", 0, "Failed on %s", (patient,), sys.exc_info()
        )
    line = JsonLines().format(record)
    assert patient not in line
    assert json.loads(line)["error"] == "KeyError"
    assert "test_operations.py" in json.loads(line)["frames"][0]


WARNING_AND_FAILING = """
import threading, warnings
from app.logs import configure_logging
from app.settings import Settings
configure_logging(Settings())
warnings.warn("Odd name: P-4711")
threading.Thread(target=int, args=["P-4711"]).start()
"""


def test_warnings_and_failed_threads_are_logged_without_their_words():
    log = subprocess.run([sys.executable, "-c", WARNING_AND_FAILING], capture_output=True, check=True).stderr
    warning, failure = map(json.loads, log.splitlines())
    assert (warning["message"], failure["error"]) == ("<string>:6: UserWarning", "ValueError")
    assert b"P-4711" not in log


def test_killed_worker_is_replaced_and_sigterm_stops_everything(server):
    def workers():
        return psutil.Process(server.process.pid).children()

    wait_until(lambda: all(httpx2.get(f"{server.url}/readyz", timeout=None).json().values()))
    victim = workers()[0]
    victim.kill()
    wait_until(lambda: len(workers()) == 2 and victim not in workers())
    family = workers()
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(timeout=120) == 0
    assert not any(process.is_running() for process in family)
    assert "SecurityWarning" not in server.log.read_text()

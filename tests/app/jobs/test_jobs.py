import errno
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, true, update

from acinus.errors import AcinusError
from app.audit import trail
from app.audit.tables import AuditEvent
from app.db import now
from app.jobs import leases, service
from app.jobs.handlers import handler
from app.jobs.housekeeping import remove_expired
from app.jobs.local import new_batch, run_batch
from app.jobs.running import LeaseLost, Running, run_next
from app.jobs.tables import Job, JobState, Queue


def note_failure(db, reason, **_):
    trail.record(db, None, "failed", reason)


@handler("test.note", on_failure=note_failure)
def note(job, *, text, then=None):
    if text == "bad":
        raise AcinusError("The image is truncated.")
    if text == "full":
        raise OSError(errno.ENOSPC, "No space left on device")
    with job.finish() as db:
        trail.record(db, None, "noted", text)
        if then:
            service.enqueue(db, "test.note", subject="test", text=then)


def queue(library, text, **more):
    with library.write() as db:
        return service.enqueue(db, "test.note", subject="test", text=text, **more)


def noted(library):
    with library.read() as db:
        return list(db.scalars(select(AuditEvent.subject).order_by(AuditEvent.id)))


def make_due(library):
    with library.write() as db:
        db.execute(update(Job).values(due_at=now()))


def reloaded(library, job):
    with library.read() as db:
        return db.get(Job, job.id)


def test_waiting_twin_is_not_queued_again(library):
    assert queue(library, "a").id == queue(library, "a").id != queue(library, "b").id


def test_twin_of_a_running_job_waits_its_turn(library):
    first = queue(library, "a")
    leases.claim(library, "one", [true()])
    assert queue(library, "a").id != first.id
    assert leases.claim(library, "two", [true()]) is None


def test_idle_batch_worker_wakes_for_an_interactive_job_only_once_it_has_waited(library, monkeypatch):
    with library.write() as db:
        service.enqueue(db, "test.note", subject="test", queue=Queue.INTERACTIVE, text="query")
    monkeypatch.setattr(leases, "HEAD_START", timedelta(hours=1))
    assert leases.has_work(library, Queue.INTERACTIVE)
    assert not leases.has_work(library, Queue.BATCH)
    monkeypatch.setattr(leases, "HEAD_START", timedelta(0))
    assert leases.has_work(library, Queue.BATCH)


def test_interactive_job_overtakes_a_batch(library):
    queue(library, "batch")
    assert not run_next(library, leases.served_by(Queue.INTERACTIVE))
    with library.write() as db:
        service.enqueue(db, "test.note", subject="test", queue=Queue.INTERACTIVE, text="query")
    while run_next(library, leases.served_by(Queue.BATCH)):
        pass
    assert noted(library) == ["query", "batch"]


def test_racing_workers_run_each_job_once(library, run_jobs):
    for number in range(30):
        queue(library, str(number))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run_jobs(may_fail=True), range(4)))
    assert sorted(map(int, noted(library))) == list(range(30))


def test_stalled_worker_stores_nothing_after_its_job_was_taken_over(library, run_jobs):
    queue(library, "a")
    stalled = Running(library, leases.claim(library, "slow", [true()]))
    make_due(library)
    leases.recover(library)
    run_jobs()
    with pytest.raises(LeaseLost):
        note(stalled, text="a")
    assert noted(library) == ["a"]


def test_job_that_keeps_killing_its_worker_ends_with_a_reason(library):
    job = queue(library, "a")
    while leases.claim(library, "doomed", [true()]):
        leases.recover(library, Job.worker == "doomed")
    assert reloaded(library, job).state is JobState.FAILED
    assert noted(library)[0].startswith("Gave up after 5 tries")


def test_bad_input_fails_at_once_and_a_full_disk_is_tried_again(library, run_jobs):
    bad, full = queue(library, "bad"), queue(library, "full")
    run_jobs(may_fail=True)
    assert noted(library) == [reloaded(library, bad).message] == ["The image is truncated."]
    waiting = reloaded(library, full)
    assert (waiting.state, waiting.message) == (JobState.QUEUED, "The disk is full.")


def test_cancelled_job_stores_nothing_until_it_is_retried(library, run_jobs):
    job = queue(library, "a")
    running = Running(library, leases.claim(library, "one", [true()]))
    with library.write() as db:
        service.cancel(db, db.get(Job, job.id))
    with pytest.raises(LeaseLost):
        note(running, text="a")
    with library.write() as db:
        service.retry(db, db.get(Job, job.id))
    run_jobs()
    assert noted(library) == ["Cancelled by an admin.", "a"]


def test_old_jobs_are_pruned_but_for_the_newest_of_their_kind(library, run_jobs):
    old, recent, newest = (queue(library, text) for text in "abc")
    run_jobs()
    with library.write() as db:
        db.execute(update(Job).where(Job.id != recent.id).values(ended_at=now() - timedelta(days=31)))
    remove_expired(library)
    assert [bool(reloaded(library, job)) for job in (old, recent, newest)] == [False, True, True]


def test_command_runs_its_own_batch_with_what_follows_from_it(library):
    queue(library, "somebody else's")
    with library.write() as db:
        db.batch = batch = new_batch()
        service.enqueue(db, "test.note", subject="test", text="a", then="b")
    assert [job.state for job in run_batch(library, batch, description="")] == [JobState.DONE] * 2
    assert noted(library) == ["a", "b"]

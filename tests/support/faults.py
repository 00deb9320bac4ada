"""An import, and a reader who scores meanwhile, under a series of faults."""

import itertools
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2
import psutil
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from app.cases.tables import Case, CaseState, Reading
from app.jobs.service import tally
from app.jobs.tables import Job, JobState
from app.keeping.check import Fault, check
from app.matching.tables import StoredDescription
from app.slides.tables import Analysis
from app.storage import files
from app.storage.tables import StoredFile
from tests.support.browser import api_client
from tests.support.cases import add_case, write_library_sheet
from tests.support.processes import wait_until
from tests.support.slides import OCTETS, upload_headers

PATIENCE_SECONDS = 600


@dataclass
class Outcome:
    faults: list[str] = field(default_factory=list)  # those that struck before the import had ended
    uploads: list[str] = field(default_factory=list)  # the checksums of those acknowledged
    readings: list[str] = field(default_factory=list)  # the notes of those acknowledged
    harm: dict[str, int] = field(default_factory=dict)


def restart(service):
    service.kill()
    service.start()


def kill_a_worker(supervisor):
    """The batch worker, where it is running."""
    workers = wait_until(psutil.Process(supervisor.process.pid).children)
    max(workers, key=lambda worker: worker.cmdline()[-1:] == ["batch"]).kill()


def fill_disk(folder, *, seconds=3):
    """Only for a small volume of its own."""
    assert shutil.disk_usage(folder).total < 2**32
    ballast, until = folder / "ballast", time.monotonic() + seconds
    with ballast.open("wb", buffering=0) as file:
        while time.monotonic() < until:
            with suppress(OSError):
                file.write(bytes(2**22))
                continue
            time.sleep(0.01)
    ballast.unlink()


def _patiently(action):
    """Try again while the server is away, or says that it cannot save."""

    def attempt():
        try:
            return action()
        except httpx2.HTTPStatusError as error:
            if error.response.status_code not in (413, 503, 507):
                raise
            time.sleep(0.3)

    return wait_until(attempt, seconds=PATIENCE_SECONDS, errors=httpx2.TransportError)


def _upload(client, image):
    content = image.read_bytes()
    begun = client.post(
        "/api/v1/uploads", headers=upload_headers(image.name, len(content))
    ).raise_for_status()
    address = begun.headers["Location"]
    client.patch(address, content=content, headers=OCTETS | {"Upload-Offset": "0"}).raise_for_status()
    return address.rpartition("/")[2]


def _import(client, sheet, outcome):
    def send(method, path="", **body):
        return client.request(method, f"/api/v1/cases/imports{path}", json=body or None).raise_for_status()

    draft = "/{id}".format_map(_patiently(lambda: send("POST", text=sheet.read_text())).json())
    for image in sorted(sheet.parent.glob("*.png")):
        _patiently(lambda image=image: send("PATCH", draft, uploads=[_upload(client, image)]))
        outcome.uploads.append(files.checksum(image))

    def confirmed():
        found = send("GET", draft).json()
        assert found["state"] != "refused", found
        if found["state"] == "ready":
            send("POST", f"{draft}/confirm")
        time.sleep(0.5)
        return found["state"] == "done"

    _patiently(confirmed)


def _score(client, case_id, outcome, importing):
    for number in itertools.takewhile(lambda _: not importing.done(), itertools.count()):
        with suppress(httpx2.TransportError):
            reading = {"gleason": "3+4", "note": f"reading {number}"}
            if client.post(f"/api/v1/cases/{case_id}/readings", json=reading).is_success:
                outcome.readings.append(reading["note"])
        time.sleep(0.3)


def import_under_faults(library, url, folder, faults, *, images):
    """Strike with each of `faults`, a name and a function, at even steps of the import."""
    outcome, sheet = Outcome(), write_library_sheet(folder / "images", images)
    scored_case = add_case(library, folder, "Scored meanwhile", seed=images)

    def progress():
        with library.read() as db:
            analysed = db.scalar(select(func.count()).where(Case.state == CaseState.ANALYSED))
        return (len(outcome.uploads) + 2 * analysed) / (3 * images)

    with (
        api_client(url, library) as importer,
        api_client(url, library) as reader,
        ThreadPoolExecutor(2) as pool,
    ):
        importing = pool.submit(_import, importer, sheet, outcome)
        scoring = pool.submit(_score, reader, scored_case, outcome, importing)
        for step, (name, strike) in enumerate(faults, start=1):
            due = 0.85 * step / len(faults)
            wait_until(
                lambda due=due: importing.done() or progress() >= due,
                seconds=PATIENCE_SECONDS,
                errors=DBAPIError,
            )
            if not importing.done():
                outcome.faults.append(name)
                strike()
        importing.result()
        scoring.result()
    outcome.harm = _harm(library, outcome, cases=images + 1)
    return outcome


def _harm(library, outcome, *, cases):
    def no_open_job():
        with library.read() as db:
            return not tally(db).open

    wait_until(no_open_job, seconds=PATIENCE_SECONDS, errors=DBAPIError)
    with library.read() as db:

        def count(table, *conditions):
            return db.scalar(select(func.count()).select_from(table).where(*conditions))

        notes = db.scalars(select(Reading.note).where(Reading.note.is_not(None))).all()
        return {
            "uploads lost": len(set(outcome.uploads) - set(db.scalars(select(StoredFile.sha256)))),
            "readings lost": len(set(outcome.readings) - set(notes)),
            "results doubled": len(notes)
            - len(set(notes))
            + sum(max(0, count(table) - cases) for table in (Case, Analysis, StoredDescription)),
            "cases not analysed": cases - count(Case, Case.state == CaseState.ANALYSED),
            "jobs not done": count(Job, Job.state != JobState.DONE),
            "files damaged": sum(finding.fault is not Fault.ORPHANED for finding in check(library)),
        }

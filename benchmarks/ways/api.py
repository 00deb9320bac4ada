"""The JSON API of an idle server, uploads included."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.served_slides import served
from benchmarks.ways.clock import Clock, Task
from benchmarks.ways.inputs import INFRARED_UM, LEGEND, MARKER, MPP, Inputs
from tests.support.browser import api_client
from tests.support.slides import upload


class Api:
    def __init__(self, client: httpx2.Client) -> None:
        self.client = client

    def __call__(self, method: str, path: str, **options: Any) -> Any:
        response = self.client.request(method, f"/api/v1{path}", **options)
        assert response.is_success, response.text
        return response.json() if response.headers.get("Content-Type") == "application/json" else None

    def upload(self, *paths: Path) -> list[str]:
        return [upload(self.client, path.name, path.read_bytes()) for path in paths]

    def wait(self, path: str, is_done: Callable[[Any], object]) -> Any:
        """Ask less often as time goes by, which adds up to a tenth."""
        start = time.perf_counter()
        while not is_done(answer := self("GET", path)):
            time.sleep(max(0.05, (time.perf_counter() - start) / 10))
        return answer

    def finish(self, job_id: int) -> None:
        job = self.wait(f"/jobs/{job_id}", lambda job: job["ended_at"])
        assert job["state"] == "done", job["message"]


def run(given: Inputs, clock: Clock) -> None:
    with (
        served(data=given.folder / "by-api") as site,
        api_client(site.server.url, site.library, "admin") as client,
    ):
        site.wait_until_idle()
        _prostate(Api(client), given, clock)
        site.wait_until_idle()
        _breast(Api(client), given, clock)


def _prostate(api: Api, given: Inputs, clock: Clock) -> None:
    with clock(Task.IMPORT):
        sheet, *images = api.upload(given.cases, *given.case_images)
        begun = api("POST", "/cases/imports", json={"sheet": sheet, "uploads": images})
        draft = f"/cases/imports/{begun['id']}"
        api.wait(draft, lambda found: found["state"] != "checking")
        api("POST", f"{draft}/confirm")
        assert not api.wait(draft, lambda found: found["state"] == "done")["failed"]
    with clock(Task.RETRAIN_MATCHING):
        api.finish(api("POST", "/admin/retrieval/trainings", json={})["id"])
    with clock(Task.SEARCH):
        api("GET", "/cases?q=case1")
    with clock(Task.EXPORT_CASES):
        api("GET", "/cases/export?format=xlsx")
    with clock(Task.MATCH):
        case = api("POST", "/cases", json={"uploads": api.upload(given.he), "mpp": MPP})[0]["case"]
        api.wait(address := f"/cases/{case['id']}", lambda found: found["state"] != "waiting")
        api("GET", f"{address}/matches")
    with clock(Task.INFRARED):
        attachment = {"uploads": api.upload(given.infrared), "pixel_um": INFRARED_UM}
        api.finish(api("POST", f"{address}/infrared", json=attachment)["job_id"])
        legend = {colour: kind.word for colour, kind in LEGEND.items()}
        api.finish(api("PATCH", f"{address}/infrared", json={"legend": legend})["job_id"])
    with clock(Task.REGIONS):
        api("POST", f"/slides/{case['slide']['id']}/annotations", files={"file": given.regions.read_bytes()})


def _scored(api: Api, image: Path, **details: object) -> str:
    added = api("POST", "/arrays", json={"uploads": api.upload(image), "sample_percent": 0, **details})
    api.wait(address := f"/arrays/{added['id']}", lambda found: not found["is_working"])
    return address


def _breast(api: Api, given: Inputs, clock: Clock) -> None:
    with clock(Task.SPOT):
        _scored(api, given.spot, marker="PR", mpp=MPP, whole_slide=False)
    with clock(Task.ARRAY):
        array = _scored(api, given.array, marker=MARKER)
    sheet = {"file": given.map.read_bytes()}
    with clock(Task.MAP):
        preview = api("POST", f"{array}/map", files=sheet)
    api("POST", f"{array}/map", files=sheet, data={"confirm": preview["digest"]})
    for task, part in [
        (Task.CORES, "cores"),
        (Task.QUEUE, "queue"),
        (Task.PATIENTS, "patients"),
        (Task.EXPORT_CORES, "export/cores.xlsx"),
    ]:
        with clock(task):
            api("GET", f"{array}/{part}")
    with clock(Task.PAST_SCORES):
        form = {"marker": MARKER, "confirm": True}
        api("POST", "/admin/quickscore/past-scores", files={"sheet": given.scores.read_bytes()}, data=form)
    with clock(Task.RETRAIN_QUICKSCORE):
        api.finish(api("POST", "/admin/quickscore/retrain", json={"marker": MARKER})["id"])

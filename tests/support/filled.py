"""A small library with something of everything, and markup and a formula in every text that people type.

`python -m tests.support.filled PATH` writes it as a backup, which is how a release's stored format is kept.
"""

import io
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from PIL import Image
from sqlalchemy import true

from acinus.infrared.cell_types import CellType, paint
from acinus.synthetic.infrared import next_section
from acinus.synthetic.prostate import PATTERNS, prostate_field
from acinus.synthetic.spots import ihc_spot
from app.accounts import tokens, users
from app.accounts.roles import Role
from app.accounts.tables import Purpose
from app.jobs.running import run_next
from app.keeping.backup import back_up
from app.library import Library
from app.settings import Settings
from app.web.application import create_app
from tests.support.slides import upload

MARKUP = "<b class=injected>"
HOSTILE = f"=\"'>{MARKUP}"
REFERENCES = 24
CLINICAL = dict.fromkeys(("surgery_type", "stage", "prior_treatment", "outcome"), HOSTILE)
WORDS = dict.fromkeys(("variant", "benign_mimic", "note"), HOSTILE)
# Path parameters that name something in it. Other ids are 1. No reading is 99: only its author may undo one.
PARAMETERS = defaultdict(lambda: 1, match_id=2, reading_id=99, action="retry", table="cores", kind="csv")
PARAMETERS |= {"zoom": 0, "column": 0, "row": 0, "layer": "types"}


def routes(app):
    """Each route's method and pattern, and an address in the filled library that it serves."""
    return [
        (method, route.path_format, route.path_format.format_map(PARAMETERS))
        for route in iter_route_contexts(app.routes)
        for method in sorted(route.methods or ["GET"])
        if method != "HEAD" or "GET" not in route.methods
    ]


def _encoded(rgb, kind):
    Image.fromarray(rgb).save(buffer := io.BytesIO(), kind, quality=88)
    return buffer.getvalue()


class _Filler:
    def __init__(self, library, client):
        self.library, self.client = library, client

    def call(self, method, path, **body):
        response = self.client.request(method, f"/api/v1{path}", json=body)
        assert response.is_success, f"{path}: {response.text}"
        while run_next(self.library, [true()]):
            pass
        return response.json() if response.content else None

    def add_case(self, sample, number):
        uploads = [upload(self.client, "image.jpg", _encoded(sample.field.rgb, "JPEG"))]
        names = {"label": f"{HOSTILE}{number}", "patient": f"{HOSTILE}{number}"}
        self.call("POST", "/cases", uploads=uploads, mpp=0.5, **names)
        path = f"/cases/{number}"
        version = self.call("GET", path)["version"]
        self.call(
            "PUT", path, version=version, age=60, psa=7.5, other_data={HOSTILE: HOSTILE}, **names, **CLINICAL
        )
        if number > 1:
            scores = sample.criteria | {"gleason": sample.gleason}
            self.call("POST", f"{path}/readings", sign_off=True, **scores, **WORDS)

    def add_prostate(self):
        core = prostate_field(pattern=3, seed=1, size_um=260, core=True)
        self.add_case(core, 1)
        for number in range(2, 2 + REFERENCES):
            self.add_case(prostate_field(pattern=PATTERNS[number % 4], seed=number, size_um=90), number)
        self.call("POST", "/admin/retrieval/trainings")
        self.call("PUT", "/cases/1/matches/2/feedback", better=True)
        self.call("POST", "/cases/1/readings", gleason="3+4", **WORDS)
        square = {"type": "Polygon", "coordinates": [[[90, 90], [400, 90], [400, 400], [90, 400], [90, 90]]]}
        self.call("POST", "/slides/1/regions", geometry=square, name=HOSTILE)
        self.call("POST", "/cases/imports", text=f"case\timage\t{HOSTILE}\n{HOSTILE}\t{HOSTILE}\t{HOSTILE}")
        section = next_section(core.truth, seed=1, speckle=0, lost=0.05)
        legend = {kind.colour: kind.word for kind in (CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA)}
        uploads = [upload(self.client, "map.png", _encoded(paint(section.types), "PNG"))]
        self.call("POST", "/cases/1/infrared", uploads=uploads, pixel_um=6.25)
        self.call("PATCH", "/cases/1/infrared", legend=legend)

    def add_breast(self):
        spots = [
            ihc_spot(percent_positive=30 * seed, strength=2, seed=seed, diameter_um=150) for seed in range(4)
        ]
        uploads = [
            upload(self.client, f"A-{n}.jpg", _encoded(spot.field.rgb, "JPEG"))
            for n, spot in enumerate(spots, 1)
        ]
        details = dict.fromkeys(("name", "marker", "antibody_clone", "staining_run"), HOSTILE)
        self.call("POST", "/arrays", uploads=uploads, mpp=0.5, sample_percent=0, **details)
        for core in (1, 2, 3):
            self.call("PATCH", f"/cores/{core}", patient=f"{HOSTILE}{core}")
        self.call("POST", "/arrays/1/tissue", core_ids=[1, 2, 3], tissue="invasive")
        self.call("POST", "/cores/1/readings", unscorable_reason=HOSTILE)
        self.call("POST", "/cores/2/readings", qsp=3, qss=2)
        self.call("POST", "/cores/3/corrections", x=150, y=150, call="positive")


def write_backup(path):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=folder, encoder="none", database_url=None, broker_url=None)
        with closing(Library.open(settings, create=True)) as library:
            with library.write() as db:
                author = users.create(db, "author", name=HOSTILE, role=Role.ADMIN, by=None)
                headers = {"Authorization": f"Bearer {tokens.issue(db, Purpose.API, author, label=HOSTILE)}"}
            with TestClient(create_app(library), base_url="http://localhost", headers=headers) as client:
                filler = _Filler(library, client)
                filler.add_prostate()
                filler.add_breast()
            assert not back_up(library, path)


if __name__ == "__main__":
    write_backup(Path(sys.argv[1]))

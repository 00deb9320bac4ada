"""A generated array whose cores have known staining, and a client's view of it."""

import csv
import functools
import io

import numpy as np

from acinus.synthetic.spots import ihc_spot
from tests.support.slide_files import encoded
from tests.support.slides import upload

MPP = 0.5
PITCH = 440
# Percent positive, in the middle of a QSP band or on the 10% cut-off.
PERCENTS = {"A-1": 92, "A-2": 0, "A-3": 50, "B-1": 10, "B-2": 50, "C-1": 92, "C-2": 10, "C-3": 0}
MAP = "positive control\tnegative control\tP1 (invasive)\nP2\tP1 (invasive)\tP3\nP3\tP2\tP4"


@functools.cache
def spot(percent, *, seed=0, strength=3):
    return ihc_spot(percent_positive=percent, strength=strength, seed=seed, diameter_um=180, tumour=0.85)


def spot_file(percent, **options):
    return encoded(spot(percent, **options).field.rgb, compress_level=1)


def centre(name):
    return (int(name[2]) - 0.25) * PITCH, (ord(name[0]) - 64.25) * PITCH


@functools.cache
def slide_file(shift=0):
    """Three rows of three, with B-3 missing."""
    glass = np.median(spot(0).field.rgb[:20, :20], axis=(0, 1))
    rgb = np.full((int(3.5 * PITCH),) * 2 + (3,), glass, np.uint8)
    for name, percent in PERCENTS.items():
        core = spot(percent).field.rgb
        x, y = (int(value + shift - len(core) / 2) for value in centre(name))
        rgb[y : y + len(core), x : x + len(core)] = core
    return encoded(rgb, "JPEG", quality=92)


class Array:
    """An array, through the API."""

    def __init__(self, client, files, **form):
        uploads = [upload(client, name, data) for name, data in files.items()]
        body = {"uploads": uploads, "marker": "ER", "mpp": MPP, "sample_percent": 0} | form
        response = client.post("/api/v1/arrays", json=body)
        assert response.is_success, response.text
        self.client, self.id = client, response.json()["id"]
        self.url = f"/api/v1/arrays/{self.id}"

    def get(self, path=""):
        response = self.client.get(self.url + path)
        assert response.is_success, response.text
        return response.json()

    @property
    def cores(self):
        return {core["name"]: core for core in self.get("/cores")}

    def core_url(self, name):
        return f"/api/v1/cores/{self.cores[name]['id']}"

    def read(self, name, client=None, **reading):
        return (client or self.client).post(f"{self.core_url(name)}/readings", json=reading)

    def preview(self, text, **form):
        return self.client.post(f"{self.url}/map", data={"text": text, **form})

    def load_map(self, text=MAP, **form):
        response = self.preview(text, **form, confirm=self.preview(text, **form).json()["digest"])
        assert response.is_success, response.text

    def positions(self):
        keys = ("id", "row", "column", "x", "y", "radius")
        return {
            n: {k: c[k] for k in keys} | {"missing": c["status"] == "missing"} for n, c in self.cores.items()
        }

    def save_grid(self, positions):
        body = {"version": self.get()["grid_version"], "positions": list(positions)}
        return self.client.put(f"{self.url}/grid", json=body)

    def exported(self, table="cores"):
        response = self.client.get(f"{self.url}/export/{table}.csv")
        assert response.is_success, response.text
        rows = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
        return {row["core" if table == "cores" else "patient"]: row for row in rows}

"""Reference libraries filled straight into the database, with generated features and no images."""

from functools import partial

import numpy as np
from sqlalchemy import func, insert, select, text

from acinus.morphology.features import VERSION
from acinus.retrieval.criteria import BENIGN, MORPHOLOGIC, NOT_SCORED
from acinus.slides.scale import ScaleSource
from acinus.synthetic.references import reference_cases
from acinus.tissue.result import Stain
from app.cases.tables import Case, CaseState, Patient, Reading, ReferenceChange
from app.matching.tables import StoredDescription
from app.slides.tables import Analysis, Slide, SlideState

_TABLES = (Patient, Slide, Analysis, StoredDescription, Case, Reading)


def add_references(library, count, *, seed=0, encoder="", scored=True, cases=None, **options):
    """The new cases' ids. Case N is labelled CN, and is 50 + N % 30 years old."""
    cases = cases or reference_cases(count, seed=seed, **options)
    with library.write() as db:
        first = 1 + max(db.scalar(select(func.max(table.id))) or 0 for table in _TABLES)
        ids = list(range(first, first + count))
        for table, row in zip(_TABLES, _rows(cases, encoder, scored), strict=True):
            if scored or table is not Reading:
                db.execute(insert(table.__table__), [{"id": n, **row(n, n - first)} for n in ids])
            if db.get_bind().dialect.name == "postgresql":
                db.execute(text(f"SELECT setval('{table.__tablename__}_id_seq', {ids[-1]})"))
        db.execute(insert(ReferenceChange), [{"case_id": n} for n in ids])
    return ids


add_queries = partial(add_references, scored=False)


def write_colour_encoder(path):
    """An ONNX model whose one node passes on an 8 × 8 image, so that its features are colour statistics."""
    path.write_bytes(
        bytes.fromhex(
            "08093a3d0a100a017812017922084964656e746974791201675a1b0a017812160a14080112100a020801"
            "0a0208030a0208080a02080862090a017912040a02080142040a001011"
        )
    )
    return path


def _rows(cases, encoder, scored):
    image = {"width": 400, "height": 400, "mpp": 0.5}

    def reading(n, row):
        *scores, level = cases.scores[row].tolist()
        known = {c.key: None if s == NOT_SCORED else s for c, s in zip(MORPHOLOGIC, scores, strict=True)}
        gleason = "benign" if level == BENIGN else str(level)
        return {"case_id": n, "reader_name": "generated", "gleason": gleason, "gleason_level": level, **known}

    return (
        lambda n, _: {"label": f"P{n}", "key": f"p{n}"},
        lambda n, _: {
            "state": SlideState.READY, "checksum": f"{n:064}", "size": 0, "files": [], **image,
            "mpp_source": ScaleSource.ENTERED,
        },
        lambda n, _: {
            "slide_id": n, "x": 0, "y": 0, **image, "file": "none", "checksum": f"{n:064}", "nuclei": 0,
            "stain": Stain.HE, "method": "network", "model": "generated", "flags": [], "margin": 0,
        },
        lambda n, row: {
            "analysis_id": n, "mpp": 0.5, "segmentation": "generated", "features": VERSION, "doubts": [],
            "encoder": encoder, "morphology": np.ascontiguousarray(cases.features.morphology[row]).tobytes(),
            "embedding": np.ascontiguousarray(cases.features.embedding[row]).tobytes(),
        },
        lambda n, _: {
            "label": f"C{n}", "key": f"c{n}", "patient_id": n, "slide_id": n, "analysis_id": n,
            "state": CaseState.ANALYSED, "age": 50 + n % 30, "is_reference": scored,
            "reference_reading_id": n if scored else None, "shown_reading_id": n if scored else None,
        },
        reading,
    )  # fmt: skip


def matches(client, case_id, **search):
    return client.get(f"/api/v1/cases/{case_id}/matches", params=search).raise_for_status().json()


def labels(found):
    return [match["label"] for match in found["matches"]]


def notices(found):
    return {notice["code"] for notice in found["notices"]}


def retrain(admin, run_jobs, **options):
    """The new version."""
    admin.post("/api/v1/admin/retrieval/trainings", json=options).raise_for_status()
    run_jobs()
    return admin.get("/api/v1/admin/models").json()[0]

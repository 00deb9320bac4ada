import numpy as np
import pytest
from sqlalchemy import select, update

from acinus.slides.field import Box, Frame
from acinus.synthetic.prostate import prostate_field
from acinus.tissue.result import Nuclei, NucleusType, Segmentation, Stain
from app.slides import analyses, service
from app.slides.overlays import Canvas, Layer
from app.slides.tables import Analysis
from app.storage import files
from tests.support.slide_files import encoded
from tests.support.slides import add_slide, picture


@pytest.fixture(scope="module")
def strip():
    """Tissue that crosses the border between two patches, at 1 µm/px."""
    rgb = np.full((160, 1200, 3), 255, np.uint8)
    rgb[:, 944:1104] = prostate_field(pattern=3, seed=1, size_um=160, mpp=1).field.rgb
    return encoded(rgb)


def test_whole_slide_counts_each_nucleus_once_and_is_analysed_again_when_stale(
    strip, pathologist, admin, run_jobs, library
):
    address = add_slide(pathologist, strip, mpp=1)
    run_jobs()
    assert pathologist.post(f"{address}/survey", json={"stain": "he"}).json()["progress"]["running"]
    run_jobs()
    survey = pathologist.get(f"{address}/survey").json()
    assert [(patch["x"], patch["width"]) for patch in survey["patches"]] == [(0, 1024), (1024, 176)]
    with library.read() as db:
        slide = service.find(db, int(address.rpartition("/")[2]))
    at_once = analyses.compute(library, slide, Box(900, 0, 300, 160), stain=Stain.HE, margin=64)
    files.discard_unrecorded(library, [at_once.stored])
    assert at_once.row.nuclei > 50
    assert survey["progress"]["nuclei"] == pytest.approx(at_once.row.nuclei, rel=0.03)

    for zoom, tissue_columns in {0: slice(432, 512), 2: slice(236, 276)}.items():
        drawn = picture(pathologist.get(f"{address}/overlays/types/{zoom}/{int(zoom == 0)}/0.png"))[..., 3]
        assert drawn[:, tissue_columns].any()
        assert not drawn[:, : tissue_columns.start - 4].any()

    with library.write() as db:
        db.execute(update(Analysis).filter_by(x=1024).values(model="network-0"))
        db.execute(update(Analysis).filter_by(x=0).values(model=Analysis.model + "+infrared-1"))
    assert "Re-analyse 1 stale result" in admin.get("/admin/analyses").text
    assert admin.post("/api/v1/admin/analyses/reanalyse").json() == {"queued": 1}
    assert "1 image still to analyse" in admin.get("/admin/analyses").text
    run_jobs()
    assert [(use["analyses"], use["stale"]) for use in admin.get("/api/v1/admin/analyses").json()] == [(2, 0)]
    assert len(list((library.folder / "files/analyses").rglob("*.npz"))) == 2


@pytest.mark.parametrize("database", ["sqlite"])
def test_analysis_names_what_it_came_from_and_is_stale_after_a_new_scale(pathologist, run_jobs, library):
    address = add_slide(pathologist, mpp=0.5)
    run_jobs()
    with library.read() as db:
        slide = service.find(db, int(address.rpartition("/")[2]))
    computed = analyses.compute(library, slide, Box(10, 20, 100, 90), stain=Stain.IHC)
    with library.write() as db:
        analyses.record(db, computed)
    [stored] = pathologist.get(f"{address}/analyses").json()["items"]
    expected = {"checksum": slide.checksum, "mpp": 0.5, "x": 10, "height": 90, "stain": "ihc"}
    assert stored.items() >= (expected | {"model": analyses.current_models()["network"]}).items()
    pathologist.put(f"{address}/scale", json={"mpp": 0.25})
    with library.read() as db:
        assert db.scalars(select(Analysis.id).where(analyses.is_stale())).all() == [stored["id"]]


@pytest.mark.parametrize("by", [0.5, 8])
def test_overlay_lies_on_the_nucleus_at_any_zoom(by):
    labels, blank, one = np.zeros((100, 100), np.int32), np.zeros((100, 100), np.uint8), np.ones(1)
    labels[20:40, 60:80] = 1
    nuclei = Nuclei(np.zeros((1, 2)), np.array([NucleusType.EPITHELIAL], np.uint8), one, one, one, one > 0)
    frame = Frame(Box(1000, 2000, 200, 200), (100, 100), 0.5)
    canvas = Canvas(Layer.TYPES, 1000, 2000, by, (400, 400))
    canvas.draw(Segmentation(frame, Stain.HE, labels, blank, blank, nuclei, (), ""), frame.box)
    rows, columns = np.nonzero(canvas.pixels[..., 3] > 127)
    extent = np.array([columns.min(), columns.max() + 1, rows.min(), rows.max() + 1]) * by
    assert extent == pytest.approx([120, 160, 40, 80], abs=1.5)

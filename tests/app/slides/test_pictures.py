import signal

import cv2
import numpy as np
import pytest

from app.slides import pictures
from tests.support import slide_files as make
from tests.support.slide_files import difference, encoded, tissue
from tests.support.slides import add_slide, picture

pytestmark = pytest.mark.parametrize("database", ["sqlite"])
RGB = tissue(700, 560)


def test_tiles_and_thumbnails_show_the_right_part(pathologist, viewer, client_as, run_jobs):
    address = add_slide(pathologist, encoded(RGB))
    run_jobs()
    assert difference(picture(viewer.get(f"{address}/tiles/0/1/1.jpg")), RGB[512:, 512:]) < 3
    half = cv2.resize(RGB, (350, 280), interpolation=cv2.INTER_AREA)
    assert difference(picture(viewer.get(f"{address}/tiles/1/0/0.jpg")), half) < 4
    box = {"x": 100, "y": 200, "width": 300, "height": 100, "side": 150}
    assert difference(picture(viewer.get(f"{address}/thumbnail.jpg", params=box)), half[100:150, 50:200]) < 4
    assert viewer.get(f"{address}/tiles/0/2/0.jpg").status_code == 404
    assert client_as(None).get(f"{address}/tiles/0/0/0.jpg").status_code == 401


def test_colour_profile_is_applied_alike_to_tiles_and_thumbnails(pathologist, run_jobs):
    rgb = RGB[:256, :256]
    address = add_slide(pathologist, encoded(rgb, icc_profile=make.swapping_profile()))
    run_jobs()
    for part in ("tiles/0/0/0.jpg", "thumbnail.jpg"):
        assert (
            difference(picture(pathologist.get(f"{address}/{part}")), np.ascontiguousarray(rgb[..., ::-1]))
            < 3
        )


def test_corrupt_tile_and_crashed_decoder_leave_the_server_serving(pathologist, run_jobs, tmp_path):
    make.spoil_tile(path := make.svs(tmp_path / "a.svs", tissue(2048, 256)), 0)
    address = add_slide(pathologist, path.read_bytes(), name="a.svs")
    run_jobs()
    assert "damaged" in pathologist.get(f"{address}/tiles/0/0/0.jpg").json()["detail"]
    pictures._idle.queue[-1].process.send_signal(signal.SIGSEGV)
    assert picture(pathologist.get(f"{address}/tiles/0/1/0.jpg")).shape == (256, 512, 3)


def test_slide_of_a_case_in_the_bin_is_not_served_and_not_removed(pathologist, run_jobs, library):
    from app.cases.tables import Case, Patient
    from app.db import now

    address = add_slide(pathologist)
    run_jobs()
    with library.write() as db:
        db.add(case := Case(label="A", patient=Patient(label="P"), slide_id=int(address.rpartition("/")[2])))
    assert pathologist.delete(address).status_code == 409
    with library.write() as db:
        db.get(Case, case.id).deleted_at = now()
    for part in ("", "/tiles/0/0/0.jpg", "/thumbnail.jpg", "/overlays/types/0/0/0.png", "/annotations"):
        assert pathologist.get(address + part).status_code == 404

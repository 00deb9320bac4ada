import json

import numpy as np
import pytest
import shapely

from acinus.slides.field import Box
from app.slides import regions
from tests.support.slides import add_slide


def square(x, y, side):
    return shapely.box(x, y, x + side, y + side).__geo_interface__


@pytest.fixture
def address(pathologist, run_jobs):
    address = add_slide(pathologist, mpp=0.5)
    run_jobs()
    return address


def test_nuclei_count_inside_an_roi_and_outside_exclusions_and_everywhere_with_no_roi(
    address, pathologist, viewer, library
):
    assert viewer.post(f"{address}/regions", json={"geometry": square(0, 0, 100)}).status_code == 403
    roi = pathologist.post(f"{address}/regions", json={"geometry": square(0, 0, 100)}).json()
    pathologist.post(f"{address}/regions", json={"geometry": square(50, 50, 100), "kind": "exclusion"})
    points = np.array([[10, 10], [60, 60], [120, 10]])

    def counted(box):
        with library.read() as db:
            return regions.selection(db, int(address.rpartition("/")[2]), box).contains(points).tolist()

    assert counted(Box(0, 0, 200, 200)) == [True, False, False]
    assert counted(Box(100, 0, 100, 100)) == [True, False, True]
    assert pathologist.delete(f"{address}/regions/{roi['id']}").status_code == 204
    assert counted(Box(0, 0, 200, 200)) == [True, False, True]


@pytest.mark.parametrize("database", ["sqlite"])
def test_annotations_import_all_or_nothing_and_only_once(address, pathologist):
    def send(*shapes):
        return pathologist.post(f"{address}/annotations", files={"file": json.dumps(shapes).encode()})

    assert "1 of the 2 shapes lie outside" in send(square(0, 0, 10), square(9000, 0, 10)).text
    assert pathologist.get(f"{address}/regions").json() == []
    ignored = {
        "type": "Feature",
        "geometry": square(20, 20, 10),
        "properties": {"classification": {"name": "Ignore*"}},
    }
    send(square(-5, -5, 15), ignored)
    exported = pathologist.get(f"{address}/annotations")
    pathologist.post(f"{address}/annotations", files={"file": exported.content})
    found = pathologist.get(f"{address}/regions").json()
    assert [(one["kind"], one["x"], one["width"]) for one in found] == [("roi", 0, 10), ("exclusion", 20, 10)]


def test_a_reshaped_region_keeps_its_kind_and_name_and_a_bad_shape_loses_nothing(address, pathologist):
    drawn = {"geometry": square(0, 0, 50), "kind": "exclusion", "name": "Fold"}
    old = f"{address}/regions/{pathologist.post(f'{address}/regions', json=drawn).json()['id']}"
    for bad in (square(9000, 0, 50), {"type": "Point", "coordinates": [1, 1]}):
        assert pathologist.put(old, json={"geometry": bad}).status_code == 422
    pathologist.put(old, json={"geometry": square(20, 10, 80)}).raise_for_status()
    (now,) = pathologist.get(f"{address}/regions").json()
    assert (now["kind"], now["name"], now["x"], now["width"]) == ("exclusion", "Fold", 20, 80)
    assert pathologist.put(old, json={"geometry": square(0, 0, 50)}).status_code == 404

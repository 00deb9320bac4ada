import csv

import pytest

from tests.support.tma import centre, slide_file


def test_dearray_lists_every_position_of_an_image_with_no_scale(acinus, tmp_path):
    (tmp_path / "array.jpg").write_bytes(slide_file())
    acinus("dearray", "array.jpg", "--out", "cores.csv")
    rows = list(csv.DictReader((tmp_path / "cores.csv").read_text().splitlines()))
    assert list(rows[0]) == ["row", "column", "x", "y", "radius", "missing"]
    assert "".join(row["missing"] for row in rows) == "000001000"
    assert [float(value) for value in rows[5].values()] == pytest.approx(
        [2, 3, *centre("B-3"), 180, 1], abs=12
    )

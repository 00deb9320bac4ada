import cv2
import numpy as np
import pytest

from acinus.tma.dearray import DearrayError, dearray
from acinus.tma.lattice import Lattice

GLASS = (243, 243, 241)


def draw(centres, *, radius=14, degrees=0, skew=0.0, bend=0.0, pitch=(40, 40), radii=None, flat=False):
    """An array whose cores lie at `centres`, given in pitches by (row, column).

    Returns it and their pixels.
    """
    rng = np.random.default_rng(0)
    uv = np.array(list(centres.values()), float)
    uv += np.column_stack([skew * uv[:, 1], bend * (uv[:, 0] - uv[:, 0].mean()) ** 2])
    angle = np.radians(degrees)
    xy = uv * pitch @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    xy += rng.normal(0, 0.03 * pitch[0], xy.shape) - xy.min(axis=0) + 2 * pitch[0]
    width, height = (xy.max(axis=0) + 2 * pitch[0]).astype(int)
    stain = np.zeros((height, width), np.float32)
    for place, (x, y) in zip(centres, xy, strict=True):
        cv2.circle(stain, (int(x), int(y)), (radii or {}).get(place, radius), rng.uniform(0.15, 1), -1)
    stain *= 1 if flat else rng.uniform(0.5, 1.5, stain.shape)
    rgb = np.array(GLASS) - stain[..., None] * (70, 100, 50) + rng.normal(0, 1, (height, width, 3))
    return rgb.clip(0, 255).astype(np.uint8), dict(zip(centres, xy, strict=True))


def block(rows, columns, *, without=lambda row, column: False):
    places = [(r, c) for r in range(1, rows + 1) for c in range(1, columns + 1) if not without(r, c)]
    return {(row, column): (column, row) for row, column in places}


def assert_found(rgb, truth, *, within=6):
    grid = dearray(rgb)
    found = {(core.row, core.column): (core.x, core.y) for core in grid if not core.missing}
    assert found.keys() == truth.keys()
    assert max(np.linalg.norm(found[place] - truth[place]) for place in truth) < within
    return grid


def gappy(row, column):
    return row == 4 or (3 * row + 5 * column) % 7 == 0


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"degrees": 10},
        {"degrees": -10, "skew": 0.15},
        {"skew": -0.2, "flat": True},
        {"bend": 0.025, "degrees": 4},
        {"pitch": (36, 56)},
        {"radius": 19},
        {"radius": 6, "pitch": (24, 24)},
    ],
    ids=str,
)
def test_rows_and_columns_are_right_with_gaps_and_an_empty_row(shape):
    grid = assert_found(*draw(block(7, 9, without=gappy), **shape))
    assert [(core.row, core.column) for core in grid] == list(block(7, 9))


def test_missing_cores_are_placed_where_they_would_have_been():
    _, whole = draw(block(7, 9), degrees=7, skew=0.1)
    rgb, _ = draw(block(7, 9), degrees=7, skew=0.1, radii={(3, 3): 0, (7, 9): 0, (1, 5): 0})
    missing = [core for core in dearray(rgb) if core.missing]
    assert [(core.row, core.column) for core in missing] == [(1, 5), (3, 3), (7, 9)]
    assert all(np.linalg.norm(whole[core.row, core.column] - (core.x, core.y)) < 7 for core in missing)


@pytest.mark.parametrize("aisle", [0.3, 0.5, 0.6])
def test_aisles_between_sub_blocks_are_not_rows(aisle):
    centres = {(r, c): (c + aisle * ((c - 1) // 3), r + aisle * ((r - 1) // 3)) for r, c in block(6, 9)}
    assert_found(*draw(centres, degrees=3))


def test_a_large_control_core_beside_the_array_is_one_core():
    grid = assert_found(*draw(block(5, 6) | {(1, 8): (8, 1)}, radii={(1, 8): 34}))
    assert grid[7].radius == pytest.approx(34, rel=0.15)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 5), (2, 2)])
def test_a_few_large_cores_are_found(rows, columns):
    assert_found(*draw(block(rows, columns), radius=60, pitch=(150, 150)), within=10)


@pytest.mark.parametrize("margin", [0, 255])
def test_unscanned_margins_yellow_glass_and_a_coverslip_edge_are_not_cores(margin):
    rgb, truth = draw(block(5, 6, without=gappy))
    rgb = (rgb * np.array([0.97, 0.93, 0.8])).astype(np.uint8)
    cv2.line(rgb, (0, 12), (rgb.shape[1], 20), (60, 60, 60), 4)
    rgb = np.pad(rgb, ((90, 10), (120, 200), (0, 0)), constant_values=margin)
    assert_found(rgb, {place: xy + np.array([120, 90]) for place, xy in truth.items()})


def test_blank_glass_and_a_whole_section_are_refused_with_the_reason():
    rgb = np.full((300, 400, 3), GLASS, np.uint8)
    with pytest.raises(DearrayError, match="blank glass"):
        dearray(rgb)
    rgb[:, 30:] = np.random.default_rng(0).integers(120, 200, (300, 370, 3))
    with pytest.raises(DearrayError, match="whole section"):
        dearray(rgb)


def test_pure_white_glass_is_not_taken_for_an_unscanned_margin():
    rgb, truth = draw(block(2, 3), radius=50, pitch=(130, 130))
    rgb[rgb.min(axis=2) > 235] = 255
    assert_found(rgb, truth, within=10)


def test_a_row_that_was_split_at_a_bend_is_joined():
    places = np.array([(0, 0), (1, 0), (2, 1), (3, 1), *((column, 2) for column in range(4))])
    xy = np.column_stack([places[:, 0], [0.6, 0.6, 1, 1, 2, 2, 2, 2]])
    assert Lattice(places, xy, np.eye(2)).without_aisles().places[:, 1].tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize(("radius", "rows"), [(14, 6), (9, 5)])
def test_a_whole_core_opens_a_row_of_its_own_and_a_fragment_does_not(radius, rows):
    rgb, _ = draw(block(5, 6) | {(6, 2): (2, 6)}, radii={(6, 2): radius})
    assert dearray(rgb)[-1].row == rows

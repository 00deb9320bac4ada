import numpy as np
import pytest

from acinus.errors import AcinusError
from acinus.tma.grid import Position
from acinus.tma.sections import transfer


def section(*, lost=(), degrees=0, zoom=1, mirror=1):
    turn = zoom * np.exp(1j * np.radians(degrees))
    places = [(row, column) for row in range(1, 7) for column in range(1, 9)]
    centres = [turn * complex(mirror * 100 * column, 100 * row) + 5000 for row, column in places]
    gaps = {(1, 1), (1, 2), (2, 1), (4, 5), (6, 3), *lost}
    return [
        Position(*place, z.real, z.imag, 35 * zoom, place in gaps)
        for place, z in zip(places, centres, strict=True)
    ]


def test_a_tilted_section_that_lost_its_first_row_keeps_every_core_in_its_place():
    truth = section(lost=[(1, column) for column in range(1, 9)] + [(3, 3)], degrees=8, zoom=2)
    found = [Position(0, 0, core.x, core.y, core.radius) for core in truth if not core.missing]
    for ours, true in zip(transfer(section(), found), truth, strict=True):
        assert (ours.row, ours.column, ours.missing) == (true.row, true.column, true.missing)
        assert (ours.x, ours.y) == pytest.approx((true.x, true.y), abs=1)


@pytest.mark.parametrize("lying", [{"degrees": 180}, {"mirror": -1}])
def test_a_section_that_lies_the_other_way_round_is_refused(lying):
    with pytest.raises(AcinusError, match="upside down or mirrored"):
        transfer(section(), section(**lying))

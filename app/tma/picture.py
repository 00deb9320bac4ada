"""Where each core goes in a drawing of its array, in units that make a core about `RADIUS` wide each way."""

import math
from collections.abc import Sequence
from statistics import median

from acinus.slides.field import Box
from acinus.tma.grid import row_name
from app.tma.tables import Core, Layout, TissueArray

RADIUS = 42
PITCH = 100
SMALLEST_SIDE = 600  # so that a few cores are not drawn huge


class Picture:
    def __init__(self, array: TissueArray, cores: Sequence[Core]) -> None:
        self.radius = median(core.radius for core in cores)
        # Cores that lie far apart are drawn larger than they are, so that their figures can be read.
        self.zoom = min(RADIUS / self.radius, PITCH / _pitch(cores)) if array.slide_id else 1
        self.circles = {core.id: self._circle(core) for core in cores}
        xs, ys, radii = zip(*self.circles.values(), strict=True)
        margin = max(radii) + 60
        width, height = (max(max(ends) - min(ends) + 2 * margin, SMALLEST_SIDE) for ends in (xs, ys))
        left, top = (max(xs) + min(xs) - width) / 2, (max(ys) + min(ys) - height) / 2
        self.view_box = f"{left:.0f} {top:.0f} {width:.0f} {height:.0f}"
        self.is_numbered = array.layout is Layout.NUMBERED_SPOTS
        self.labels = self._numbers(cores) if self.is_numbered else self._labels(cores)
        self.tissue = None
        if array.slide_id:
            box = Box(*(round(value / self.zoom) for value in (left, top, width, height))).intersection(
                cores[0].slide.box
            )
            self.tissue = box and (
                cores[0].slide.thumbnail_url(box, side=1600),
                [value * self.zoom for value in box],
            )

    def _circle(self, core: Core) -> tuple[float, float, float]:
        if not core.radius:
            return core.column * PITCH, core.row * PITCH, RADIUS
        return (
            round(core.x * self.zoom, 1),
            round(core.y * self.zoom, 1),
            round(RADIUS * core.radius / self.radius, 1),
        )

    def _numbers(self, cores: Sequence[Core]) -> list[tuple[str, float, float]]:
        """At the top left of each spot."""
        return [(str(core.number), core.column * PITCH - RADIUS, core.row * PITCH - RADIUS) for core in cores]

    def _labels(self, cores: Sequence[Core]) -> list[tuple[str, float, float]]:
        """Beside the first core of each row, and above that of each column."""
        firsts = [(core, *self.circles[core.id]) for core in reversed(cores)]
        rows = {core.row: (row_name(core.row), x - radius - 30, y) for core, x, y, radius in firsts}
        columns = {core.column: (str(core.column), x, y - radius - 30) for core, x, y, radius in firsts}
        return [*rows.values(), *columns.values()]


def _pitch(cores: Sequence[Core]) -> float:
    """The usual distance between neighbours, along the rows or the columns, whichever is less."""
    at = {(core.row, core.column): (core.x, core.y) for core in cores}
    along = (
        [
            math.dist(xy, at[row + down, column + across])
            for (row, column), xy in at.items()
            if (row + down, column + across) in at
        ]
        for down, across in ((0, 1), (1, 0))
    )
    return max(1, min((median(distances) for distances in along if distances), default=1))

"""De-arraying: every position of a tissue microarray from an overview, with no parameter and no scale."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from acinus.arrays import FloatArray, Rgb
from acinus.errors import AcinusError
from acinus.tma.discs import SMALLEST_RADIUS_PX, Disc, common_radius, find_discs, find_fragments, rim_radius
from acinus.tma.grid import MAX_LINES, MAX_POSITIONS, Position
from acinus.tma.lattice import Lattice, assign, find_steps
from acinus.tma.presence import darkness, in_focus, presence, with_black_margins, without_lines

if TYPE_CHECKING:
    from acinus.slides.reader import Slide

OVERVIEW_SIDE = 1600
WORKING_RADIUS_PX = 16
FRAGMENT_COVER = 0.05  # so little tissue is a core only where the grid expects one
COVER_A_PITCH_ASTRAY = 0.4
COVER_FOR_A_LINE = 0.25
WELL_FORMED = 0.6  # a disc's contrast

Cores = dict[tuple[int, int], Disc]  # by column and row


class DearrayError(AcinusError):
    """The image doesn't show an array of cores."""


def dearray_slide(slide: "Slide") -> list[Position]:
    """Every position, row by row, in the slide's full-resolution pixels."""
    overview = slide.thumbnail(OVERVIEW_SIDE)
    zoom = max(slide.width, slide.height) / max(overview.shape[:2])
    return [position.scaled(zoom) for position in dearray(overview)]


def dearray(rgb: Rgb) -> list[Position]:
    """Every position of the grid, row by row, in the pixels of `rgb`. One without tissue is `missing`."""
    if min(rgb.shape[:2]) < 32:
        raise DearrayError("The image is too small to show cores.")
    image = _shrunk(rgb, OVERVIEW_SIDE / max(rgb.shape[:2]))
    image, radius = _core_radius(image)
    image = _shrunk(image, WORKING_RADIUS_PX / radius)
    zoom = rgb.shape[1] / image.shape[1]
    radius = min(radius, WORKING_RADIUS_PX)
    dark = darkness(image, window=int(8 * radius))
    sharp = in_focus(image, dark, radius=radius)
    # Fat leaves only a ghost of a core, so the search at the grid's free places is keener.
    tissue, traces = (without_lines(presence(dark, floor=floor) * sharp, radius=radius) for floor in (1, 0.5))
    return [position.scaled(zoom) for position in _grid(tissue, traces, radius)]


def _shrunk(rgb: Rgb, zoom: float) -> Rgb:
    if zoom >= 1:
        return rgb
    return np.asarray(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)


def _core_radius(image: Rgb) -> tuple[Rgb, float]:
    """The image with any white margin marked as unscanned, and the radius of its cores."""
    window = min(image.shape[:2])
    dark = darkness(image, window=window)
    tissue = presence(dark)
    if tissue.mean() < 2e-4:
        raise DearrayError("No tissue was found: the image looks like blank glass.")
    radius, count = common_radius(tissue)
    if count == 0 or tissue.mean() > 0.8:  # the glass itself may be darker than a label on it
        radius, count = common_radius(presence(dark, floor=4))
    if (masked := with_black_margins(image)) is not None:
        within, more = common_radius(presence(darkness(masked, window=window)))
        # Where the white was glass after all, what is found without it are the nests inside the cores.
        if more >= count and (count < 4 or within > 0.6 * radius) and _holds_glass(masked, within):
            image, radius, count = masked, within, more
    if count == 0:
        raise DearrayError("No round cores with glass between them were found. Is this a whole section?")
    if radius < SMALLEST_RADIUS_PX * 1.1:
        raise DearrayError("Only specks were found. If they are cores, the image is too coarse to show them.")
    return image, radius


def _holds_glass(masked: Rgb, radius: float) -> bool:
    """Whether what was scanned is anywhere wider than a core, as it is where there is glass between them."""
    scanned = np.pad(masked.any(axis=2), 1).astype(np.uint8)
    return bool(cv2.distanceTransform(scanned, cv2.DIST_L2, 3).max() > 1.5 * radius)


def _centres(discs: Sequence[Disc]) -> FloatArray:
    return np.array([(disc.x, disc.y) for disc in discs])


def _grid(tissue: FloatArray, traces: FloatArray, radius: float) -> list[Position]:
    clear = find_discs(tissue, radius)
    if not clear:
        raise DearrayError("Only dust and fragments were found, and no whole core.")
    if len(clear) > MAX_POSITIONS:
        raise DearrayError(f"{len(clear):,} round objects were found; an array may have {MAX_POSITIONS:,}.")
    steps = find_steps(_centres(clear), radius=radius)
    cores = {place: clear[i] for i, place in assign(_centres(clear), steps).items()}
    _add_fragments(cores, traces, steps, radius)
    found = _steadied(cores, steps)
    lattice = Lattice(np.array(list(cores)), _centres(found), steps).without_aisles()
    columns, rows = (lattice.places.max(axis=0) + 1).tolist()
    if max(rows, columns) > MAX_LINES or rows * columns > min(MAX_POSITIONS, 12 * len(found)):
        raise DearrayError(f"The {len(found)} round objects that were found don't lie in rows and columns.")
    at = {tuple(place): disc for place, disc in zip(lattice.places.tolist(), found, strict=True)}
    wanted = [(column, row) for row in range(rows) for column in range(columns)]
    rim, positions = rim_radius(tissue, clear, radius), []
    for (column, row), (x, y) in zip(wanted, lattice.centres(np.array(wanted)).tolist(), strict=True):
        disc = at.get((column, row), Disc(x, y, radius, 0, 0))
        size = disc.radius if disc.radius > radius else rim
        positions.append(Position(row + 1, column + 1, disc.x, disc.y, size, missing=not disc.cover))
    return positions


def _add_fragments(cores: Cores, tissue: FloatArray, steps: FloatArray, radius: float) -> None:
    """What is left of a torn core counts where it lies on a free place in or beside the grid."""
    lattice = Lattice(np.array(list(cores)), _centres(list(cores.values())), steps)
    low, high = lattice.places.min(axis=0), lattice.places.max(axis=0)
    places = np.mgrid[low[0] - 1 : high[0] + 2, low[1] - 1 : high[1] + 2].reshape(2, -1).T
    expected, whole = lattice.centres(places), set(cores)
    for fragment in find_fragments(tissue, radius, besides=cores.values()):
        astray = np.linalg.norm((expected - (fragment.x, fragment.y)) @ np.linalg.inv(steps), axis=1)
        column, row = places[astray.argmin()].tolist()
        # The further from its place, the more tissue it takes. A false core that opens a row costs the user
        # more than one in a row that is there anyway.
        opens_a_line = column not in lattice.places[:, 0] or row not in lattice.places[:, 1]
        needed = FRAGMENT_COVER + COVER_A_PITCH_ASTRAY * astray.min() + COVER_FOR_A_LINE * opens_a_line
        if astray.min() < 0.5 and fragment.cover >= needed:
            cores.setdefault((column, row), fragment)
    # Alone beyond the edge of a block, it is more likely dust than all that is left of a row.
    for place in sorted(cores.keys() - whole) if (high - low).min() >= 2 else ():
        is_beyond = (place < low) | (place > high)
        if (is_beyond & ((np.array(list(cores)) == place).sum(axis=0) == 1)).any():
            del cores[place]


def _steadied(cores: Cores, steps: FloatArray) -> list[Disc]:
    """The less a core looks like a disc, the more say the well-formed ones have in where its centre is."""
    formed = {place: disc for place, disc in cores.items() if disc.contrast > WELL_FORMED}
    if len(formed) < 9:
        return list(cores.values())
    lattice = Lattice(np.array(list(formed)), _centres(list(formed.values())), steps)
    steadied = []
    for disc, (x, y) in zip(cores.values(), lattice.centres(np.array(list(cores))).tolist(), strict=True):
        is_torn = disc.contrast <= WELL_FORMED and disc.cover < 0.9
        # Never so far that the circle leaves the tissue.
        share = is_torn * min(0.5, 0.4 * disc.radius / max(np.hypot(x - disc.x, y - disc.y), 1))
        steadied.append(replace(disc, x=disc.x + share * (x - disc.x), y=disc.y + share * (y - disc.y)))
    return steadied

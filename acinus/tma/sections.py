"""Carrying a grid from one section of a block to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acinus.arrays import FloatArray, IntArray
from acinus.errors import AcinusError
from acinus.tma.grid import Position
from acinus.tma.lattice import find_steps

LEAST_PAIRED = 0.8  # of the cores of the section that has fewer
REACH = 0.4  # of a pitch


def transfer(layout: Sequence[Position], found: Sequence[Position]) -> list[Position]:
    """The positions of `layout`, each on the `found` core that it corresponds to, or else missing.

    The sections may be shifted, tilted, stretched and scanned at different scales. Where another shift, or
    the section lying upside down or mirrored, fits as well or better, patients could be swapped: it is
    refused.
    """
    old, new = ([core for core in grid if not core.missing] for grid in (layout, found))
    if min(len(old), len(new)) < 4:
        raise AcinusError("A layout can be reused only where at least four cores were found on each slide.")
    old_xy, new_xy = _centres(old), _centres(new)
    old_steps, new_steps = find_steps(old_xy, radius=old[0].radius), find_steps(new_xy, radius=new[0].radius)
    source, target = old_xy @ np.linalg.inv(old_steps), new_xy @ np.linalg.inv(new_steps)
    pairs, runner_up = _best_pairs(source, target)
    flipped = max(len(_best_pairs(source * flip, target)[0]) for flip in ((-1, 1), (1, -1), (-1, -1)))
    if flipped > len(pairs):
        raise AcinusError(
            "This section seems to lie upside down or mirrored. Load the map and turn it instead."
        )
    if len(pairs) < LEAST_PAIRED * min(len(old), len(new)):
        raise AcinusError(f"Only {len(pairs)} of the {len(new)} cores fit that layout. Is it the same block?")
    if runner_up == len(pairs):
        raise AcinusError("The layout fits just as well shifted by a row or a column. Edit the grid by hand.")
    onto = {old[i]: new[j] for i, j in pairs}
    expected = _warp(old_xy, new_xy, pairs, _centres(layout)).tolist()
    radius = float(np.median([core.radius for core in new]))
    spare = [core for core in new if core not in onto.values()]
    positions = []
    for core, (x, y) in zip(layout, expected, strict=True):
        near = [
            other
            for other in spare
            if np.hypot(other.x - x, other.y - y) < REACH * np.linalg.norm(new_steps[0])
        ]
        if core not in onto and near:
            spare.remove(onto.setdefault(core, near[0]))
        tissue = onto.get(core, Position(0, 0, x, y, radius, missing=True))
        positions.append(replace(tissue, row=core.row, column=core.column))
    return positions


def _centres(cores: Sequence[Position]) -> FloatArray:
    return np.array([(core.x, core.y) for core in cores])


def _best_pairs(source: FloatArray, target: FloatArray) -> tuple[IntArray, int]:
    """The most pairs that a shift gives, in units of the pitch; and how many the next best shift gives."""
    centred = source + target.mean(axis=0) - source.mean(axis=0)
    anchor = centred[np.linalg.norm(centred - target.mean(axis=0), axis=1).argsort()[:3]]
    shifts = (target[None] - anchor[:, None]).reshape(-1, 2)
    fits: list[IntArray] = []
    for shift in np.unique(np.round(shifts[np.abs(shifts).max(axis=1) < 2.6] * 3) / 3, axis=0):
        pairs = _pairs(centred + shift, target)
        for _ in range(2):
            if len(pairs) >= 4:
                pairs = _pairs(_warp(source, target, pairs, source), target)
        fits.append(pairs)
    best = max(fits, key=len, default=np.zeros((0, 2), int))
    chosen = set(map(tuple, best.tolist()))
    others = [len(fit) for fit in fits if len(chosen & set(map(tuple, fit.tolist()))) < len(fit) / 2]
    return best, max(others, default=0)


def _pairs(moved: FloatArray, target: FloatArray) -> IntArray:
    distance = np.abs((moved @ (1, 1j))[:, None] - target @ (1, 1j))
    nearest, rows = distance.argmin(axis=1), np.arange(len(moved))
    mutual = (distance.argmin(axis=0)[nearest] == rows) & (distance[rows, nearest] < REACH)
    return np.column_stack([rows, nearest])[mutual]


def _warp(source: FloatArray, target: FloatArray, pairs: IntArray, points: FloatArray) -> FloatArray:
    """`points` under the affine map that best takes the paired sources to their targets."""
    paired = np.column_stack([source[pairs[:, 0]], np.ones(len(pairs))])
    return np.column_stack([points, np.ones(len(points))]) @ np.linalg.lstsq(paired, target[pairs[:, 1]])[0]

"""Rows and columns for a set of core centres, on a grid that may be rotated, skewed, bent and gappy."""

from dataclasses import dataclass

import numpy as np

from acinus.arrays import FloatArray, IntArray

NEIGHBOURS = 6
ALMOST_A_PITCH = 0.7  # a gap short of this is an aisle between sub-blocks, with no room for a row


def find_steps(xy: FloatArray, *, radius: float) -> FloatArray:
    """The step (x, y) to the next column and to the next row, as the rows of a 2 × 2 matrix."""
    if len(xy) < 2:
        return np.eye(2) * 3 * radius
    offsets = xy[None] - xy[:, None]
    distance = np.linalg.norm(offsets, axis=2)
    np.fill_diagonal(distance, np.inf)
    nearest = offsets[np.arange(len(xy)), distance.argmin(axis=1)]
    pitch = np.median(distance.min(axis=1))
    tilt = np.angle(np.exp(4j * np.arctan2(nearest[:, 1], nearest[:, 0])).sum()) / 4
    steps = []
    for angle in (tilt, tilt + np.pi / 2):
        direction = np.array([np.cos(angle), np.sin(angle)])
        ahead = np.where(offsets @ direction > np.cos(np.radians(27)) * distance, distance, np.inf)
        has_next = np.isfinite(ahead.min(axis=1))
        to_next = offsets[np.arange(len(xy)), ahead.argmin(axis=1)][has_next]
        if len(to_next) == 0:
            steps.append(direction * pitch)
            continue
        # Gaps only ever lengthen the way to the next core, so the pitch lies among the shorter ones.
        length = np.linalg.norm(to_next, axis=1)
        steps.append(np.median(to_next[length < 1.35 * np.percentile(length, 25)], axis=0))
    return np.array(steps)


def assign(xy: FloatArray, steps: FloatArray) -> dict[int, tuple[int, int]]:
    """(column, row) for each centre that finds a free place.

    The grid grows from its most regular part, always by the core whose place is least in doubt, and each
    place is judged from the placed cores nearby. So a bend never adds up to a slipped row.
    """
    uv = xy @ np.linalg.inv(steps)
    distance = np.linalg.norm(uv[None] - uv[:, None], axis=2)
    seed = int(np.exp(-((np.abs(distance - 1) / 0.15) ** 2)).sum(axis=1).argmax())
    # For each core: how far its nearest placed ones are, and where each of them would put it.
    apart, votes = np.full((len(xy), NEIGHBOURS), np.inf), np.zeros((len(xy), NEIGHBOURS, 2))
    guess, doubt, waiting = np.zeros_like(uv), np.full(len(xy), np.inf), np.ones(len(xy), bool)
    doubt[seed] = 0
    placed: dict[int, tuple[int, int]] = {}
    while waiting.any():
        index = int(np.where(waiting, doubt, np.inf).argmin())
        waiting[index] = False
        if (place := _free_place(guess[index], set(placed.values()))) is None:
            continue
        placed[index] = place
        rows = np.flatnonzero(waiting & (distance[index] < apart.max(axis=1)))
        farthest = apart[rows].argmax(axis=1)
        apart[rows, farthest], votes[rows, farthest] = distance[index, rows], uv[rows] + (place - uv[index])
        guess[rows], doubt[rows] = _judged(apart[rows], votes[rows])
    return placed


def _judged(apart: FloatArray, votes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The likeliest (column, row) of each core, as fractions, and the doubt about it."""
    weights = np.maximum(apart, 0.5)[..., None] ** -4.0
    guess = (votes * weights).sum(axis=1) / weights.sum(axis=1)
    astray = np.abs(guess - np.rint(guess)).max(axis=1)
    return guess, astray + 0.3 * apart.min(axis=1) - 0.05 * (apart < 1.6).sum(axis=1)


def _free_place(guess: FloatArray, taken: set[tuple[int, int]]) -> tuple[int, int] | None:
    column, row = np.floor(guess).astype(int).tolist()
    free = {(column + i, row + j) for i in (0, 1) for j in (0, 1)} - taken
    return min(
        (place for place in sorted(free) if np.linalg.norm(guess - place) < 0.8),
        key=lambda place: float(np.linalg.norm(guess - place)),
        default=None,
    )


@dataclass(frozen=True)
class Lattice:
    """Cores with their places, from which the centre of any other place follows."""

    places: IntArray  # (n, 2) column, row
    xy: FloatArray
    steps: FloatArray

    def centres(self, wanted: IntArray) -> FloatArray:
        """Each row and each column has an offset of its own, and nearby cores correct what is left."""
        left = self.xy - self.places @ self.steps
        result = wanted @ self.steps + left.mean(axis=0)
        left = left - left.mean(axis=0)
        for axis in (0, 1, 0, 1):
            lines, member = np.unique(self.places[:, axis], return_inverse=True)
            offsets = np.array([np.median(left[member == i], axis=0) for i in range(len(lines))])
            left = left - offsets[member]
            result += np.column_stack([np.interp(wanted[:, axis], lines, offsets[:, k]) for k in (0, 1)])
        weights = np.exp(-np.square(wanted[:, None] - self.places[None]).sum(axis=2) / 3)
        return result + weights @ left / (weights.sum(axis=1, keepdims=True) + 0.2)

    def without_aisles(self) -> "Lattice":
        """Counts from 0, and keeps a row or column only where there is room for one.

        Two that have no room, and no core beside another, are the parts of one bent line.
        """
        places = self.places.copy()
        for axis in (0, 1):
            lines, member = np.unique(self.places[:, axis], return_inverse=True)
            probes = np.tile(np.median(self.places, axis=0).astype(int), (len(lines), 1))
            probes[:, axis] = lines
            along = (self.centres(probes) @ np.linalg.inv(self.steps))[:, axis]
            room = np.floor(np.diff(along) + 1 - ALMOST_A_PITCH).astype(int)
            numbers = np.r_[0, np.cumsum(np.clip(room, 1, np.diff(lines)))]
            for i in np.flatnonzero(room == 0):
                beside = places[np.isin(numbers[member], numbers[i : i + 2]), 1 - axis]
                numbers[i + 1 :] -= len(set(beside)) == len(beside)
            places[:, axis] = numbers[member]
        return Lattice(places, self.xy, self.steps)

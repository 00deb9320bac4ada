"""Rigid registration of a cell-type map to the H&E of the next section, from outer shape and lumens.

Each image becomes its share of solid tissue, band-passed so that edges and holes count and flat areas don't.
Every rotation and shift, mirrored or not, is tried coarsely. The best few are refined by maximising the
correlation (Evangelidis and Psarakis 2008), and the fit is judged by how far the best stands above the rest.
"""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Mask
from acinus.errors import AcinusError
from acinus.infrared.cell_types import CellType
from acinus.slides.field import Field
from acinus.tissue.grids import morphed, resized
from acinus.tissue.stains import optical_density, white_point

HE_MPP = 2.0  # fine enough for the H&E
LEAST_CORRELATION = 0.35
_LEAST_MARGIN = 0.15
_CHANCE_UM = 70  # over the side of the shared tissue, the margin that a small overlap can reach by chance
LEAST_COVERAGE = 0.6
_FINEST_UM = 6.25
_SIDES_UM = (100, 10_000)
_EMPTY_DENSITY = 0.06
_STEP_DEGREES = 3
_CANDIDATES = 8
_SAME_POSE_UM = 25
_CONVERGENCE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)


@dataclass(frozen=True)
class Registration:
    matrix: FloatArray  # (2, 3): map pixels to slide pixels, where a pixel's centre is its index + 0.5
    correlation: float  # of edges and lumens, where the images overlap
    margin: float  # how much of the next best position's mismatch this one removes
    least_margin: float  # for this much shared tissue
    coverage: float  # the share of the smaller tissue that lies on the other

    @property
    def good(self) -> bool:
        return (
            self.correlation >= LEAST_CORRELATION
            and self.margin >= self.least_margin
            and self.coverage >= LEAST_COVERAGE
        )

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:, :2]) < 0)

    @property
    def degrees(self) -> float:
        """How far the map is turned clockwise, after any mirroring of left and right."""
        return float(np.degrees(np.arctan2(-self.matrix[0, 1], self.matrix[1, 1])) % 360)


@dataclass(frozen=True)
class _Grid:
    """Solid tissue, from 0 to 1, in square pixels."""

    solid: FloatArray
    pixel_um: float

    def resampled(self, pixel_um: float) -> "_Grid":
        zoom = self.pixel_um / pixel_um
        smooth = cv2.GaussianBlur(self.solid, (0, 0), 0.4 / zoom) if zoom < 1 else self.solid
        shape = np.maximum(np.rint(np.array(self.solid.shape) * zoom), 1).astype(int)
        return _Grid(warp(smooth, _scale(zoom), tuple(shape), border=cv2.BORDER_REPLICATE), pixel_um)

    def detail(self) -> FloatArray:
        return np.asarray(cv2.GaussianBlur(self.solid, (0, 0), 1) - cv2.GaussianBlur(self.solid, (0, 0), 4))

    @property
    def size_um(self) -> FloatArray:
        return np.array(self.solid.shape[::-1]) * self.pixel_um

    def in_pixels(self, pose_um: FloatArray) -> FloatArray:
        return _scale(1 / self.pixel_um) @ pose_um @ _scale(self.pixel_um)

    def in_microns(self, pose: FloatArray) -> FloatArray:
        return _scale(self.pixel_um) @ pose @ _scale(1 / self.pixel_um)


def _scale(factor: float) -> FloatArray:
    return np.diag([factor, factor, 1.0])


def _shift(x: float, y: float) -> FloatArray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def turn(degrees: float, *, mirrored: bool) -> FloatArray:
    """The 3 × 3 matrix that mirrors left and right if asked, then turns clockwise on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ np.diag([-1 if mirrored else 1, 1, 1])


def warp(
    image: np.ndarray, matrix: FloatArray, shape: tuple[int, ...], *, border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """`image` moved by an affine `matrix` onto a grid of `shape`. A pixel's centre is its index + 0.5."""
    on_indices = _shift(-0.5, -0.5) @ np.vstack([matrix[:2], [0, 0, 1]]) @ _shift(0.5, 0.5)
    return cv2.warpAffine(image, on_indices[:2], (int(shape[1]), int(shape[0])), borderMode=border)


def check_size(name: str, size_um: FloatArray) -> None:
    if not _SIDES_UM[0] <= size_um.min() <= size_um.max() <= _SIDES_UM[1]:
        raise AcinusError(
            f"The {name} is {size_um[0]:,.0f} × {size_um[1]:,.0f} µm. Its sides must be {_SIDES_UM[0]} to "
            f"{_SIDES_UM[1]:,} µm. Check its pixel size."
        )


def register(types: ByteArray, field: Field, *, pixel_um: float) -> Registration:
    """Lay a map of `CellType`, with pixels `pixel_um` wide, on an H&E field. Check `good` before using it."""
    solid = ~np.isin(types, [CellType.EMPTY, CellType.SECRETION])
    moving = _Grid(cv2.medianBlur(solid.view(np.uint8), 3).astype(np.float32), pixel_um)
    fixed = _solid_in_he(field)
    for name, grid in (("infrared map", moving), ("H&E image", fixed)):
        check_size(name, grid.size_um)
        if grid.solid.min() == grid.solid.max():
            raise AcinusError(f"The {name} shows no outline or lumen to register by.")

    small_um, large_um = sorted([moving.size_um.max(), fixed.size_um.max()])
    fine_um = max(_FINEST_UM, pixel_um, large_um / 1000)
    coarse_um = max(fine_um, small_um / 90, large_um / 300)
    starts = _search(moving.resampled(coarse_um), fixed.resampled(coarse_um))
    moving, fixed = moving.resampled(fine_um), fixed.resampled(fine_um)
    fits = sorted((_refine(moving, fixed, start) for start in starts), key=lambda fit: -fit[0])
    correlation, pose = fits[0]
    rival = max([0, *(score for score, other in fits if _apart_um(pose, other, moving) > _SAME_POSE_UM)])
    first, second = _filled(moving), _filled(fixed)
    shared = (warp(first, moving.in_pixels(pose), second.shape) * second).sum()

    frame = field.frame
    to_slide = _shift(frame.box.x, frame.box.y) @ np.diag([*frame.zoom / frame.mpp, 1])
    return Registration(
        matrix=(to_slide @ pose @ _scale(pixel_um))[:2],
        correlation=correlation,
        margin=max(0, (correlation - rival) / max(1 - rival, 1e-6)),
        least_margin=float(np.clip(_CHANCE_UM / (fine_um * np.sqrt(shared + 1)), _LEAST_MARGIN, 1)),
        coverage=float(min(1, shared / max(min(first.sum(), second.sum()), 1))),
    )


def _solid_in_he(field: Field) -> _Grid:
    zoom = max(1, int(HE_MPP / field.frame.mpp))
    height, width = (max(side // zoom, 1) for side in field.frame.shape)
    rgb = resized(field.rgb[: height * zoom, : width * zoom], (height, width))
    stained: Mask = optical_density(rgb, white_point(rgb))[..., 1] > _EMPTY_DENSITY
    unscanned = rgb.max(axis=2) < 16
    return _Grid((stained & ~unscanned).astype(np.float32), field.frame.mpp * zoom)


def _filled(grid: _Grid) -> FloatArray:
    return morphed(grid.solid > 0.5, cv2.MORPH_CLOSE, 5).astype(np.float32)


def _apart_um(first: FloatArray, second: FloatArray, moving: _Grid) -> float:
    """How far apart two poses put the points halfway from the map's centre to its corners."""
    points = np.array([[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75]]) * moving.size_um
    return float(np.linalg.norm((first - second)[:2] @ np.vstack([points.T, np.ones(4)]), axis=0).max())


def _search(moving: _Grid, fixed: _Grid) -> list[FloatArray]:
    """The most promising poses, as 3 × 3 matrices in microns: the best shift at each peak over the angles."""
    detail = moving.detail()
    height, width = detail.shape
    side = int(np.hypot(height, width)) + 1
    # The map's centre may lie anywhere on the H&E, and the H&E anywhere on a larger map.
    reach = max(side // 2, side - min(fixed.solid.shape))
    ground = np.pad(fixed.detail(), reach)
    found = []
    for mirrored in (False, True):
        scores, poses = [], []
        for degrees in range(0, 360, _STEP_DEGREES):
            turned = (
                _shift(side / 2, side / 2)
                @ turn(degrees, mirrored=mirrored)
                @ _shift(-width / 2, -height / 2)
            )
            match = cv2.matchTemplate(ground, warp(detail, turned, (side, side)), cv2.TM_CCORR)
            _, score, _, (x, y) = cv2.minMaxLoc(match)
            scores.append(score)
            poses.append(moving.in_microns(_shift(x - reach, y - reach) @ turned))
        peaks = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
        found += [(scores[i], poses[i]) for i in np.flatnonzero(peaks)]
    return [pose for _, pose in sorted(found, key=lambda peak: -peak[0])[:_CANDIDATES]]


def _refine(moving: _Grid, fixed: _Grid, start_um: FloatArray) -> tuple[float, FloatArray]:
    """The correlation and the pose, in microns, at the optimum nearest `start_um`."""
    pose, source, target = moving.in_pixels(start_um), moving.detail(), fixed.detail()
    laid = warp(source, pose, target.shape)
    nudge = np.eye(3, dtype=np.float32)
    # OpenCV raises where the images are unrelated, and then the start is judged as it is.
    with suppress(cv2.error):
        _, found = cv2.findTransformECC(target, laid, nudge[:2].copy(), cv2.MOTION_EUCLIDEAN, _CONVERGENCE)
        nudge[:2] = found
    pose = _shift(0.5, 0.5) @ np.linalg.inv(nudge) @ _shift(-0.5, -0.5) @ pose
    overlap = warp(np.ones_like(source), pose, target.shape) > 0.99
    first, second = warp(source, pose, target.shape)[overlap], target[overlap]
    # The smaller image counts whole, so that a sliver of overlap can't score well.
    least = min(np.sum(source**2), np.sum(target**2))
    energy = np.sqrt(max(first @ first, least / 2) * max(second @ second, least / 2))
    return float(first @ second / max(energy, 1e-9)), moving.in_microns(pose)

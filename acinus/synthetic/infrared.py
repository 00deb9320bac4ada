"""Simulated FT-IR images of the section next to a segmented H&E."""

from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray
from acinus.infrared.cell_types import CellType
from acinus.infrared.cube import Cube
from acinus.infrared.registration import turn
from acinus.synthetic.texture import noise
from acinus.tissue.result import Segmentation, Tissue

# Centre and width in cm⁻¹, then the height in epithelium and in stroma.
_BANDS = np.array(
    [
        (966, 10, 0.05, 0.01),
        (1032, 16, 0.07, 0.09),
        (1082, 20, 0.19, 0.10),
        (1204, 8, 0.02, 0.08),
        (1238, 18, 0.20, 0.22),
        (1282, 9, 0.03, 0.08),
        (1338, 8, 0.02, 0.08),
        (1400, 16, 0.16, 0.13),
        (1452, 14, 0.16, 0.20),
        (1544, 22, 0.60, 0.63),
        (1654, 26, 1.00, 1.00),
        (2926, 35, 0.25, 0.20),
        (3294, 110, 0.55, 0.58),
    ]
)


@dataclass(frozen=True)
class SimulatedMap:
    types: ByteArray  # CellType
    pixel_um: float
    matrix: FloatArray  # the true (2, 3) from map pixels to slide pixels


def next_section(
    he: Segmentation,
    *,
    seed: int,
    pixel_um: float = 6.25,
    lost: float = 0.1,
    speckle: float = 0.05,
    distortion_um: float = 0,
) -> SimulatedMap:
    """The tissue at any angle, mirrored half the time, and off centre by up to a tenth of its size.

    One piece, the share `lost` of the tissue, is torn from an edge. The share `speckle` of all pixels get a
    random type. `distortion_um` is the standard deviation of a smooth, non-rigid shift along each axis.
    """
    rng = np.random.default_rng(seed)
    frame = he.frame
    size_um = np.array(frame.shape[::-1]) * frame.mpp
    side = round(1.3 * size_um.max() / pixel_um)
    rotation = turn(rng.uniform(0, 360), mirrored=rng.random() < 0.5)[:2, :2] * pixel_um
    origin_um = size_um * rng.uniform(0.4, 0.6, 2) - rotation @ (side / 2, side / 2)

    xy_um = (np.dstack(list(np.indices((side, side))[::-1])) + 0.5) @ rotation.T + origin_um
    xy_um += distortion_um * np.dstack([noise(rng, side, grain=150 / pixel_um) for _ in range(2)])
    at = (xy_um / frame.mpp - 0.5).astype(np.float32)
    box = (round(pixel_um / frame.mpp) | 1,) * 2
    epithelium, stroma = (
        cv2.remap(
            cv2.blur((he.tissue == tissue.value).astype(np.float32), box),
            at[..., 0],
            at[..., 1],
            cv2.INTER_LINEAR,
        )
        for tissue in (Tissue.EPITHELIUM, Tissue.STROMA)
    )
    solid = epithelium + stroma > 0.5
    direction = rng.uniform(0, 2 * np.pi)
    outward = xy_um @ (np.cos(direction), np.sin(direction)) + 15 * noise(rng, side, grain=12)
    solid &= outward <= np.quantile(outward[solid], 1 - lost)
    types = (solid * np.where(epithelium > stroma, CellType.EPITHELIUM, CellType.STROMA)).astype(np.uint8)
    wrong = rng.random(types.shape) < speckle
    types[wrong] = rng.choice([CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA], wrong.sum())

    to_slide = np.column_stack([rotation, origin_um]) * (frame.zoom / frame.mpp)[:, None]
    to_slide[:, 2] += frame.box[:2]
    return SimulatedMap(types, pixel_um, to_slide)


def cube_of(section: SimulatedMap, *, seed: int, step: float = 8) -> Cube:
    """Spectra of Gaussian bands, with uneven thickness, a sloping baseline and detector noise."""
    rng = np.random.default_rng(seed)
    wavenumbers = np.arange(720, 4001, step, dtype=float)
    centre, width, *heights = _BANDS.T
    shapes = np.exp(-0.5 * ((wavenumbers - centre[:, None]) / width[:, None]) ** 2)
    pure = np.vstack([np.zeros_like(wavenumbers), np.array(heights) @ shapes])
    size = (*section.types.shape, 1)
    absorbance = pure[section.types] * rng.uniform(0.4, 0.6, size)
    absorbance += rng.uniform(0, 0.1, size) + rng.uniform(0, 0.1, size) * wavenumbers / 4000
    absorbance += rng.normal(0, 0.004, absorbance.shape)
    return Cube(absorbance.astype(np.float32), wavenumbers, section.pixel_um)

"""Other laboratories, stains and scanners, made from the images at hand. Images are white-balanced."""

import cv2
import numpy as np
from numpy.random import Generator

from acinus.arrays import FloatArray, Rgb
from acinus.tissue.stains import DAB, EOSIN, HAEMATOXYLIN, PURE_WHITE, optical_density

# Counterstains run from violet to sky blue, and DAB from red-brown to olive.
_COUNTERSTAINS = np.array([[0.62, 0.72, 0.30], [0.68, 0.62, 0.38], [0.82, 0.48, 0.30]], np.float32)
_BROWNS = np.array([[0.22, 0.60, 0.77], DAB, [0.42, 0.52, 0.74]], np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def placement(rng: Generator, shape: tuple[int, ...], side: int, zoom: float) -> FloatArray:
    """An affine map (2, 3) from an image to a turned, mirrored and stretched crop of it."""
    reach = side / zoom * 0.35
    centre = np.array([rng.uniform(min(reach, n / 2), max(n - reach, n / 2)) for n in shape[1::-1]]).round()
    angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
    stretch = log_uniform(rng, 0.9, 1.11) if zoom != 1 else 1
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn @ np.diag([zoom * stretch * rng.choice([-1, 1]), zoom / stretch])
    return np.column_stack([linear, side // 2 - linear @ centre])


def warp(image: np.ndarray, affine: FloatArray, side: int, flags: int, fill: float = 0) -> np.ndarray:
    return cv2.warpAffine(image, affine, (side, side), flags=flags, borderValue=(fill,) * 4)


def density(rgb: Rgb) -> FloatArray:
    return optical_density(rgb, PURE_WHITE)


def clouds(rng: Generator, side: int, cells: int) -> FloatArray:
    """Smooth noise between 0 and 1."""
    return cv2.resize(rng.random((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_LINEAR)


def restain(rng: Generator, od: FloatArray, *, ihc: bool, strength: float = 1) -> FloatArray:
    """More or less of each stain, in other hues."""
    second = DAB if ihc else EOSIN
    old = np.array([HAEMATOXYLIN, second, np.cross(HAEMATOXYLIN, second)])
    new = old + rng.normal(0, 0.08 * strength, (3, 3))
    new *= np.exp(rng.normal(0, 0.25 * strength, (3, 1)) + rng.normal(0, 0.2 * strength))
    return cv2.transform(od, (np.linalg.inv(old) @ new).T)


def nuclear_stain(od: FloatArray) -> FloatArray:
    """Haematoxylin in an H&E crop, 1 in its dark nuclei. Eosin absorbs little red."""
    red = np.maximum(od[..., 0] - 0.12 * od[..., 1], 0)
    return red / max(float(np.percentile(red[::3, ::3], 98)), 0.25)


def dab_strengths(rng: Generator, count: int) -> FloatArray:
    """How much DAB each of `count` nuclei takes: none, or from faint to black-brown."""
    positive = rng.random(count) < rng.choice([0, 0.05, 0.2, 0.4, 0.7, 0.95])
    return (positive * log_uniform(rng, 0.25, 2.2) * np.exp(rng.normal(0, 0.45, count))).astype(np.float32)


def unoutlined_dab(rng: Generator, od: FloatArray, cells: int) -> FloatArray:
    """DAB for a crop with no outlines: on what is dark with haematoxylin, in `cells` × `cells` patches."""
    patches = dab_strengths(rng, cells * cells).reshape(cells, cells)
    return cv2.resize(patches, od.shape[:2], interpolation=cv2.INTER_NEAREST) * nuclear_shape(od)


def nuclear_shape(od: FloatArray) -> FloatArray:
    return np.clip(4 * cv2.GaussianBlur(nuclear_stain(od), (0, 0), 1) - 2, 0, 1)


def as_immunostain(rng: Generator, od: FloatArray, dab: FloatArray) -> FloatArray:
    """An H&E crop as haematoxylin and DAB. `dab` is the amount wanted at each pixel."""
    side = len(od)
    nuclear = nuclear_stain(od)
    eosin = od[..., 1] / max(float(np.percentile(od[::3, ::3, 1], 90)), 0.25)
    # With no eosin, cytoplasm and collagen show only as a wash of the counterstain.
    wash = log_uniform(rng, 0.03, 0.7)
    blue = log_uniform(rng, 0.18, 1.0) * (nuclear ** rng.uniform(1, 1.9) + wash * eosin) / (1 + wash)
    grain = rng.uniform(0.2, 0.9)
    brown = dab * (1 - grain + grain * 1.3 * nuclear)
    blue *= 1 - rng.uniform(0, 0.8) * np.minimum(dab * 2, 1)
    if rng.random() < 0.3:
        brown = brown + log_uniform(rng, 0.03, 0.35) * eosin * clouds(rng, side, 4)
    hues = [rng.dirichlet([0.6] * 3) @ palette for palette in (_COUNTERSTAINS, _BROWNS)]
    stains = np.array(hues) + rng.normal(0, 0.025, (2, 3))
    return cv2.transform(np.dstack([blue, brown]).astype(np.float32), stains.T)


def scan(rng: Generator, od: FloatArray, *, strength: float = 1) -> Rgb:
    """Densities as some scanner would record them: its white, focus, resolution, noise and JPEG."""
    side = len(od)
    light = cv2.exp(od * np.float32(-np.log(10)))
    chance = rng.random(5) / strength
    if chance[0] < 0.25:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.3))
    elif chance[0] < 0.4:
        light = light + rng.uniform(0.2, 1) * (light - cv2.GaussianBlur(light, (0, 0), 1))
    gain = 255 * np.exp(rng.normal(0, 0.015 * strength, 3) + rng.normal(-0.01, 0.03 * strength))
    flare = rng.uniform(0, 0.12) if chance[1] < 0.3 else 0
    light = cv2.transform(light, np.column_stack([np.diag(gain * (1 - flare)), gain * flare]))
    if chance[2] < 0.2:
        light += rng.standard_normal((side, side, 1), np.float32) * rng.uniform(1, 5)
    rgb = np.clip(light + 0.5, 0, 255).astype(np.uint8)
    if chance[3] < 0.2:
        coarse = round(side * rng.uniform(0.48, 0.8))
        rgb = cv2.resize(rgb, (coarse, coarse), interpolation=cv2.INTER_AREA)
    if chance[4] < 0.3:
        _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])
        rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1]
    return cv2.resize(rgb, (side, side), interpolation=int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))

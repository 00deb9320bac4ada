"""From stored samples to 8-bit brightfield RGB, and from there to the screen."""

import io
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from acinus.arrays import Rgb
from acinus.slides.errors import SlideError

GREYSCALE = "This is a greyscale image. Acinus needs a colour brightfield image to tell the stains apart."
FLUORESCENCE = "This is a fluorescence image. Acinus needs a brightfield image of H&E or a DAB immunostain."

# No nucleus, however dark, is pure black across this many pixels.
UNSCANNED_SIDE = 33


def full_scale(samples: NDArray[Any]) -> float:
    """The value that means white.

    Cameras put 10, 12 or 14 bits in 16-bit files without saying so. A brightfield image has something near
    white in it, so its brightest samples, hot pixels apart, give the depth.
    """
    if samples.dtype == np.uint8:
        return 255
    step = 1 + min(samples.shape[:2]) // 1000
    some = samples[::step, ::step].astype(np.float32)
    lit = some[np.isfinite(some) & (some > 0)]
    brightest = np.percentile(lit, 99.9) if lit.size else 0
    if samples.dtype.kind == "f" and brightest <= 2:  # correcting the illumination leaves glass around 1
        return 1
    return next((2**bits - 1 for bits in (8, 10, 12, 14) if brightest < 2**bits), 65535)


def to_rgb(samples: NDArray[Any], *, white: float | None = None) -> Rgb:
    """RGB or RGBA samples of any depth as 8-bit RGB, with glass showing through what is transparent."""
    if samples.ndim == 2 or samples.shape[2] < 3:
        raise SlideError(GREYSCALE)
    rgb = samples[..., :3]
    if rgb.dtype != np.uint8:
        rgb = cv2.convertScaleAbs(rgb, alpha=255 / (white or full_scale(rgb)))
    if samples.shape[2] == 3:
        return rgb
    opacity = samples[..., 3]
    if opacity.dtype != np.uint8:
        opacity = cv2.convertScaleAbs(opacity, alpha=255 / full_scale(opacity))
    return np.invert(np.asarray(cv2.multiply(~rgb, cv2.merge([opacity] * 3), scale=1 / 255), np.uint8))


def cmyk_to_rgb(cmyk: NDArray[np.uint8], icc: bytes | None) -> Rgb:
    image = Image.frombytes("CMYK", (cmyk.shape[1], cmyk.shape[0]), cmyk[..., :4].tobytes())
    if not icc:
        return np.asarray(image.convert("RGB"))
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB"))


def require_brightfield(rgb: Rgb) -> None:
    """Refuse greyscale and fluorescence images that were saved as RGB. Blank images pass."""
    step = max(1, max(rgb.shape) // 100)
    channels = np.moveaxis(rgb[::step, ::step], 2, 0).copy()
    brightest, darkest = channels.max(axis=0), channels.min(axis=0)
    lit = brightest > 40
    midtones = brightest[lit & (brightest < 200)]
    if midtones.size > 0.05 * lit.size and midtones.std() > 10 and (brightest - darkest).max() <= 2:
        raise SlideError(GREYSCALE)
    # Glass and pale stains let every colour through; a fluorophore on black lights one or two channels.
    if 0.002 < lit.mean() < 0.7 and (darkest[lit] > 80).mean() < 0.05:
        raise SlideError(FLUORESCENCE)


def whiten_unscanned(rgb: Rgb) -> Rgb:
    """Turn into glass the black with which scanners and editors fill what was never imaged."""
    probes = (rgb[::16, ::16], rgb[-1:, ::16], rgb[::16, -1:])
    if not any(cv2.inRange(probe, (0, 0, 0), (6, 6, 6)).any() for probe in probes):
        return rgb
    black = cv2.inRange(rgb, (0, 0, 0), (6, 6, 6))
    seeds = cv2.erode(black, np.ones((UNSCANNED_SIDE, UNSCANNED_SIDE), np.uint8)) > 0
    for edge in (np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1]):
        seeds[edge] |= black[edge].mean() > 127  # a margin too thin for the square
    seeds &= black > 0
    if not seeds.any():
        return rgb
    # Compression and resampling leave a dark fringe beside the black.
    count, parts = cv2.connectedComponents(cv2.inRange(rgb, (0, 0, 0), (24, 24, 24)))
    unscanned = np.zeros(count, np.uint8)
    unscanned[parts[seeds].astype(np.intp)] = 1
    rgb = rgb.copy()
    rgb[cv2.dilate(unscanned[parts.astype(np.int32)], np.ones((5, 5), np.uint8)) > 0] = 255
    return rgb


def display_transform(icc: bytes | None) -> Callable[[Rgb], Rgb] | None:
    """The conversion from a file's colours to sRGB; None if it changes nothing or is unusable."""
    if not icc:
        return None
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(icc), ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except ImageCms.PyCMSError:
        return None

    def convert(rgb: Rgb) -> Rgb:
        return np.asarray(transform.apply(Image.fromarray(rgb)))

    cube = np.indices((6, 6, 6), np.uint8).reshape(3, 36, 6).transpose(1, 2, 0) * np.uint8(51)
    return convert if cv2.absdiff(convert(cube), cube).max() > 1 else None

"""Microns a pixel: which values to believe."""

import math
from enum import StrEnum

from acinus.slides.errors import ScaleError

# What a microscope can produce. Print resolutions lie above it: 72 dpi is 353 µm/px, 2,400 dpi 10.6.
BELIEVABLE_MPP = (0.05, 10.0)
ENTERED_MPP = (0.05, 100.0)
# The usual scale of a slide scanner. A camera on a microscope may differ by half.
OBJECTIVE_MPP = {4: 2.5, 5: 2.0, 10: 1.0, 20: 0.5, 40: 0.25, 60: 1 / 6, 100: 0.1}


class ScaleSource(StrEnum):
    FILE = "file"
    ENTERED = "entered"
    OBJECTIVE = "objective"


def checked_mpp(mpp: float) -> float:
    low, high = ENTERED_MPP
    if not low <= mpp <= high:
        raise ScaleError(
            f"A scale of {mpp:g} µm/px is not possible: it must be from {low:g} to {high:g}. "
            "A 40× scan is about 0.25 µm/px, and a 20× scan about 0.5."
        )
    return mpp


def objective_mpp(power: int) -> float:
    if power not in OBJECTIVE_MPP:
        known = ", ".join(f"{known}×" for known in OBJECTIVE_MPP)
        raise ScaleError(f"The objective must be one of {known}. For another, give the microns per pixel.")
    return OBJECTIVE_MPP[power]


def believed_mpp(claimed: tuple[float, float] | None) -> float | None:
    """The scale in a file, unless it is a print resolution or its pixels aren't square."""
    if claimed is None or not math.isclose(*claimed, rel_tol=0.05):
        return None
    mpp = sum(claimed) / 2
    return mpp if BELIEVABLE_MPP[0] <= mpp <= BELIEVABLE_MPP[1] else None


def why_no_scale(claimed: tuple[float, float] | None) -> str:
    cause = "The image has no scale."
    if claimed is not None:
        stated = " × ".join(dict.fromkeys(f"{mpp:.3g}" for mpp in claimed))
        cause = f"The image has no usable scale: it claims {stated} µm/px, which is not a microscope's."
    return f"{cause} Give its microns per pixel (about 0.25 at 40×, 0.5 at 20×)."

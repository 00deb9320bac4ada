"""The scanners' own formats, through OpenSlide."""

import functools
from pathlib import Path

import numpy as np
import openslide

from acinus.arrays import Rgb
from acinus.slides.colour import to_rgb
from acinus.slides.field import Box
from acinus.slides.source import Level, Source

NAMES = {"dicom": "DICOM", "mirax": "MIRAX"}


def detect_vendor(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(path)


def open_vendor(path: Path) -> Source:
    handle = _Handle(path)
    slide, properties = handle.slide, handle.slide.properties
    # Cropping to the scanned area puts the origin where QuPath has it.
    x, y, width, height = (
        int(properties.get(f"openslide.bounds-{name}", default))
        for name, default in zip(Box._fields, (0, 0, *slide.dimensions), strict=True)
    )
    levels = [
        Level(
            max(1, round(width / by)),
            max(1, round(height / by)),
            functools.partial(handle.read, (x, y), level),
        )
        for level, by in enumerate(slide.level_downsamples)
    ]
    mpp_x, mpp_y = (float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
    vendor = properties["openslide.vendor"]
    return Source(
        NAMES.get(vendor, vendor.title()),
        levels,
        mpp=(mpp_x, mpp_y) if mpp_x and mpp_y else None,
        icc=slide.color_profile.tobytes() if slide.color_profile else None,
        origin=(x, y),
        close=lambda: handle.slide.close(),
    )


class _Handle:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.slide = openslide.OpenSlide(path)

    def read(self, origin: tuple[int, int], level: int, box: Box) -> Rgb:
        by = self.slide.level_downsamples[level]
        corner = origin[0] + round(box.x * by), origin[1] + round(box.y * by)
        try:
            region = self.slide.read_region(corner, level, (box.width, box.height))
        except openslide.OpenSlideError:
            # After one bad tile a handle refuses every call.
            self.slide = openslide.OpenSlide(self.path)
            raise
        return to_rgb(np.asarray(region))

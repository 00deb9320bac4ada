"""The one way to open an image or a slide.

Coordinates are full-resolution pixels of the scanned area, turned upright: x to the right and y down.
"""

import dataclasses
import functools
import math
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from acinus.arrays import Rgb
from acinus.slides.colour import display_transform, require_brightfield, whiten_unscanned
from acinus.slides.errors import DamagedError, ScaleError, SlideError
from acinus.slides.field import Box, Field, Frame
from acinus.slides.formats.detect import decoding, kind_of, open_source
from acinus.slides.formats.streaming import tile_flat_image
from acinus.slides.scale import ScaleSource, believed_mpp, checked_mpp, why_no_scale
from acinus.slides.source import MAX_PIXELS_IN_MEMORY, MAX_SIDE, Level, Source, crop, white
from acinus.tissue.result import WORKING_MPP

MAX_ENLARGEMENT = 3
MAX_FIELD_PIXELS = 150_000_000
# A level this much too coarse still serves, so that a scan at 0.26 µm/px isn't decoded whole for 0.5.
LEVEL_TOLERANCE = 1.06
BLOCK_SIDE = 4096


class Slide:
    """An open image. Use it as a context manager, or close it."""

    def __init__(self, source: Source, resources: ExitStack, mpp: float | None) -> None:
        self.source = source
        self.width, self.height = source.levels[0].width, source.levels[0].height
        self.box = Box(0, 0, self.width, self.height)
        self.mpp = believed_mpp(source.mpp)
        self.mpp_source = ScaleSource.FILE if self.mpp else None
        if mpp is not None:
            self.mpp, self.mpp_source = checked_mpp(mpp), ScaleSource.ENTERED
        self._resources = resources.pop_all()

    def __repr__(self) -> str:
        scale = f"{self.mpp:.3g} µm/px" if self.mpp else "no scale"
        return f"<Slide: {self.source.format}, {self.width:,} × {self.height:,} pixels, {scale}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def require_mpp(self) -> float:
        if self.mpp is None:
            # No scale would mend a damaged or fluorescent image, so that cause comes first.
            self.thumbnail(256)
            raise ScaleError(why_no_scale(self.source.mpp))
        return self.mpp

    def field(self, box: Box | None = None, *, mpp: float = WORKING_MPP) -> Field:
        """A box, by default everything, resampled to `mpp` microns a pixel for analysis."""
        box = box or self.box
        if min(box.width, box.height) <= 0:
            raise SlideError("A box is x, y, width and height, and the last two must be above 0.")
        zoom = self.require_mpp() / checked_mpp(mpp)
        if zoom > MAX_ENLARGEMENT:
            raise ScaleError(
                f"At {self.mpp:.3g} µm/px the image is too coarse to analyse: "
                f"it must be {MAX_ENLARGEMENT * mpp:g} µm/px or finer. Scan at 10× or more."
            )
        width, height = max(1, round(box.width * zoom)), max(1, round(box.height * zoom))
        if width * height > MAX_FIELD_PIXELS:
            raise SlideError(
                f"An area of {width * height * mpp**2 / 1e6:,.0f} mm² is too large for one field: "
                f"the limit is {MAX_FIELD_PIXELS * mpp**2 / 1e6:.0f} mm². Check the scale or pick a region."
            )
        return Field(self.read(box, (width, height)), Frame(box, (height, width), mpp))

    def read(self, box: Box, size: tuple[int, int]) -> Rgb:
        """A box resampled to `size` (width, height), in the scanner's own colours.

        Whatever was not scanned is white, as is any part of the box that lies outside the slide.
        """
        level, by = self._level_for(min(box.width / size[0], box.height / size[1]))
        x, y = round(box.x / by), round(box.y / by)
        right, bottom = round((box.x + box.width) / by), round((box.y + box.height) / by)
        if box.x + box.width == self.width:
            right = level.width
        if box.y + box.height == self.height:
            bottom = level.height
        try:
            with decoding():
                rgb = _resample(level, Box(x, y, max(1, right - x), max(1, bottom - y)), size)
        except DamagedError:
            if self.source.flat:
                raise
            raise DamagedError("Part of the slide is damaged: a tile here can't be decoded.") from None
        if box == self.box:
            require_brightfield(rgb)
        return whiten_unscanned(rgb)

    def view(self, box: Box, size: tuple[int, int]) -> Rgb:
        """As `read`, but in sRGB for the screen, where the file has a colour profile."""
        rgb = self.read(box, size)
        return self._to_srgb(rgb) if self._to_srgb else rgb

    def thumbnail(self, max_side: int, box: Box | None = None) -> Rgb:
        """A view of a box, by default everything, that is never enlarged."""
        box = box or self.box
        zoom = min(1, max_side / max(box.width, box.height))
        return self.view(box, (max(1, round(box.width * zoom)), max(1, round(box.height * zoom))))

    @functools.cached_property
    def _to_srgb(self) -> Callable[[Rgb], Rgb] | None:
        return display_transform(self.source.icc)

    def _level_for(self, downsample: float) -> tuple[Level, float]:
        """The coarsest level that has the detail asked for, and the slide pixels to one of its own."""
        for level in reversed(self.source.levels):
            by = max(self.width, self.height) / max(level.width, level.height)
            whole = round(by)
            if max(abs(self.width / whole - level.width), abs(self.height / whole - level.height)) <= 1:
                by = whole  # the level's size was rounded, not its pixels stretched
            if by <= downsample * LEVEL_TOLERANCE:
                break
        return level, by


def open_slide(
    path: str | os.PathLike[str], *, mpp: float | None = None, pyramid: Path | None = None
) -> Slide:
    """Open an image, a slide, or a folder or zip that holds one slide.

    `mpp` replaces the file's own scale. `pyramid` is a file that `write_pyramid` made for this slide.
    """
    path = Path(path)
    with ExitStack() as resources:

        def scratch() -> Path:
            return Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="acinus-")))

        if path.is_dir() or kind_of(path) == "zip":
            from acinus.slides.bundles import only_slide, unpack

            if not path.is_dir():
                unpack(path, path := scratch())
            path = only_slide(path)
        source = open_source(path)
        resources.callback(source.close)
        finest = source.levels[0]
        if not 0 < min(finest.width, finest.height) <= max(finest.width, finest.height) <= MAX_SIDE:
            raise SlideError(
                f"A side of the image is empty, or longer than the limit of {MAX_SIDE:,} pixels."
            )
        if pyramid is None and source.flat and finest.width * finest.height > MAX_PIXELS_IN_MEMORY:
            tile_flat_image(path, pyramid := scratch() / "pyramid.tif")
        if pyramid is not None:
            added = open_source(pyramid)
            resources.callback(added.close)
            finer = [level for level in source.levels if level.width > added.levels[0].width]
            source = dataclasses.replace(source, levels=finer + added.levels, flat=False)
        return Slide(source, resources, mpp)


def _resample(level: Level, box: Box, size: tuple[int, int]) -> Rgb:
    """A box of a level at another size. Large boxes go through in blocks, so memory follows the result."""
    shrink = max(1, int(min(box.width / size[0], box.height / size[1])))
    if box.width * box.height <= BLOCK_SIDE**2:
        return _resize(_read_padded(level, box), size)
    reduced = white(math.ceil(box.width / shrink), math.ceil(box.height / shrink))
    step = max(1, BLOCK_SIDE // 2 // shrink)
    for y in range(0, reduced.shape[0], step):
        for x in range(0, reduced.shape[1], step):
            target = reduced[y : y + step, x : x + step]
            rows, columns = target.shape[:2]
            block = Box(box.x + x * shrink, box.y + y * shrink, columns * shrink, rows * shrink)
            target[:] = _resize(_read_padded(level, block), (columns, rows))
    return _resize(reduced, size)


def _read_padded(level: Level, box: Box) -> Rgb:
    inside = box.intersection(Box(0, 0, level.width, level.height))
    if inside == box:
        return level.read(box)
    rgb = white(box.width, box.height)
    if inside:
        crop(rgb, inside.moved(-box.x, -box.y))[:] = level.read(inside)
    return rgb


def _resize(rgb: Rgb, size: tuple[int, int]) -> Rgb:
    if rgb.shape[1::-1] == size:
        return rgb.copy()  # decoders keep what they return
    # Averaging prevents aliasing, but near 1:1 there is none, and it is four times slower and blurs.
    method = cv2.INTER_AREA if rgb.shape[1] > 1.5 * size[0] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(rgb, size, interpolation=method), np.uint8)

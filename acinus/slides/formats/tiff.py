"""TIFF, OME-TIFF and most Aperio slides, decoded tile by tile with tifffile."""

import functools
import logging
import math
import re
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from defusedxml import ElementTree
from numpy.typing import NDArray

from acinus.arrays import Rgb
from acinus.slides.colour import FLUORESCENCE, GREYSCALE, cmyk_to_rgb, full_scale, to_rgb
from acinus.slides.errors import LABEL_ONLY, DamagedError, SlideError
from acinus.slides.field import Box
from acinus.slides.formats.plain import decode_jpeg, flat_level
from acinus.slides.source import Level, Source, mosaic, refuse_pixel_bomb

# Its warnings quote file names and descriptions.
logging.getLogger("tifffile").disabled = True

Samples = NDArray[Any]
Photometric = tifffile.PHOTOMETRIC
OPACITY = ((tifffile.EXTRASAMPLE.ASSOCALPHA,), (tifffile.EXTRASAMPLE.UNASSALPHA,))
MAX_TILE_PIXELS = 8192 * 8192
TILE_CACHE_PIXELS = 2_000_000
MICRONS = {
    "nm": 1e-3,
    "µm": 1.0,
    "μm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "\\u00B5m": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
RESOLUTION_UNIT_MICRONS = {2: 25_400.0, 3: 1e4, 4: 1e3, 5: 1.0}
NDPI_FLUORESCENCE_FILTER = 65434
# Photographs of the label and of the whole glass can be larger than a small scan.
_NOT_A_SCAN = re.compile(r"(^|[ \[#-])(label|macro|overview|thumbnail)( image)?\]?$", re.IGNORECASE)
ADOBE_RGB_MARKER = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


def open_tiff(path: Path) -> Source:
    with ExitStack() as on_failure:
        # OME-XML can name other files, which would then be read.
        tiff = on_failure.enter_context(tifffile.TiffFile(path, _multifile=False))
        mpp = _scale(tiff)  # first, because it refuses XML that tifffile would expand
        scans = [one for one in tiff.series if not _NOT_A_SCAN.search(one.name)]
        series = max(scans, key=lambda one: one.keyframe.imagewidth * one.keyframe.imagelength)
        page = series.keyframe
        lock = threading.Lock()
        planes = [_Planes(level, lock) for level in series.levels]
        convert = _converter(page, planes[-1])
        orientation = int(page.tags.valueof("Orientation", 1))
        size = page.imagewidth, page.imagelength
        flat = len(planes) == 1 and (not page.is_tiled or orientation != 1)
        if flat:
            refuse_pixel_bomb(path, *size, streamable=len(planes[0].pages) == 1)
            whole = Box(0, 0, *size)
            levels = [flat_level(lambda: planes[0].levels(convert)[0].read(whole), size, orientation)]
        elif any(one.tile_size[0] * one.tile_size[1] > MAX_TILE_PIXELS for one in planes):
            raise SlideError("The image's tiles are larger than the limit of 8,192 × 8,192 pixels.")
        else:
            # Of two levels of one width the stored one serves, and it comes later.
            by_width = {level.width: level for one in planes for level in one.levels(convert)}
            levels = sorted(by_width.values(), key=lambda level: -level.width)
        on_failure.pop_all()
    name = "OME-TIFF" if tiff.is_ome else "Aperio" if tiff.is_svs else "TIFF"
    icc = None if page.photometric == Photometric.SEPARATED else page.iccprofile
    return Source(name, levels, mpp=mpp, icc=icc, flat=flat, close=tiff.close)


def needs_openslide(path: Path, vendor: str | None) -> bool:
    """Whether a TIFF is one of the vendors' dialects. The others decode faster here."""
    if vendor in (None, "generic-tiff"):
        return False
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if tiff.is_ndpi and page.tags.valueof(NDPI_FLUORESCENCE_FILTER):
            raise SlideError(FLUORESCENCE)
        _require_whole(page)
        # Aperio's other JPEG 2000 holds YCbCr without saying so, which OpenSlide knows.
        plain = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.APERIO_JP2000_RGB)
        return vendor != "aperio" or page.compression not in plain


class _Planes:
    """The samples of one level, whether they are interleaved, in planes, or on a page each."""

    def __init__(self, series: Any, lock: threading.Lock) -> None:
        self.key = key = series.keyframe
        self.lock = lock
        self.pages = [series.pages[0]]
        if key.samplesperpixel == 1 and key.photometric != Photometric.PALETTE:
            self.pages = _colour_pages(series)
        for page in self.pages:
            _require_whole(page)
        self.tile_size: tuple[int, int] = (
            (key.tilewidth, key.tilelength) if key.is_tiled else (key.imagewidth, key.rowsperstrip)
        )
        self.columns = -(-key.imagewidth // self.tile_size[0])
        self.rows = -(-key.imagelength // self.tile_size[1])

    def samples(self, column: int, row: int) -> Samples | None:
        parts = []
        for page in self.pages:
            for index in range(row * self.columns + column, len(page.dataoffsets), self.rows * self.columns):
                if not (data := self._stored(page, index)):
                    return None
                tables = {"jpegtables": page.jpegtables, "jpegheader": self.key.jpegheader}
                parts.append(self.key.decode(data, index, **tables)[0][0])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def levels(self, convert: Callable[[Samples], Rgb]) -> list[Level]:
        """This level and, for JPEG tiles, one of half its size, which costs far less to decode."""
        key = self.key
        if (
            key.compression == tifffile.COMPRESSION.JPEG
            and key.is_tiled
            and (key.samplesperpixel, key.bitspersample, key.planarconfig) == (3, 8, 1)
        ):
            return [self._level(functools.partial(self._jpeg_tile, by), by) for by in (1, 2)]

        def tile(column: int, row: int) -> Rgb | None:
            samples = self.samples(column, row)
            return None if samples is None else convert(samples)

        return [self._level(tile, 1)]

    def _level(self, tile: Callable[[int, int], Rgb | None], by: int) -> Level:
        size = self.tile_size[0] // by, self.tile_size[1] // by
        cached = functools.lru_cache(maxsize=TILE_CACHE_PIXELS // (size[0] * size[1]) + 1)(tile)
        width, height = -(-self.key.imagewidth // by), -(-self.key.imagelength // by)
        return Level(width, height, lambda box: mosaic(box, size, cached))

    def _jpeg_tile(self, reduction: int, column: int, row: int) -> Rgb | None:
        if not (data := self._stored(self.key, row * self.columns + column)):
            return None
        # A tile is a JPEG without its tables, and without the word that its channels are RGB, not YCbCr.
        colours = ADOBE_RGB_MARKER if self.key.photometric == Photometric.RGB else b""
        return decode_jpeg(data[:2] + colours + (self.key.jpegtables or b"")[2:-2] + data[2:], reduction)

    def _stored(self, page: Any, index: int) -> bytes:
        with self.lock:
            page.parent.filehandle.seek(page.dataoffsets[index])
            return page.parent.filehandle.read(page.databytecounts[index])


def _colour_pages(series: Any) -> list[Any]:
    """The red, green and blue pages of the first focal plane."""
    if "C" not in series.axes:
        raise SlideError(GREYSCALE)
    axis = series.axes.index("C")
    if series.shape[axis] != 3:
        raise SlideError(FLUORESCENCE)
    apart = math.prod(series.shape[axis + 1 : -2])
    return [series.pages[channel * apart] for channel in range(3)]


def _converter(page: Any, coarsest: _Planes) -> Callable[[Samples], Rgb]:
    if page.photometric == Photometric.PALETTE:
        palette = to_rgb(page.colormap.T[np.newaxis])[0]
        return lambda samples: palette[samples[..., 0]]
    if page.photometric == Photometric.SEPARATED:
        shift = 8 * (page.dtype.itemsize - 1)
        return lambda samples: cmyk_to_rgb((samples >> shift).astype(np.uint8), page.iccprofile)
    if page.photometric == Photometric.MINISBLACK and page.samplesperpixel > 3:
        raise SlideError(FLUORESCENCE)
    jpeg = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
    if page.photometric not in (Photometric.RGB, Photometric.MINISBLACK) and not jpeg:
        raise SlideError("The TIFF is in a colour space other than RGB, CMYK or a palette. Export it as RGB.")
    # A further channel is opacity only if it says so: editors also keep selections there.
    channels = 4 if page.extrasamples[:1] in OPACITY else 3
    if page.dtype == np.uint8:
        return lambda samples: to_rgb(samples[..., :channels])

    @functools.cache
    def white() -> float:
        tiles = coarsest.rows * coarsest.columns
        spread = np.unique(np.linspace(0, tiles - 1, 64).astype(int))
        found = (coarsest.samples(index % coarsest.columns, index // coarsest.columns) for index in spread)
        return max((full_scale(samples[..., :3]) for samples in found if samples is not None), default=255)

    return lambda samples: to_rgb(samples[..., :channels], white=white())


def _require_whole(page: Any) -> None:
    if page is None or np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
        raise DamagedError


def _scale(tiff: tifffile.TiffFile) -> tuple[float, float] | None:
    page = tiff.pages.first
    if tiff.is_ome:
        images = ElementTree.fromstring(page.description).iterfind("{*}Image")
        scans = [image.find("{*}Pixels") for image in images if not _NOT_A_SCAN.search(image.get("Name", ""))]
        if not scans:
            raise SlideError(LABEL_ONLY)
        pixels = max(scans, key=lambda one: int(one.get("SizeX")) * int(one.get("SizeY")))
        x, y = (
            float(pixels.get(f"PhysicalSize{axis}", 0))
            * MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "XY"
        )
        if x and y:
            return x, y
    if tiff.is_svs:
        fields = dict(field.replace(" ", "").partition("=")[::2] for field in page.description.split("|"))
        if "MPP" in fields:
            mpp = float(fields["MPP"].replace(",", "."))  # written in the scanner's locale
            return mpp, mpp
    unit = RESOLUTION_UNIT_MICRONS.get(page.resolutionunit) or MICRONS.get(
        (tiff.imagej_metadata or {}).get("unit", "")
    )
    if unit and "XResolution" in page.tags and min(page.resolution) > 0:
        return unit / page.resolution[0], unit / page.resolution[1]
    return None

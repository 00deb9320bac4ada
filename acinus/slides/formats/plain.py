"""JPEG, PNG and the other formats of ordinary pictures."""

import functools
import importlib
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from acinus.arrays import Rgb
from acinus.slides.colour import GREYSCALE, cmyk_to_rgb, to_rgb
from acinus.slides.errors import DamagedError, SlideError
from acinus.slides.field import Box
from acinus.slides.source import Level, Source, crop, refuse_pixel_bomb

PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "BMP": "Bmp", "WebP": "WebP", "GIF": "Gif", "JPEG 2000": "Jpeg2K"}
# libjpeg decodes at these fractions for less work. The flags say grey because the colour bit is apart.
JPEG_REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


def open_plain(path: Path, kind: str) -> Source:
    with _header(path, kind) as image:
        if image.mode in ("1", "L", "LA", "I", "I;16", "F"):
            raise SlideError(GREYSCALE)
        info, size = image.info, image.size
        streamable = kind in ("JPEG", "PNG") and not (info.get("progressive") or info.get("interlace"))
        refuse_pixel_bomb(path, *size, streamable=streamable)
        exif = Image.Exif()
        with suppress(SyntaxError, struct.error):  # tools that anonymise a picture may blank its EXIF data
            exif.load(info.get("exif", b""))
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        if kind == "JPEG" and image.mode == "RGB":
            levels = [
                flat_level(
                    functools.partial(_decode_jpeg, path, by),
                    (-(-size[0] // by), -(-size[1] // by)),
                    orientation,
                )
                for by in JPEG_REDUCTIONS
            ]
        else:
            levels = [flat_level(functools.partial(_decode, path, kind), size, orientation)]
        dpi = [float(value) for value in info.get("dpi", (0, 0))]
        return Source(
            kind,
            levels,
            mpp=(25_400 / dpi[0], 25_400 / dpi[1]) if min(dpi) > 0 else None,
            icc=None if image.mode == "CMYK" else info.get("icc_profile"),
            flat=True,
        )


def flat_level(decode: Callable[[], Rgb], stored_size: tuple[int, int], orientation: int) -> Level:
    """A level that is decoded whole on first use, and turned as its EXIF orientation (1 to 8) says."""
    transposed = orientation in (5, 6, 7, 8)

    @functools.cache
    def pixels() -> Rgb:
        rgb = decode().swapaxes(0, 1) if transposed else decode()
        rows = -1 if orientation in (3, 4, 7, 8) else 1
        columns = -1 if orientation in (2, 3, 6, 7) else 1
        return np.ascontiguousarray(rgb[::rows, ::columns])

    def read(box: Box) -> Rgb:
        return crop(pixels(), box)

    return Level(*(stored_size[::-1] if transposed else stored_size), read=read)


def decode_jpeg(data: bytes, reduction: int) -> Rgb:
    flags = JPEG_REDUCTIONS[reduction] | cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    # From memory OpenCV refuses a truncated file; from a path it would fill the rest with grey.
    rgb = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if rgb is None:
        raise DamagedError
    return np.asarray(rgb, np.uint8)


def _decode_jpeg(path: Path, reduction: int) -> Rgb:
    return decode_jpeg(path.read_bytes(), reduction)


def _header(path: Path, kind: str) -> ImageFile.ImageFile:
    # Image.open would apply Pillow's process-wide pixel limit, where ours depends on the file.
    name = PLUGINS[kind]
    return getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(path)


def _decode(path: Path, kind: str) -> Rgb:
    if kind == "PNG":  # Pillow keeps only the high byte of 16-bit colour, which is black for a 10-bit camera
        import imagecodecs

        return to_rgb(imagecodecs.png_decode(path.read_bytes()))
    with _header(path, kind) as image:
        if image.mode == "CMYK":
            return cmyk_to_rgb(np.asarray(image), image.info.get("icc_profile"))
        return to_rgb(np.asarray(image.convert("RGBA")))

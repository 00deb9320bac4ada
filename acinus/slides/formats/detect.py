"""Choosing the decoder from a file's content. Each is imported only when a file needs it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acinus.errors import AcinusError
from acinus.slides.errors import DamagedError, SlideError
from acinus.slides.formats.plain import PLUGINS, open_plain
from acinus.slides.source import Source

SIGNATURES = [
    (0, b"\xff\xd8\xff", "JPEG"),
    (0, b"\x89PNG", "PNG"),
    (128, b"DICM", "DICOM"),  # before TIFF: a file can be both
    (0, b"II*\0", "TIFF"),
    (0, b"MM\0*", "TIFF"),
    (0, b"II+\0", "TIFF"),
    (0, b"MM\0+", "TIFF"),
    (0, b"BM", "BMP"),
    (8, b"WEBP", "WebP"),
    (0, b"GIF8", "GIF"),
    (4, b"jP  ", "JPEG 2000"),
    (0, b"PK\3\4", "zip"),
    (0, b"%PDF", "PDF"),
    (0, b"ZISRAWFILE", "CZI"),
    (4, b"ftyp", "HEIC, AVIF or video"),
]
READABLE = "Acinus reads whole-slide formats (SVS, NDPI, MRXS, SCN, DICOM and others), TIFF, JPEG and PNG."


def kind_of(path: Path) -> str | None:
    """What a file's first bytes say it is."""
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError as error:
        raise SlideError(f"The file can't be opened: {error.strerror}.") from None
    return next((kind for offset, mark, kind in SIGNATURES if head.startswith(mark, offset)), None)


@contextmanager
def decoding() -> Iterator[None]:
    """Report whatever a decoder raises as damage. Their errors are of any type, and quote paths."""
    try:
        yield
    except (AcinusError, MemoryError):
        raise
    except Exception as error:
        if os.strerror(errno.ENOSPC) in str(error):  # libvips passes on only the words
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        raise DamagedError from None


def open_source(path: Path) -> Source:
    kind = kind_of(path)
    with decoding():
        if kind in PLUGINS and path.suffix.lower() != ".mrxs":  # a MIRAX slide's first file is a JPEG preview
            return open_plain(path, kind)
        return _open_scan(path, kind)


def _open_scan(path: Path, kind: str | None) -> Source:
    from acinus.slides.bundles import INDEX_SUFFIXES, slide_files
    from acinus.slides.formats.vendor import detect_vendor, open_vendor

    if kind == "DICOM":
        try:
            return open_vendor(path)
        except Exception:
            from acinus.slides.formats.dicom import open_dicom

            return open_dicom(path)
    slide_files(path)  # names a missing part, where OpenSlide would only call the format unknown
    vendor = detect_vendor(path)
    if kind == "TIFF":
        from acinus.slides.formats.tiff import needs_openslide, open_tiff

        return open_vendor(path) if needs_openslide(path, vendor) else open_tiff(path)
    if vendor:
        return open_vendor(path)
    if path.suffix.lower() in INDEX_SUFFIXES:
        raise DamagedError
    if not path.stat().st_size:
        raise SlideError("The file is empty.")
    what = f"a {kind} file, not" if kind else "not"
    raise SlideError(f"This is {what} an image that can be read. {READABLE}")

"""One DICOM image on its own, for the files that OpenSlide turns down: older converters' and JPEG-LS."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid

from acinus.arrays import Rgb
from acinus.slides.colour import GREYSCALE, to_rgb
from acinus.slides.errors import LABEL_ONLY, DamagedError, SlideError
from acinus.slides.source import Level, Source, mosaic, refuse_pixel_bomb

PIXEL_DATA_HEADER_BYTES = 12
ITEM_HEADER_BYTES = 8
SEAMS_COMPARED = 24


def series_of(path: Path) -> str:
    return str(_header(path)[0].get("SeriesInstanceUID", ""))


def open_dicom(path: Path) -> Source:
    header, start = _header(path)
    if {"LABEL", "OVERVIEW"} & set(header.get("ImageType", [])):
        raise SlideError(LABEL_ONLY)
    if header.get("SamplesPerPixel", 1) != 3:
        raise SlideError(GREYSCALE)
    size = header.Columns, header.Rows
    refuse_pixel_bomb(path, *size, streamable=False)
    width = header.get("TotalPixelMatrixColumns", size[0])
    height = header.get("TotalPixelMatrixRows", size[1])
    spans = _frame_spans(path, header, start + PIXEL_DATA_HEADER_BYTES)

    @functools.lru_cache(maxsize=32)
    def frame(index: int) -> Rgb:
        offset, length = spans[index]
        return _decode(np.fromfile(path, np.uint8, length, offset=offset).tobytes(), header)

    places = _places(header, (-(-width // size[0]), -(-height // size[1])), frame)

    def tile(column: int, row: int) -> Rgb | None:
        return frame(places[column, row]) if (column, row) in places else None

    optics = header.get("OpticalPathSequence") or [header]
    return Source(
        "DICOM",
        [Level(width, height, lambda box: mosaic(box, size, tile))],
        mpp=_scale(header),
        icc=optics[0].get("ICCProfile"),
    )


def _header(path: Path) -> tuple[pydicom.Dataset, int]:
    # pydicom's warnings about overlong values quote them.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = pydicom.dcmread(file, stop_before_pixels=True)
        header.get("SeriesInstanceUID")
        return header, file.tell()


def _frame_spans(path: Path, header: pydicom.Dataset, start: int) -> list[tuple[int, int]]:
    """The offset and length of each frame in the file."""
    count = int(header.get("NumberOfFrames", 1))
    if not header.file_meta.TransferSyntaxUID.is_compressed:
        length = header.Rows * header.Columns * 3 * header.BitsAllocated // 8
        if start + count * length > path.stat().st_size:
            raise DamagedError
        return [(start + index * length, length) for index in range(count)]
    with path.open("rb") as file:
        file.seek(start)
        encaps.parse_basic_offsets(file)
        _, offsets = encaps.parse_fragments(file)
    if len(offsets) < count:
        raise DamagedError
    if len(offsets) > count:
        raise SlideError("This DICOM file splits its frames into fragments, which Acinus can't read.")
    ends = [*offsets[1:], path.stat().st_size]
    return [(a + ITEM_HEADER_BYTES, b - a - ITEM_HEADER_BYTES) for a, b in zip(offsets, ends, strict=True)]


def _places(
    header: pydicom.Dataset, grid: tuple[int, int], frame: Callable[[int], Rgb]
) -> dict[tuple[int, int], int]:
    """The frame at each column and row."""
    groups = header.get("PerFrameFunctionalGroupsSequence")
    if groups and "PlanePositionSlideSequence" in groups[0]:
        positions = (group.PlanePositionSlideSequence[0] for group in groups)
        return {
            (
                (position.ColumnPositionInTotalImagePixelMatrix - 1) // header.Columns,
                (position.RowPositionInTotalImagePixelMatrix - 1) // header.Rows,
            ): index
            for index, position in enumerate(positions)
        }
    columns, rows = grid
    if columns * rows > int(header.get("NumberOfFrames", 1)):
        raise SlideError(
            "This DICOM file holds only part of its image: another file of the series is missing."
        )
    by_row = {(index % columns, index // columns): index for index in range(columns * rows)}
    if header.get("DimensionOrganizationType") == "TILED_FULL" or min(grid) == 1:
        return by_row
    # Some converters state no order and write column by column. In the right order, the seams match.
    by_column = {(index // rows, index % rows): index for index in range(columns * rows)}
    corners = [place for place in by_row if place[0] < columns - 1 and place[1] < rows - 1]

    def seam_contrast(places: dict[tuple[int, int], int]) -> float:
        return sum(
            cv2.norm(frame(places[x, y])[:, -1], frame(places[x + 1, y])[:, 0], cv2.NORM_L1)
            + cv2.norm(frame(places[x, y])[-1], frame(places[x, y + 1])[0], cv2.NORM_L1)
            for x, y in corners[:: len(corners) // SEAMS_COMPARED + 1]
        )

    return min(by_row, by_column, key=seam_contrast)


def _decode(frame: bytes, header: pydicom.Dataset) -> Rgb:
    syntax = header.file_meta.TransferSyntaxUID
    rgb = header.PhotometricInterpretation == "RGB"
    if syntax in uid.JPEGTransferSyntaxes:
        # A JFIF marker says YCbCr, whatever the DICOM header claims.
        stored = "RGB" if rgb and frame[6:10] != b"JFIF" else "YCbCr"
        return to_rgb(imagecodecs.jpeg8_decode(frame, colorspace=stored, outcolorspace="RGB"))
    if syntax in uid.JPEG2000TransferSyntaxes:
        return to_rgb(imagecodecs.jpeg2k_decode(frame))
    if rgb and syntax in uid.JPEGLSTransferSyntaxes:
        return to_rgb(imagecodecs.jpegls_decode(frame), white=2**header.BitsStored - 1)
    if rgb and not syntax.is_compressed:
        samples = np.frombuffer(frame, f"<u{header.BitsAllocated // 8}")
        if header.get("PlanarConfiguration"):
            samples = samples.reshape(3, -1).T
        return to_rgb(samples.reshape(header.Rows, header.Columns, 3), white=2**header.BitsStored - 1)
    raise SlideError("This DICOM file's compression can't be read. Export it as JPEG, JPEG 2000 or JPEG-LS.")


def _scale(header: pydicom.Dataset) -> tuple[float, float] | None:
    shared = header.get("SharedFunctionalGroupsSequence") or [header]
    measures = shared[0].get("PixelMeasuresSequence") or [header]
    spacing_mm = measures[0].get("PixelSpacing")
    return (1000 * float(spacing_mm[1]), 1000 * float(spacing_mm[0])) if spacing_mm else None

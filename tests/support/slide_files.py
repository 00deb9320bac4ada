"""Small pictures of tissue, saved in the formats that scanners write."""

import io
import struct
import zipfile
import zlib

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import encaps, uid

PATIENT = "Jane-Doe-1957"
PINK, PURPLE = (232, 160, 200), (80, 50, 140)


def tissue(width=384, height=256, *, seed=0):
    """Pink, with purple dots that no flip or turn maps onto themselves, and glass along the top."""
    rgb = np.full((height, width, 3), PINK, np.uint8)
    rgb[: height // 8] = 255
    random = np.random.default_rng(seed)
    for x, y in random.integers((0, height // 6), (width, height), (width * height // 1500, 2)):
        cv2.circle(rgb, (int(x), int(y)), 7, PURPLE, -1)
    return cv2.GaussianBlur(rgb, (0, 0), 1)


def difference(first, second):
    assert first.shape == second.shape
    return cv2.absdiff(first, second).mean()


def encoded(rgb, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, kind, **options)
    return file.getvalue()


def svs(path, rgb, *, mpp=0.5):
    """An Aperio slide with two levels, a green label, and the patient's name in its properties."""
    height, width = rgb.shape[:2]
    about = f"Aperio Image Library v12\r\n{width}x{height} JPEG/RGB|MPP = {mpp}|Filename = {PATIENT}"
    tiled = {"tile": (128, 128), "compression": "jpeg", "compressionargs": {"level": 95}, "metadata": None}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(rgb, description=about, **tiled)
        tiff.write(rgb[::8, ::8], description=about, metadata=None)
        small = cv2.resize(rgb, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
        tiff.write(small, description=about, **tiled)
        label = np.full((64, 64, 3), (0, 255, 0), np.uint8)
        tiff.write(label, description="Aperio Image Library v12\r\nlabel 64x64", subfiletype=1, metadata=None)
    return path


def spoil_tile(path, index):
    with tifffile.TiffFile(path) as tiff:
        offset, length = tiff.pages.first.dataoffsets[index], tiff.pages.first.databytecounts[index]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(length))


def mirax(folder, rgb, *, offset_tiles=(3, 2), side=128):
    """A MIRAX slide whose scanned area starts some tiles from the corner of the glass."""
    columns, rows = rgb.shape[1] // side, rgb.shape[0] // side
    across, identity = columns + offset_tiles[0] + 1, "a" * 32
    parts = folder / PATIENT
    parts.mkdir(parents=True)
    data, records = b"", b""
    for row, column in np.ndindex(rows, columns):
        tile = encoded(rgb[row * side : (row + 1) * side, column * side : (column + 1) * side])
        place = (row + offset_tiles[1]) * across + column + offset_tiles[0]
        records += struct.pack("<4i", place, len(data), len(tile), 0)
        data += tile
    (parts / "Data0000.dat").write_bytes(data)
    pointers = struct.pack("<7i", 45, 45, 49, 0, 57, rows * columns, 0)
    (parts / "Index.dat").write_bytes(f"01.02{identity}".encode() + pointers + records)
    settings = f"""[GENERAL] SLIDE_VERSION=01.03 SLIDE_ID={identity} IMAGENUMBER_X={across}
        IMAGENUMBER_Y={rows + offset_tiles[1] + 1} OBJECTIVE_MAGNIFICATION=20
        [HIERARCHICAL] HIER_COUNT=1 NONHIER_COUNT=1 INDEXFILE=Index.dat HIER_0_NAME=Slide~zoom~level
        HIER_0_COUNT=1 HIER_0_VAL_0_SECTION=LEVEL NONHIER_0_NAME=Other NONHIER_0_COUNT=1
        [DATAFILE] FILE_COUNT=1 FILE_0=Data0000.dat
        [LEVEL] IMAGE_CONCAT_FACTOR=0 OVERLAP_X=0 OVERLAP_Y=0 MICROMETER_PER_PIXEL_X=0.5
        MICROMETER_PER_PIXEL_Y=0.5 IMAGE_FILL_COLOR_BGR=0 DIGITIZER_WIDTH={side} DIGITIZER_HEIGHT={side}
        IMAGE_FORMAT=PNG"""
    (parts / "Slidedat.ini").write_text("\r\n".join(settings.split()).replace("~", " "))
    entry = folder / f"{PATIENT}.mrxs"
    entry.write_bytes(encoded(rgb[::8, ::8], "JPEG"))
    return entry


def vms(folder, rgb):
    """A Hamamatsu slide in two JPEGs side by side, with a map."""
    folder.mkdir(exist_ok=True)
    left, right = np.hsplit(rgb, 2)
    for name, part in {"": left, "(1,0)": right, "_map": rgb[::8, ::8]}.items():
        jpeg = encoded(part, "JPEG", quality=95, subsampling=0, restart_marker_blocks=2)
        (folder / f"{PATIENT}{name}.jpg").write_bytes(jpeg)
    lines = f"""NoLayers=1 NoJpegColumns=2 NoJpegRows=1 ImageFile={PATIENT}.jpg
        ImageFile(1,0)={PATIENT}(1,0).jpg MapFile={PATIENT}_map.jpg
        PhysicalWidth={500 * rgb.shape[1]} PhysicalHeight={500 * rgb.shape[0]}"""
    entry = folder / f"{PATIENT}.vms"
    entry.write_bytes("\r\n".join(["[Virtual Microscope Specimen]", *lines.split(), ""]).encode())
    return entry


def dicom(
    path, rgb, *, syntax=uid.JPEGBaseline8Bit, flavour="VOLUME", by_column=False, mpp=0.5, series="1.2.3"
):
    """One level of a DICOM slide. Without a flavour it is as bare as early converters wrote them."""
    side = 64
    places = list(np.ndindex(rgb.shape[0] // side, rgb.shape[1] // side))
    if by_column:
        places.sort(key=lambda place: place[::-1])
    tiles = [rgb[y * side : (y + 1) * side, x * side : (x + 1) * side].copy() for y, x in places]
    data = pydicom.Dataset()
    data.file_meta = pydicom.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID = uid.VLWholeSlideMicroscopyImageStorage
    data.SOPInstanceUID, data.SeriesInstanceUID, data.PatientName = f"{series}.{len(tiles)}", series, PATIENT
    if flavour:
        data.ImageType, data.DimensionOrganizationType = (
            ["ORIGINAL", "PRIMARY", flavour, "NONE"],
            "TILED_FULL",
        )
    data.Rows = data.Columns = side
    data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = rgb.shape[:2]
    data.NumberOfFrames, data.SamplesPerPixel, data.TotalPixelMatrixFocalPlanes = len(tiles), 3, 1
    data.BitsAllocated, data.BitsStored, data.HighBit = 8, 8, 7
    data.PlanarConfiguration = data.PixelRepresentation = 0
    data.PhotometricInterpretation = "YBR_FULL_422" if syntax == uid.JPEGBaseline8Bit else "RGB"
    measures, shared = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    shared.PixelMeasuresSequence = [measures]
    data.SharedFunctionalGroupsSequence = [shared]
    if syntax == uid.JPEGBaseline8Bit:
        data.PixelData = encaps.encapsulate([encoded(tile, "JPEG", quality=95) for tile in tiles])
    elif syntax == uid.JPEGLSLossless:
        data.PixelData = encaps.encapsulate([bytes(imagecodecs.jpegls_encode(tile)) for tile in tiles])
    else:
        data.PixelData = np.stack(tiles).tobytes()
    path.parent.mkdir(exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def dicom_series(folder, rgb):
    dicom(folder / f"{PATIENT}-small.dcm", rgb[::2, ::2], mpp=1)
    return dicom(folder / f"{PATIENT}.dcm", rgb)


def zipped(folder, path):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
        archive.writestr("__MACOSX/._slide.jpg", b"\0\5\26\7")
    return path


def png_bomb(side=60_000):
    """A valid header for a vast picture, and the start of its rows of zeros."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**7))) + chunk(b"IEND", b"")


def swapping_profile():
    """An ICC profile whose red and blue primaries are exchanged."""
    from PIL import ImageCms

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")

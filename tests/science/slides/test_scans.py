"""Scanners' formats, slides in many files, and files made to do harm."""

import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from acinus.slides import bundles, pyramid
from acinus.slides.annotations import parse_annotations
from acinus.slides.errors import DamagedError, SlideError
from acinus.slides.field import Box
from acinus.slides.formats.vendor import open_vendor
from acinus.slides.reader import open_slide
from tests.support import slide_files as make
from tests.support.slide_files import PATIENT, difference, tissue

RGB = tissue()
MANY_FILES = {"MIRAX": make.mirax, "Hamamatsu": make.vms, "DICOM": make.dicom_series}


def test_aperio_slide_has_its_scale_and_levels_and_never_its_label(tmp_path):
    with open_slide(make.svs(tmp_path / "a.svs", RGB, mpp="0,25")) as slide:
        assert (slide.source.format, slide.mpp, slide.box) == ("Aperio", 0.25, (0, 0, 384, 256))
        assert [level.width for level in slide.source.levels] == [384, 192, 96, 48]
        assert difference(slide.read(Box(100, 90, 200, 100), (200, 100)), RGB[90:190, 100:300]) < 2
        assert difference(slide.thumbnail(96), cv2.resize(RGB, (96, 64), interpolation=cv2.INTER_AREA)) < 5


def test_label_that_is_larger_than_the_scan_is_not_taken_for_it(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(RGB, metadata={"Name": "label image"})
        tiff.write(RGB[:40, :48], metadata={"Name": "20x"})
    for path in (tmp_path / "a.ome.tif", make.svs(tmp_path / "a.svs", RGB[:40, :48])):
        with open_slide(path) as slide:
            assert slide.box == (0, 0, 48, 40)


@pytest.mark.parametrize("kind", MANY_FILES)
def test_slide_in_many_files_opens_from_its_first_file_its_folder_or_a_zip(kind, tmp_path):
    entry = MANY_FILES[kind](folder := tmp_path / "slide", RGB)
    for path in (entry, folder, make.zipped(folder, tmp_path / "slide.zip")):
        with open_slide(path) as slide:
            assert (slide.source.format, slide.mpp) == (kind, 0.5)
            assert difference(slide.field().rgb, RGB) < 2


@pytest.mark.parametrize(
    ("kind", "lost", "named"),
    [
        ("MIRAX", f"{PATIENT}/Data0000.dat", "Data0000.dat"),
        ("MIRAX", f"{PATIENT}/Slidedat.ini", "Slidedat.ini"),
        ("MIRAX", f"{PATIENT}.mrxs", ".mrxs file is missing"),
        ("Hamamatsu", f"{PATIENT}(1,0).jpg", "…(1,0).jpg"),
    ],
)
def test_missing_file_is_named_without_the_patient(kind, lost, named, tmp_path):
    MANY_FILES[kind](tmp_path, RGB)
    (tmp_path / lost).unlink()
    with pytest.raises(SlideError) as refusal:
        open_slide(tmp_path)
    assert named in str(refusal.value)
    assert PATIENT not in str(refusal.value)


def test_two_series_in_a_folder_are_two_slides(tmp_path):
    first = make.dicom_series(tmp_path, RGB)
    second = make.dicom(tmp_path / "other", RGB, series="1.2.4")
    assert set(bundles.find_slides(tmp_path)) == {first, second}
    with pytest.raises(SlideError, match="holds 2 slides"):
        open_slide(tmp_path)


def test_qupath_and_asap_annotations_land_on_the_same_tissue_of_a_mirax_slide(tmp_path):
    with open_slide(make.mirax(tmp_path, RGB, offset_tiles=(3, 2))) as slide:
        origin = slide.source.origin
    corners = [(10, 20), (50, 20), (50, 60)]
    vertices = "".join(f'<Coordinate X="{x + 384}" Y="{y + 256}"/>' for x, y in corners)
    asap = (
        f"<ASAP_Annotations><Annotations><Annotation>{vertices}</Annotation></Annotations></ASAP_Annotations>"
    )
    qupath = '{"type": "Polygon", "coordinates": [[[10, 20], [50, 20], [50, 60], [10, 20]]]}'
    for text in (asap, qupath):
        assert parse_annotations(text.encode(), origin=origin)[0].geometry.bounds == (10, 20, 50, 60)


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.JPEGLSLossless, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("by_column", [False, True])
def test_bare_dicom_is_put_together_in_the_order_that_its_seams_show(syntax, by_column, tmp_path):
    path = make.dicom(tmp_path / "a.dcm", RGB, syntax=syntax, flavour=None, by_column=by_column)
    with open_slide(path) as slide:
        assert difference(slide.field().rgb, RGB) < 2


def test_dicom_label_is_refused(tmp_path):
    with pytest.raises(SlideError, match="label"):
        open_slide(make.dicom(tmp_path / "a.dcm", RGB, flavour="LABEL"))


def test_corrupt_tile_fails_only_the_reads_that_need_it(tmp_path):
    make.spoil_tile(path := make.svs(tmp_path / "a.svs", RGB), 0)
    with open_slide(path) as slide:
        with pytest.raises(DamagedError, match="a tile here"):
            slide.field(Box(0, 0, 100, 100))
        assert difference(slide.field(Box(200, 130, 100, 100)).rgb, RGB[130:230, 200:300]) < 2


def test_openslide_reads_on_after_a_corrupt_tile(tmp_path):
    level = open_vendor(make.svs(tmp_path / "a.svs", RGB)).levels[0]
    make.spoil_tile(tmp_path / "a.svs", 0)
    with pytest.raises(Exception, match="JPEG"):
        level.read(Box(0, 0, 100, 100))
    assert difference(level.read(Box(200, 130, 100, 100)), RGB[130:230, 200:300]) < 2


def test_tiled_slide_with_one_level_gains_the_coarser_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid, "MAX_PIXELS_WITHOUT_PYRAMID", 10_000)
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, tile=(64, 64))
    assert pyramid.needs_pyramid(path)
    pyramid.write_pyramid(path, tmp_path / "pyramid.tif")
    with open_slide(path, pyramid=tmp_path / "pyramid.tif") as slide:
        assert [level.width for level in slide.source.levels] == [384, 96]
        assert difference(slide.thumbnail(96), cv2.resize(RGB, (96, 64), interpolation=cv2.INTER_AREA)) < 0.1


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, small = tmp_path_factory.mktemp("samples"), RGB[:128, :128]
    scans = [make.svs(folder / "a.svs", small), make.dicom(folder / "a.dcm", small, flavour=None)]
    return folder / "mangled", [path.read_bytes() for path in scans] + [make.encoded(small, "TIFF")]


@given(
    which=st.integers(0, 2), edits=st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=4)
)
def test_mangled_header_gives_a_picture_or_a_message(samples, which, edits):
    path, originals = samples
    data = bytearray(originals[which])
    for position, value in edits:
        data[position] = value
    path.write_bytes(data)
    try:
        with open_slide(path) as slide:
            outcome = slide.read(Box(0, 0, 64, 64), (64, 64)).shape
    except SlideError as error:
        outcome = path.name in str(error)
    assert outcome in ((64, 64, 3), False)


UNDER_A_MEMORY_CAP = """
import resource, sys
from acinus.errors import AcinusError
from acinus.slides.annotations import read_annotations
from acinus.slides.reader import open_slide
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        read_annotations(path) if path.endswith("xml") else open_slide(path).thumbnail(64)
    except AcinusError as error:
        print(error)
"""


def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "pixels.png").write_bytes(make.png_bomb())
    tifffile.imwrite(tmp_path / "tile.tif", np.zeros((16, 16, 3), np.uint8), tile=(16, 16))
    with tifffile.TiffFile(tmp_path / "tile.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "TileWidth", "TileLength"):
            tiff.pages.first.tags[tag].overwrite(60_000)
    with zipfile.ZipFile(tmp_path / "zeros.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.tif", bytes(70_000_000))
    with zipfile.ZipFile(tmp_path / "escape.zip", "w") as archive:
        archive.writestr("../escaped.png", make.encoded(RGB))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    laughs = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><OME>&e10;</OME>'
    (tmp_path / "entities.xml").write_text(laughs)
    tifffile.imwrite(tmp_path / "entities.tif", RGB, description=laughs, metadata=None)
    causes = {
        "pixels.png": "far more than a file of its size holds",
        "tile.tif": "tiles are larger than the limit",
        "zeros.zip": "100 times its size",
        "escape.zip": "leads outside its folder",
        "entities.xml": "defines entities",
        "entities.tif": "damaged",
    }
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *causes]
    environment = {"TMPDIR": str(tmp_path), "OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    for cause, message in zip(causes.values(), result.stdout.splitlines(), strict=True):
        assert cause in message
    assert not (tmp_path / "escaped.png").exists()


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", "\0"]), max_size=6).map("".join))
def test_inner_path_never_leaves_its_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp().resolve()
    try:
        path = bundles.inner_path(name)
    except SlideError:
        return
    assert folder in (folder / path).resolve().parents

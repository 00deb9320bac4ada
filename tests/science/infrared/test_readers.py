import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.errors import AcinusError
from acinus.infrared.cube import Cube
from acinus.infrared.readers import find_cube, read_cube
from tests.support.infrared import write_envi

WAVENUMBERS = np.array([700.0, 1000, 1652, 3000, 4100])
VALUES = (np.arange(3 * 4 * 5).reshape(3, 4, 5) + 1) / 100


def agilent_header(*, binning):
    """The parts that the reader looks for: 5 bands from 1000 cm⁻¹, on a 5.5 µm detector."""
    axis = bytes(2216) + struct.pack("<d4xi4xi", 4.0, 250, 5)
    sizes = b"".join(
        n + b" Pixel Size1.00" + bytes(12) + struct.pack("<d", 5.5) for n in (b"Visible", b"FPA")
    )
    section = b"Rapid Stingray!\0Time Stamp\0Noon\0Data\0Data\0"
    return axis + sizes + section + (b"\0PixelAggregationSize\4%d\0" % binning if binning else b"")


def agilent_tile(tile):
    """Agilent counts rows from the bottom."""
    return bytes(1020) + tile[::-1].transpose(2, 0, 1).astype("<f4").tobytes()


def write_mosaic(folder):
    values = np.arange(4 * 4 * 5).reshape(4, 4, 5) / 100
    (folder / "core.dmt").write_bytes(agilent_header(binning=2))
    for x, y in np.ndindex(2, 2):
        (folder / f"Core_{x:04}_{y:04}.dmd").write_bytes(agilent_tile(values[2 * y :, 2 * x :][:2, :2]))
    return values


def fsm(percent):
    def block(kind, content):
        return struct.pack("<Hi", kind, len(content)) + content

    rows, columns, bands = percent.shape
    grid = struct.pack(
        "<10d3i12x", 6.25, 6.25, -2, 2000, 2002 - 2 * bands, 0, 0, 0, 0, 0, columns, rows, bands
    )
    spectra = [block(5105, one.astype("<f4").tobytes()) for one in percent[::-1].reshape(-1, bands)]
    history = block(5104, b"#u\6\0M\xfcller" + bytes(6))
    return b"PEPE" + bytes(40) + block(5100, bytes(2) + grid) + history + b"".join(spectra)


@pytest.mark.parametrize(("interleave", "dtype"), [("bsq", "<f4"), ("bil", ">f4"), ("bip", "<f8")])
def test_envi_cube_is_cut_to_the_papers_range(tmp_path, interleave, dtype):
    cube = read_cube(write_envi(tmp_path, VALUES, WAVENUMBERS, interleave=interleave, dtype=dtype))
    np.testing.assert_allclose(cube.absorbance, VALUES[..., 1:4], rtol=1e-6)
    assert (cube.wavenumbers.tolist(), cube.pixel_um) == ([1000, 1652, 3000], None)


def test_envi_units_and_scale_factor_are_applied(tmp_path):
    extra = "Wavelength Units = Micrometers\npixel size = {6.25e-6, 6.25e-6, units=Meters}\n"
    extra += "reflectance scale factor = 1000"
    write_envi(tmp_path, np.rint(VALUES * 1000), 1e4 / WAVENUMBERS, dtype="<i2", extra=extra)
    cube = read_cube(tmp_path / "cube.img")
    np.testing.assert_allclose(cube.absorbance, VALUES[..., 1:4], rtol=1e-6)
    assert (*cube.wavenumbers, cube.pixel_um) == pytest.approx((1000, 1652, 3000, 6.25))


def test_pixel_with_a_missing_value_is_empty(tmp_path):
    values = VALUES.copy()
    values[1, 2, 2] = np.nan
    assert not read_cube(write_envi(tmp_path, values, WAVENUMBERS)).absorbance[1, 2].any()


def test_perkin_elmer_transmittance_becomes_absorbance(tmp_path):
    absorbance = np.linspace(0, 1, 2 * 3 * 8).reshape(2, 3, 8)
    (tmp_path / "core.FSM").write_bytes(fsm(100 * 10**-absorbance))
    cube = read_cube(find_cube(tmp_path))
    np.testing.assert_allclose(cube.absorbance, absorbance[..., ::-1], atol=1e-5)
    assert (cube.wavenumbers[0], cube.wavenumbers[-1], cube.pixel_um) == (1986, 2000, 6.25)


def test_agilent_mosaic_is_assembled_and_its_background_passed_over(tmp_path):
    values = write_mosaic(tmp_path)
    (tmp_path / "background.bsp").write_bytes(agilent_header(binning=2))
    cube = read_cube(find_cube(tmp_path))
    np.testing.assert_allclose(cube.absorbance, values, rtol=1e-6)
    assert cube.pixel_um == 11


def test_small_agilent_tile_with_unstated_binning_has_no_pixel_size(tmp_path):
    (tmp_path / "core.bsp").write_bytes(agilent_header(binning=None))
    (tmp_path / "Core.dat").write_bytes(agilent_tile(VALUES[:2, :2]))
    cube = read_cube(find_cube(tmp_path))
    np.testing.assert_allclose(cube.absorbance, VALUES[:2, :2], rtol=1e-6)
    assert cube.pixel_um is None


def test_missing_tile_is_named(tmp_path):
    write_mosaic(tmp_path)
    (tmp_path / "Core_0001_0001.dmd").unlink()
    with pytest.raises(AcinusError, match=r"ends in _0001_0001\.dmd"):
        read_cube(find_cube(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines = 3", "lines = 4", "cut short"),
        ("lines = 3", "lines = 900000000", "over 400 million"),
        ("wavelength", "colours", "no list of wavenumbers"),
        ("700.0, ", "", "5 bands but 4 wavenumbers"),
        ("header offset = 0", "wavelength units = nm", "no band within"),
        ("ENVI", "%PDF", "damaged"),
    ],
)
def test_wrong_envi_header_is_refused_with_its_cause(tmp_path, old, new, cause):
    header = write_envi(tmp_path, VALUES, [700.0, 710, 720, 730, 740])
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(AcinusError, match=cause):
        read_cube(header)


def test_two_cubes_at_once_are_refused(tmp_path):
    for name in ("first", "second"):
        write_envi(tmp_path, VALUES, WAVENUMBERS, name=name)
    with pytest.raises(AcinusError, match="2 cubes"):
        find_cube(tmp_path)


@given(kind=st.sampled_from(["hdr", "dmt", "fsm"]), back=st.integers(1, 400), junk=st.binary(max_size=6))
def test_damaged_file_is_read_as_finite_values_or_refused(tmp_path_factory, kind, back, junk):
    folder = tmp_path_factory.mktemp("damaged")
    write_envi(folder, VALUES, WAVENUMBERS, name="envi")
    write_mosaic(folder)
    (folder / "image.fsm").write_bytes(fsm(np.full((2, 2, 8), 50)))
    path = next(folder.glob(f"*.{kind}"))
    content = path.read_bytes()
    at = max(0, len(content) - back)
    path.write_bytes(content[:at] + junk + content[at + len(junk) :] * bool(junk))
    try:
        cube = read_cube(path)
    except AcinusError:
        return
    assert np.isfinite(cube.absorbance).all()
    assert cube.pixel_um is None or 0 < cube.pixel_um < np.inf


def test_band_blanked_in_every_pixel_is_dropped_and_the_pixels_kept():
    values = VALUES.copy()
    values[..., 3] = np.nan
    cube = Cube.from_measurements(values, WAVENUMBERS, pixel_um=None)
    assert cube.wavenumbers.tolist() == [1000, 1652]
    assert cube.absorbance == pytest.approx(VALUES[..., 1:3])


def test_transmittance_is_known_though_its_middle_band_is_zeroed():
    values = np.full((2, 2, 5), 10.0)
    values[..., 2] = 0
    assert Cube.from_measurements(values, WAVENUMBERS, pixel_um=None).absorbance[0, 0, 0] == pytest.approx(1)


def test_cube_opens_by_the_name_of_its_folder_and_a_wrong_name_is_refused(tmp_path):
    write_mosaic(tmp_path)
    assert read_cube(str(tmp_path)).absorbance.any()
    with pytest.raises(AcinusError, match="No such file"):
        read_cube(tmp_path / "absent.fsm")

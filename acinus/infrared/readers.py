"""ENVI, Agilent and PerkinElmer cubes, through their reader libraries.

Messages name a file by its ending alone: laboratories name files after patients.
"""

import re
import struct
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from acinus.errors import AcinusError
from acinus.infrared.cube import Cube, check_size

_MOST_BANDS = 100_000
_FSM_GRID, _FSM_SPECTRUM = 5100, 5105
_ENVI_DATA = ("", ".img", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip")
_MICRONS_IN = {
    "micrometers": 1,
    "microns": 1,
    "um": 1,
    "nanometers": 1e-3,
    "nm": 1e-3,
    "millimeters": 1e3,
    "meters": 1e6,
}
_NOT_CUBES = {
    ".sp": "A .sp file is a single spectrum, not an image.",
    ".csv": "A .csv file is a table of spectra, not an image.",
    ".seq": "A .seq file holds interferograms. Choose the spectra: the .dat file with its .bsp.",
    ".drd": "A .drd file holds interferograms. Choose the spectra: the .dmt file with every .dmd.",
    ".dmd": "A .dmd file is one tile of a mosaic. Choose the .dmt file with every .dmd.",
    ".dms": "A .dms file is a mosaic's summary. Choose the .dmt file with every .dmd.",
    ".cfg": "A .cfg file holds a mosaic's settings. Choose the .dmt file with every .dmd.",
}
_UNKNOWN = "This is no FT-IR cube: ENVI (.hdr and data), Agilent (.bsp and .dat, or .dmt and .dmd) or .fsm."


def find_cube(folder: Path) -> Path:
    """The file that opens the one cube in a folder or below it. Agilent's backgrounds are passed over."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    entries: dict[str, Path] = {}
    # An instrument's own files know the pixel size, so they replace the ENVI header beside them.
    for suffix in (".hdr", ".bsp", ".dmt", ".fsm"):
        entries |= {
            str(path.with_suffix("")).casefold(): path for path in files if path.suffix.lower() == suffix
        }
    found = [path for path in entries.values() if not path.name.lower().startswith("background")]
    if len(found) > 1:
        raise AcinusError(f"The files hold {len(found)} cubes. Choose the files of one.")
    if not files:
        raise AcinusError(_UNKNOWN)
    return (found or list(entries.values()) or files)[0]


def read_cube(path: str | Path) -> Cube:
    """Open a cube by its header, its data file or its folder. Raises `AcinusError`, with the cause."""
    path = find_cube(Path(path)) if Path(path).is_dir() else Path(path)
    try:
        path.open("rb").close()
    except OSError as error:
        raise AcinusError(f"The cube can't be opened: {error.strerror}.") from None
    suffix = path.suffix.lower()
    readers: dict[str, Callable[[Path], Cube]] = {
        ".hdr": _envi,
        ".bsp": _agilent_tile,
        ".dmt": _agilent_mosaic,
        ".fsm": _perkin_elmer,
    }
    if suffix in _ENVI_DATA:
        header = _beside(path, ".bsp", ".dmt", ".hdr", f"{suffix}.hdr")
        if not header:
            raise AcinusError("The cube's header is missing: a .hdr or .bsp file of the same name.")
        return read_cube(header)
    if suffix not in readers:
        raise AcinusError(_NOT_CUBES.get(suffix, _UNKNOWN))
    from spectral import SpyException

    try:
        return readers[suffix](path)
    except (SpyException, ValueError, LookupError, ArithmeticError, TypeError, struct.error) as error:
        raise AcinusError(f"The {suffix} cube is damaged or cut short.") from error


def _beside(path: Path, *suffixes: str) -> Path | None:
    """The instruments write on Windows, and mix the letter case of one cube's files."""
    siblings = {file.name.casefold(): file for file in path.parent.iterdir() if file.is_file()}
    return next(
        (file for suffix in suffixes if (file := siblings.get((path.stem + suffix).casefold()))), None
    )


def _envi(header: Path) -> Cube:
    from spectral.io import envi

    data = _beside(header, *_ENVI_DATA)
    if not data:
        raise AcinusError(
            "The ENVI header's data file is missing: it has the same name, and ends in .img or .dat."
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parameters with non-lowercase names")
        fields = envi.read_envi_header(str(header))
        if fields.get("file type") == "ENVI Spectral Library":
            raise AcinusError("This ENVI file is a library of spectra, not an image.")
        image = envi.open(str(header), image=str(data))
    with image.fid:
        check_size(image.nrows * image.ncols * image.nbands)
        if data.stat().st_size != image.offset + image.nrows * image.ncols * image.nbands * image.sample_size:
            raise AcinusError(
                "The ENVI data file is not the size that its header gives: it is cut short, or another's."
            )
        if image.bands.centers is None:
            raise AcinusError("The ENVI header has no list of wavenumbers (its `wavelength` field).")
        axis = np.array(image.bands.centers)
        if microns := _MICRONS_IN.get((image.bands.band_unit or "").lower()):
            axis = 1e4 / (axis.clip(1e-9) * microns)
        values = image.open_memmap(interleave="bip")
        if image.scale_factor != 1:
            values = values / np.float32(image.scale_factor)
        return Cube.from_measurements(values, axis, pixel_um=_envi_pixel_um(fields.get("pixel size", [])))


def _envi_pixel_um(field: list[str]) -> float | None:
    """`{x, y, units=Meters}`. Without a unit the numbers say nothing."""
    microns = _MICRONS_IN.get(field[-1].partition("=")[2].strip().lower()) if len(field) == 3 else None
    return _square(float(field[0]), float(field[1])) * microns if microns else None


def _square(width: float, height: float) -> float:
    if not np.isclose(abs(width), abs(height), rtol=0.01):
        raise AcinusError("The cube's pixels are not square.")
    return abs(width)


def _agilent_tile(header: Path) -> Cube:
    from agilent_format import agilentImage

    data = _beside(header, ".dat")
    if not data:
        raise AcinusError("The Agilent image's .dat file is missing.")
    _check_agilent_header(header, data.stat().st_size)
    image = agilentImage(data, MAT=True)
    return _agilent_cube(image.data, image.info)


def _agilent_mosaic(header: Path) -> Cube:
    from agilent_format import agilentMosaic

    pattern = re.compile(re.escape(header.stem) + r"_(\d{4})_(\d{4})\.dmd", re.IGNORECASE)
    tiles = {
        (int(m[1]), int(m[2])): file
        for file in header.parent.iterdir()
        if (m := pattern.fullmatch(file.name))
    }
    # The library would leave a hole where a tile is missing.
    for x, y in np.ndindex(*np.max([(0, 0), *tiles], axis=0) + 1):
        if (x, y) not in tiles:
            raise AcinusError(
                f"A tile of the Agilent mosaic is missing: the file that ends in _{x:04}_{y:04}.dmd."
            )
    _check_agilent_header(header, sum(file.stat().st_size for file in tiles.values()))
    mosaic = agilentMosaic(header, MAT=True)
    return _agilent_cube(mosaic.data, mosaic.info)


def _check_agilent_header(header: Path, data_bytes: int) -> None:
    """The library lists as many wavenumbers as the header claims before it looks at the data."""
    check_size(data_bytes / 4)
    with header.open("rb") as file:
        file.seek(2236)
        if not 0 < struct.unpack("<i", file.read(4))[0] <= min(data_bytes / 4, _MOST_BANDS):
            raise ValueError("an impossible number of bands")


def _agilent_cube(values: np.ndarray, info: dict[str, float]) -> Cube:
    # A tile under 64 pixels wide may have been binned, and then its pixels' size is unknown.
    binning = info.get("PixelAggregationSize", 1 if info.get("fpasize", len(values)) >= 64 else None)
    pixel_um = binning and binning * info["FPA Pixel Size"]
    return Cube.from_measurements(values, np.array(info["wavenumbers"]), pixel_um=pixel_um)


def _fsm_grid_and_spectra(path: Path) -> Iterator[bytes]:
    """The file without its history, on whose accented names the library fails, and with its sizes checked."""
    with path.open("rb") as file:
        yield file.read(44)
        while head := file.read(6):
            kind, size = struct.unpack("<Hi", head)
            if not 0 < size < 10**7:
                raise ValueError("an impossible block")
            block = file.read(size)
            if kind == _FSM_GRID:
                step, first, last = struct.unpack_from("<3d", block, 18 + struct.unpack_from("<H", block)[0])
                if not 0 <= (last - first) / step <= _MOST_BANDS:
                    raise ValueError("an impossible number of bands")
            if kind in (_FSM_GRID, _FSM_SPECTRUM):
                yield head + block


def _perkin_elmer(path: Path) -> Cube:
    from specio_py310 import specread

    check_size(path.stat().st_size / 4)
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder) / "cube.fsm"
        with bare.open("wb") as file:
            file.writelines(_fsm_grid_and_spectra(path))
        spectra = specread(str(bare), "FSM")
    meta = spectra.meta
    # Rows run upward, as the stage moves.
    values = spectra.amplitudes.reshape(meta["n_y"], meta["n_x"], meta["n_z"])[::-1]
    return Cube.from_measurements(
        values, spectra.wavelength, pixel_um=_square(meta["x_delta"], meta["y_delta"])
    )

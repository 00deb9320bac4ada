"""Slides that come as many files, in a folder or a zip."""

import configparser
import functools
import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath

from acinus.slides.errors import DamagedError, SlideError
from acinus.slides.formats.detect import decoding, kind_of

INDEX_SUFFIXES = (".mrxs", ".vms", ".vmu")
SCAN_SUFFIXES = (
    ".svs",
    ".ndpi",
    ".scn",
    ".bif",
    ".svslide",
    ".czi",
    ".dcm",
    ".tif",
    ".tiff",
    ".btf",
    ".qptiff",
)
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".gif", ".jp2")
SUFFIXES = INDEX_SUFFIXES + SCAN_SUFFIXES + PICTURE_SUFFIXES

MAX_ZIP_FILES = 10_000
MAX_ZIP_RATIO = 100
MAX_INDEX_BYTES = 10_000_000
_VMS_PART = re.compile(r"^((?:ImageFile[^=]*|MapFile|OptimisationFile|MacroImage)=)(.+?)\s*$", re.MULTILINE)


def slide_files(entry: Path) -> dict[str, Path]:
    """Every file of the slide that `entry` opens, the entry first, under names that say nothing of a patient.

    Under those names they open as the same slide, once `neutral_index` has been applied to the first.
    """
    suffix = entry.suffix.lower()
    if suffix == ".mrxs":
        return {"slide.mrxs": entry} | {f"slide/{part.name}": part for part in _mirax_parts(entry)}
    if suffix in INDEX_SUFFIXES:
        names = [match[2] for match in _VMS_PART.finditer(_index_text(entry))]
        parts = {f"part{index}": _part(entry.parent, name, entry.stem) for index, name in enumerate(names)}
        return {f"slide{suffix}": entry} | parts
    if kind_of(entry) == "DICOM":
        series = next((files for files in _dicom_series(entry.parent) if entry in files), [entry])
        return {f"slide{index or ''}.dcm": file for index, file in enumerate(series)}
    return {f"slide{suffix if suffix in SUFFIXES else ''}": entry}


def neutral_index(entry: Path) -> str | None:
    """A Hamamatsu index, with its parts named as `slide_files` names them; None for other formats."""
    if entry.suffix.lower() not in (".vms", ".vmu"):
        return None
    numbers = iter(range(MAX_INDEX_BYTES))
    return _VMS_PART.sub(lambda match: f"{match[1]}part{next(numbers)}", _index_text(entry))


def find_slides(folder: Path) -> list[Path]:
    """The file that opens each slide in a folder and below it."""
    files = sorted(
        path for path in folder.rglob("*") if path.is_file() and not is_litter(path.relative_to(folder))
    )
    indexes = [path for path in files if path.suffix.lower() in INDEX_SUFFIXES]
    series = [files for parent in sorted({path.parent for path in files}) for files in _dicom_series(parent)]
    parts = {part for entry in indexes for part in slide_files(entry).values()}.union(*series)
    singles = [path for path in files if path not in parts and path.suffix.lower() in SUFFIXES]
    found = sorted([*indexes, *(files[0] for files in series), *singles])
    if not found and any(path.name.lower() == "slidedat.ini" for path in files):
        raise SlideError("The .mrxs file is missing: it lies beside the folder that holds Slidedat.ini.")
    return found


def only_slide(folder: Path) -> Path:
    found = find_slides(folder)
    if len(found) != 1:
        raise SlideError(f"The folder or zip holds {len(found) or 'no'} slides, where one is needed.")
    return found[0]


def unpack(archive: Path, folder: Path) -> None:
    """Extract a zip, unless it would write outside the folder, swell absurdly or fill the disk."""
    with decoding(), zipfile.ZipFile(archive) as zipped:
        members = [member for member in zipped.infolist() if not member.is_dir()]
        size = sum(member.file_size for member in members)  # zipfile never inflates past a declared size
        if len(members) > MAX_ZIP_FILES:
            raise SlideError(f"The zip holds more than {MAX_ZIP_FILES:,} files.")
        if size > MAX_ZIP_RATIO * archive.stat().st_size + 50_000_000:
            raise SlideError(
                f"The zip would unpack to more than {MAX_ZIP_RATIO} times its size, which no slide does."
            )
        if size > shutil.disk_usage(folder).free:
            raise SlideError(
                f"There is not enough disk space to unpack the zip, which needs {size / 1e9:.1f} GB."
            )
        if any(member.flag_bits & 1 for member in members):
            raise SlideError("The zip is protected by a password.")
        targets = [folder / inner_path(member.filename) for member in members]
        for member, target in zip(members, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            with zipped.open(member) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 1 << 20)


def inner_path(name: str) -> PurePosixPath:
    """A relative path that someone else wrote, checked to stay inside whichever folder it is joined to."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or not path.parts or ".." in path.parts or re.match(r"\w:", name) or "\0" in name:
        raise SlideError("A file's path leads outside its folder, so nothing was read.")
    return path


def is_litter(path: Path) -> bool:
    """What operating systems leave in folders and zips."""
    return any(
        part.startswith(".") or part.lower() in ("__macosx", "thumbs.db", "desktop.ini")
        for part in path.parts
    )


def _index_text(path: Path) -> str:
    if path.stat().st_size > MAX_INDEX_BYTES:
        raise DamagedError
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _part(folder: Path, name: str, stem: str) -> Path:
    path = folder / inner_path(name)
    if not path.is_file():
        # Scanners name the parts after the slide, and laboratories name slides after patients.
        raise SlideError(f"A file of this slide is missing: {name.replace(stem, '…') if stem else name}.")
    return path


def _mirax_parts(entry: Path) -> list[Path]:
    folder = entry.with_suffix("")
    if not folder.is_dir():
        raise SlideError(
            "This MIRAX slide's folder is missing: it has the .mrxs file's name and holds Slidedat.ini."
        )
    settings = _part(folder, "Slidedat.ini", "")
    ini = configparser.ConfigParser(strict=False, interpolation=None)
    with decoding():
        ini.read_string(_index_text(settings))
        data = [ini["DATAFILE"][f"FILE_{index}"] for index in range(ini.getint("DATAFILE", "FILE_COUNT"))]
        return [settings, *(_part(folder, name, "") for name in [ini["HIERARCHICAL"]["INDEXFILE"], *data])]


def _dicom_series(folder: Path) -> list[list[Path]]:
    """The DICOM files of a folder by series, each with its largest file first."""
    files = [path for path in folder.iterdir() if path.is_file() and kind_of(path) == "DICOM"]
    if len(files) < 2:
        return [files] if files else []
    series: dict[str, list[Path]] = {}
    for path in sorted(files, key=lambda path: (-path.stat().st_size, path)):
        series.setdefault(_series_of(path, path.stat().st_mtime_ns) or str(path), []).append(path)
    return list(series.values())


@functools.lru_cache(maxsize=MAX_ZIP_FILES)
def _series_of(path: Path, _changed_at: int) -> str:
    """Empty for a damaged file, which then fails alone. Each slide of a folder asks about all its files."""
    from acinus.slides.formats.dicom import series_of

    try:
        with decoding():
            return series_of(path)
    except DamagedError:
        return ""

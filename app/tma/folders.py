"""A laboratory's folder of spots, as it really arrives: zipped, or with its sheets and notes."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from acinus.errors import AcinusError
from acinus.slides import bundles
from acinus.slides.errors import DamagedError
from acinus.slides.formats.detect import decoding
from acinus.tma.grid import MAX_POSITIONS
from app.accounts.tables import User
from app.db import Session
from app.library import Library
from app.slides import staging, uploads
from app.slides.tables import Upload
from app.storage import files

PAPERWORK = (".txt", ".csv", ".tsv", ".xls", ".xlsx", ".qpmap", ".json", ".geojson", ".xml", ".docx", ".pdf")


@contextmanager
def receiving(
    library: Library, upload_ids: Sequence[str], *, by: User
) -> Iterator[tuple[Session, list[Upload]]]:
    """A writing transaction, and an upload for each image. Zips of spots are unpacked before it begins."""
    with library.read() as db:
        sent = uploads.finished(db, upload_ids, by=by)
    zips = {upload: count for upload in sent if (count := _count_spots(library, upload)) > 1}
    check_count(sum(zips.values()))
    with ExitStack() as stack:
        spots: list[tuple[Path, str, str]] = []
        for upload in zips:
            folder = stack.enter_context(staging.scratch_folder(library))
            bundles.unpack(uploads.path(library, upload), folder)
            for path in bundles.find_slides(folder):
                spots.append((path, path.relative_to(folder).as_posix(), files.checksum(path)))
        with library.write() as db:
            found = uploads.finished(db, upload_ids, by=by)
            for path, name, checksum in spots:
                found.append(spot := uploads.add(db, name=name, size=path.stat().st_size, by=by))
                spot.sha256 = checksum
                stack.callback(path.rename(uploads.path(library, spot)).unlink, missing_ok=True)
            db.flush()
            unpacked = {upload.id for upload in zips}
            images = [
                each for each in found if each.id not in unpacked and _suffix(each.name) not in PAPERWORK
            ]
            if images:  # or else the sender is told what is wrong with each file
                uploads.discard(db, set(found).difference(images))
            yield db, images or found


def check_count(images: int) -> None:
    if images > MAX_POSITIONS:
        raise AcinusError(f"These are {images:,} images, and an array may have {MAX_POSITIONS:,}.")


def _count_spots(library: Library, upload: Upload) -> int:
    """A zip's images that are a file each. A zip of one slide is unpacked by its own job, however large."""
    if _suffix(upload.name) != ".zip":
        return 0
    try:
        with decoding(), zipfile.ZipFile(uploads.path(library, upload)) as archive:
            suffixes = [_suffix(name) for name in archive.namelist() if not bundles.is_litter(Path(name))]
    except DamagedError:  # that job then says so
        return 0
    is_in_parts = any(suffix in (*bundles.INDEX_SUFFIXES, ".dcm") for suffix in suffixes)
    return 0 if is_in_parts else sum(suffix in bundles.SUFFIXES for suffix in suffixes)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()

"""The slow part of taking a slide in, done outside any transaction: copying, checking and tiling it."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Select, select

from acinus.slides import bundles
from acinus.slides.formats.detect import kind_of
from acinus.slides.pyramid import needs_pyramid, write_pyramid
from acinus.slides.reader import open_slide
from acinus.slides.scale import why_no_scale
from app.library import Library
from app.slides import uploads
from app.slides.tables import Slide, SlideState
from app.storage import files
from app.storage.tables import StoredFile


@dataclass
class Staged:
    """Files that are in the data folder, and what a `Slide` row needs to know of them."""

    columns: dict[str, Any] = field(default_factory=dict)
    stored: list[StoredFile] = field(default_factory=list)


def stage(library: Library, path: Path) -> Staged:
    """Copy a local image, slide, folder or zip into the data folder. A bad one leaves nothing there."""
    with staging(library) as staged, unpacked(library, path) as (entry, ours):
        checksums = part_checksums(entry)
        staged.columns["checksum"] = checksum_of(checksums.values())
        with library.read() as db:
            known = db.scalar(same_image(staged.columns["checksum"]))
        if known is None:
            describe(library, staged, store(library, staged, entry, checksums, link=ours))
    return staged


def discard(library: Library, staged: Staged) -> None:
    """Remove the files of a slide that is not going to be added."""
    for stored in staged.stored:
        files.path(library, stored.name).unlink(missing_ok=True)


@contextmanager
def staging(library: Library) -> Iterator[Staged]:
    staged = Staged()
    try:
        yield staged
    except BaseException:
        files.discard_unrecorded(library, staged.stored)
        raise


def same_image(checksum: str) -> Select[Slide]:
    return (
        select(Slide).where(Slide.checksum == checksum, Slide.state != SlideState.FAILED).order_by(Slide.id)
    )


def part_checksums(entry: Path) -> dict[Path, str]:
    return {part: files.checksum(part) for part in bundles.slide_files(entry).values()}


def checksum_of(parts: Iterable[str]) -> str:
    """A single file's own SHA-256; for many, one that ignores their names and order."""
    ordered = sorted(parts)
    return ordered[0] if len(ordered) == 1 else hashlib.sha256("".join(ordered).encode()).hexdigest()


@contextmanager
def scratch_folder(library: Library) -> Iterator[Path]:
    """On the data folder's own disk, so that files can be linked from it."""
    uploads.folder(library).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=uploads.folder(library)) as folder:
        yield Path(folder)


@contextmanager
def unpacked(library: Library, path: Path) -> Iterator[tuple[Path, bool]]:
    """The file that opens the slide at `path`, and whether it is a temporary one of ours."""
    if path.is_dir():
        yield bundles.only_slide(path), False
    elif kind_of(path) != "zip":
        yield path, False
    else:
        with scratch_folder(library) as folder:
            bundles.unpack(path, folder)
            yield bundles.only_slide(folder), True


def store(
    library: Library, staged: Staged, entry: Path, checksums: Mapping[Path, str], *, link: bool
) -> Path:
    """Put a slide's files in the data folder under neutral names, and give the one to open."""
    parts, index = bundles.slide_files(entry), bundles.neutral_index(entry)
    first = next(iter(parts))
    # The parts of a slide need a folder to themselves, and so does DICOM, whose reader looks for more.
    alone = len(parts) == 1 and not first.endswith(".dcm")
    base = files.new_name("slides")
    for name, part in parts.items():
        target = base + Path(name).suffix if alone else f"{base}/{name}"
        if name == first and index is not None:
            staged.stored.append(files.write(library, target, lambda path: path.write_text(index, "utf-8")))
        else:
            staged.stored.append(files.take(library, target, part, link=link, sha256=checksums[part]))
    staged.columns["files"] = [stored.name for stored in staged.stored]
    staged.columns["size"] = sum(stored.size for stored in staged.stored)
    return files.path(library, staged.stored[0].name)


def describe(library: Library, staged: Staged, entry: Path) -> None:
    """Make sure that a slide can be used, give it a pyramid if it needs one, and note its size and scale."""
    pyramid = None
    if needs_pyramid(entry):
        name = staged.columns["pyramid"] = files.new_name("pyramids", ".tif")
        staged.stored.append(files.write(library, name, lambda path: write_pyramid(entry, path)))
        pyramid = files.path(library, name)
    with open_slide(entry, pyramid=pyramid) as slide:
        slide.thumbnail(512)  # finds truncated, greyscale and fluorescence images
        staged.columns |= {
            "format": slide.source.format,
            "width": slide.width,
            "height": slide.height,
            "origin_x": slide.source.origin[0],
            "origin_y": slide.source.origin[1],
            "mpp": slide.mpp,
            "mpp_source": slide.mpp_source,
            "problem": why_no_scale(slide.source.mpp),
        }

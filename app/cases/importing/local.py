"""Importing a sheet whose images lie beside it on this machine."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from acinus.cores import usable_cores
from acinus.errors import AcinusError
from acinus.sheets.table import Table
from app.cases.importing.apply import apply
from app.cases.importing.names import loosely
from app.cases.importing.plan import plan, summary
from app.cases.sheet import CaseRow
from app.console import progress_bar
from app.library import Library
from app.slides import intake, staging
from app.slides.service import remove_if_unused
from app.slides.staging import Staged
from app.slides.tables import Slide
from app.storage.files import discard_unrecorded


def import_rows(
    library: Library, table: Table, rows: Sequence[CaseRow], folder: Path, *, batch: str, classical: bool
) -> str:
    """Add the rows, with their analyses queued as `batch`, and say what was done: all or nothing."""
    paths = {row.record.row: _locate(folder, row.image) for row in rows if row.image}
    staged: dict[Path, Staged | str] = {}

    def stage(path: Path) -> None:
        try:
            staged[path] = staging.stage(library, path) if path.exists() else f"there is no file {path}."
        except AcinusError as error:
            staged[path] = str(error)

    try:
        with progress_bar() as bar, ThreadPoolExecutor(usable_cores()) as pool:
            files = set(paths.values())
            list(bar.track(pool.map(stage, files), total=len(files), description="Copying images"))
        with library.write() as db:
            db.batch = batch
            slides: dict[Path, Slide | str] = {
                path: found if isinstance(found, str) else intake.add(db, found)
                for path, found in staged.items()
            }
            steps = plan(db, rows, {number: slides[path] for number, path in paths.items()})
            table.raise_problems()
            outcome = summary(steps)
            apply(db, steps, classical=classical, by=None)
            used = {step.slide.id for step in steps}
            for slide in slides.values():
                if isinstance(slide, Slide) and slide.id not in used:
                    remove_if_unused(db, slide.id)
    except BaseException:
        stored = [file for found in staged.values() if isinstance(found, Staged) for file in found.stored]
        discard_unrecorded(library, stored)
        raise
    return outcome


def _locate(folder: Path, name: str) -> Path:
    """Sheets are often typed on Windows or macOS, where slashes, letter case and accents match loosely."""
    path = folder / name.replace("\\", "/")
    if os.path.lexists(path):
        return path
    alike = _listing(path.parent).get(loosely(path.name), [])
    return alike[0] if len(alike) == 1 else path


@cache
def _listing(folder: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for path in folder.glob("*"):
        names.setdefault(loosely(path.name), []).append(path)
    return names

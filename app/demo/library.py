"""Filling the demo's library, through the services that any library is filled by."""

from pathlib import Path

from acinus.errors import AcinusError
from acinus.tma.maps import read_map
from acinus.tma.placing import Orientation
from app.cases.importing.local import import_rows
from app.cases.sheet import read_cases
from app.demo import contents
from app.jobs.local import run_batch
from app.jobs.tables import JobState
from app.learning.requests import training_requested
from app.library import Library
from app.settings import load_settings
from app.slides import intake, staging
from app.tma import arrays, mapping
from app.tma.forms import ArrayIn
from app.tma.tables import TissueArray

_BATCH = "demo"  # the same at every start, so that an interrupted filling is taken up again
_FILLED = "This library holds generated tissue. Delete the folder to start afresh.\n"


def open_demo(folder: Path, *, port: int | None) -> Library:
    """The demo in `folder`, filled. It is apart from any library that the environment names."""
    # Without an encoder, nothing is downloaded.
    settings = load_settings(data=folder, port=port, import_folders=[], encoder="none", demo=True)
    settings.database_url = settings.broker_url = None
    marker = folder.expanduser() / "DEMO.txt"
    if not marker.exists() and any(marker.parent.glob("*")):
        raise AcinusError(f"{folder} holds something other than the demo. Name an empty folder with --data.")
    marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.touch()
    library = Library.open(settings, create=True)
    if marker.read_text() != _FILLED:
        print("Generating tissue for the demo. This is done once.", flush=True)
        _fill(library)
        marker.write_text(_FILLED)
    return library


def _fill(library: Library) -> None:
    with staging.scratch_folder(library) as folder:
        table, rows = read_cases(contents.write_cases(folder))
        import_rows(library, table, rows, folder, batch=_BATCH, classical=False)
        staged = staging.stage(library, contents.write_array(folder))
    with library.write() as db:
        db.batch = _BATCH
        form = ArrayIn(marker="ER", name="Synthetic ER array", whole_slide=True)
        array_id = arrays.add(db, [("", intake.add(db, staged, mpp=contents.MPP))], form, by=None).array.id
    _run(library, "Analysing")
    with library.write() as db:
        db.batch = _BATCH
        array = db.find(TissueArray, array_id, what="array")
        shown = mapping.preview(db, array, read_map(contents.array_map()), Orientation())
        if shown.mismatch:
            raise AcinusError(f"The demo could not be filled: {shown.mismatch}")
        mapping.assign(db, array, shown.entries)
        training_requested.send(db, "retrieval")
    _run(library, "Training")


def _run(library: Library, description: str) -> None:
    for job in run_batch(library, _BATCH, description=description):
        if job.state is not JobState.DONE:
            raise AcinusError(
                f"The demo could not be filled: {job.message} Delete its folder, and try again."
            )

"""Stored segmentations: computed outside a transaction, recorded inside one, and in time stale."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, func, or_, select

from acinus.slides.errors import ScaleError, SlideError
from acinus.slides.field import Box, Field
from acinus.slides.survey import centred_in
from acinus.tissue import storage
from acinus.tissue.result import Nuclei, Segmentation, Stain
from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.jobs.service import tally
from app.jobs.tables import Job
from app.library import Library
from app.slides import overlays, service, signals
from app.slides.tables import Analysis, Slide, SlideState
from app.storage import files
from app.storage.tables import StoredFile

_REDOING = "stale analyses"  # the batch of their jobs


@dataclass(frozen=True)
class Computed:
    field: Field
    segmentation: Segmentation
    row: Analysis
    stored: StoredFile


def compute(
    library: Library,
    slide: Slide,
    box: Box | None = None,
    *,
    stain: Stain,
    method: str = "network",
    margin: int = 0,
    amend: Callable[[Segmentation], Segmentation] | None = None,
) -> Computed:
    """Segment a box of a slide, by default all of it, and write the result to the data folder.

    `amend` may change the result before it is written, and says so by adding "+…" to its model's name.
    """
    from acinus.tissue.segment import Method, check_size, segment  # onnxruntime stays out of the web process

    if slide.state is SlideState.NEEDS_SCALE:
        raise ScaleError(slide.problem)
    with service.open_slide(library, slide) as pixels:
        box = box or slide.box
        if not box.intersection(slide.box):
            raise SlideError("The region lies outside the image.")
        check_size(box.width, box.height, mpp=pixels.require_mpp())
        field = pixels.field(box.grown(margin))
    segmentation = segment(field, stain=stain, method=Method(method))
    return store(
        library, slide, field, amend(segmentation) if amend else segmentation, method=method, margin=margin
    )


def store(
    library: Library,
    slide: Slide,
    field: Field,
    segmentation: Segmentation,
    *,
    method: str = "network",
    margin: int = 0,
) -> Computed:
    """Write a segmentation to the data folder, ready to be recorded."""
    box = segmentation.frame.box.grown(-margin)

    def write(path: Path) -> None:
        storage.save(segmentation, path)
        overlays.add_preview(segmentation, path)

    stored = files.write(library, files.new_name("analyses", ".npz"), write)
    row = Analysis(
        slide_id=slide.id,
        **{name: int(value) for name, value in box._asdict().items()},
        margin=margin,
        file=stored.name,
        checksum=slide.checksum,
        mpp=slide.mpp,
        stain=segmentation.stain,
        method=str(method),
        model=segmentation.model,
        flags=[str(flag) for flag in segmentation.flags],
        nuclei=int(centred_in(box, segmentation.nuclei.xy).sum()),
    )
    return Computed(field, segmentation, row, stored)


def record(db: Session, computed: Computed, *, replacing: int | None = None) -> Analysis:
    """Make a computed analysis part of the library, and remove the one that it takes the place of."""
    db.add_all([computed.stored, computed.row])
    db.flush()
    if replacing is not None:
        remove(db, replacing)
    return computed.row


def remove(db: Session, analysis_id: int) -> None:
    if analysis := db.get(Analysis, analysis_id):
        files.release(db, [analysis.file])
        db.delete(analysis)
        db.flush()


def load(library: Library, analysis: Analysis) -> Segmentation:
    return storage.load(files.path(library, analysis.file))


def load_nuclei(library: Library, analysis: Analysis) -> Nuclei:
    return storage.load_nuclei(files.path(library, analysis.file))


def stain_of(db: Session, slide: Slide) -> Stain | None:
    """The stain that the slide was last analysed as."""
    return db.scalar(
        select(Analysis.stain).filter_by(slide_id=slide.id).order_by(Analysis.id.desc()).limit(1)
    )


def current_models() -> dict[str, str]:
    from acinus.tissue.segment import Method, model_version

    return {str(method): model_version(method) for method in Method}


def is_stale() -> ColumnElement[bool]:
    """True of an analysis by an earlier model, or at a scale that has since been corrected."""
    current = or_(*((Analysis.model + "+").startswith(f"{model}+") for model in current_models().values()))
    return or_(~current, Analysis.slide.has(Slide.mpp != Analysis.mpp))


def counts_by_model(db: Session) -> list[tuple[str, int, int]]:
    """Each model version, with how many analyses it made and how many of them are stale."""
    query = select(Analysis.model, func.count(), func.count().filter(is_stale())).group_by(Analysis.model)
    totals: Counter[str] = Counter()
    stale: Counter[str] = Counter()
    for name, made, outdated in db.execute(query):
        model = name.partition("+")[0]
        totals[model] += made
        stale[model] += outdated
    return [(model, totals[model], stale[model]) for model in sorted(totals)]


def being_redone(db: Session) -> int:
    return tally(db, Job.batch == _REDOING).open


def reanalyse_stale(db: Session, *, by: User | None) -> int:
    db.batch = _REDOING
    stale = list(db.scalars(select(Analysis.id).where(is_stale())))
    for start in range(0, len(stale), 1000):
        signals.reanalyse.send(db, stale[start : start + 1000])
    trail.record(db, by, "re-analysed", "analyses", f"{len(stale)} stale")
    return len(stale)

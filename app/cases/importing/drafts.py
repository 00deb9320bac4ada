"""A sheet and its images, uploaded and previewed before a person confirms them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import PurePosixPath

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.sheets import limits
from acinus.sheets.cells import quoted
from acinus.sheets.problems import Problem, SheetError
from app.accounts.tables import User
from app.cases.identifiers import is_identifier
from app.cases.importing.apply import apply
from app.cases.importing.names import pair_names
from app.cases.importing.plan import Images, Step, plan, summary
from app.cases.schemas import ImportIn
from app.cases.sheet import CaseRow, read_cases
from app.cases.tables import Case, Patient, SheetImport
from app.chunks import where_in
from app.db import Session, now
from app.errors import Conflict, NotFound
from app.jobs.local import new_batch
from app.slides import intake, uploads
from app.slides.service import remove_if_unused, unused_among
from app.slides.tables import Slide, SlideState, Upload

LIFETIME = timedelta(days=3)
PROBLEMS_SHOWN = 200
MOST_CHANGED = 10_000  # on SQLite, everybody else waits while they are saved
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
CLINICAL, LEFT_OUT = "clinical data", "left out"


@dataclass(frozen=True)
class Preview:
    problems: list[Problem]
    columns: dict[str, str] = field(default_factory=dict)  # each heading, and what it is taken for
    steps: list[Step] = field(default_factory=list)
    preparing: int = 0  # images that are still being checked

    @property
    def ready(self) -> bool:
        return not self.problems and not self.preparing

    @property
    def summary(self) -> str:
        return summary(self.steps)


def find(db: Session, draft_id: int, *, by: User) -> SheetImport:
    draft = db.find(SheetImport, draft_id, what="import", lock=db.writable)
    if draft.user_id != by.id:
        raise NotFound("There is no such import.")
    return draft


def unfinished(db: Session, user: User) -> list[SheetImport]:
    return list(
        db.scalars(select(SheetImport).filter_by(user_id=user.id, batch=None).order_by(SheetImport.id))
    )


def discard_expired(db: Session) -> None:
    old = select(SheetImport).where(SheetImport.created_at < now() - LIFETIME)
    for draft in db.scalars(old.with_for_update(skip_locked=True)).all():
        discard(db, draft)


def _is_sheet(upload: Upload) -> bool:
    return PurePosixPath(upload.name).suffix.lower() in SHEET_SUFFIXES


def begin(db: Session, form: ImportIn, *, by: User) -> SheetImport:
    if not (form.sheet or form.text):
        sheets = (
            [upload for upload in uploads.finished(db, form.uploads, by=by) if _is_sheet(upload)]
            if form.uploads
            else []
        )
        if len(sheets) != 1:
            raise AcinusError("Choose a sheet, or paste one.")
        images = [each for each in form.uploads if each != sheets[0].id]
        form = form.model_copy(update={"sheet": sheets[0].id, "uploads": images})
    draft = SheetImport(user_id=by.id, images={})
    amend(db, draft, form, by=by)
    db.add(draft)
    db.flush()
    return draft


def amend(db: Session, draft: SheetImport, form: ImportIn, *, by: User) -> None:
    """Replace the sheet, or add images."""
    _require_open(draft)
    if form.sheet:
        sent = uploads.finished(db, [form.sheet], by=by)
        draft.sheet = uploads.read(db.library, sent[0], limit_bytes=limits.MAX_BYTES)
        uploads.discard(db, sent)
    elif form.text:
        draft.sheet = form.text.encode(errors="replace")
    if form.uploads:
        sent = uploads.finished(db, form.uploads, by=by)
        # A whole folder is often dropped, sheets and all.
        uploads.discard(db, list(filter(_is_sheet, sent)))
        if others := [upload for upload in sent if not _is_sheet(upload)]:
            claimed = intake.claim_slides(db, others, by=by)
            draft.images = draft.images | {each.upload.name: each.slide.id for each in claimed}


def preview(db: Session, draft: SheetImport) -> Preview:
    _require_open(draft)
    try:
        table, rows = read_cases(draft.sheet or b"")
    except SheetError as error:
        return Preview(error.problems)
    slides = {slide.id: slide for slide in where_in(db, select(Slide), Slide.id, draft.images.values())}
    steps = plan(
        db, rows, _images(rows, {name: slides[at] for name, at in draft.images.items() if at in slides})
    )
    if (changed := sum(step.action != "unchanged" for step in steps)) > MOST_CHANGED:
        message = f"This would add or change {changed:,} cases. Import at most {MOST_CHANGED:,} at a time."
        table.problems.append(Problem(message))
    columns = {
        heading: name or (LEFT_OUT if is_identifier(heading) else CLINICAL)
        for heading, name in table.recognised.items()
    }
    preparing = sum(slide.state is SlideState.PREPARING for slide in slides.values())
    return Preview(SheetError(table.problems).problems, columns, steps, preparing)


def _images(rows: Sequence[CaseRow], uploaded: dict[str, Slide]) -> Images:
    paired = pair_names({row.image for row in rows if row.image}, uploaded)

    def image(name: str) -> Slide | str:
        if len(fitting := paired[name]) > 1:
            return f"{quoted(name)} fits several images, or another row's. Upload the folder that holds them."
        return uploaded[fitting[0]] if fitting else f"{quoted(name)} has not been uploaded."

    return {row.record.row: image(row.image) for row in rows if row.image}


def confirm(db: Session, draft: SheetImport, *, by: User) -> None:
    if draft.batch:
        return  # pressed twice
    found = preview(db, draft)
    if found.preparing:
        raise Conflict("The images are still being checked. Try again in a moment.")
    if found.problems:
        raise SheetError(found.problems)
    draft.outcome = found.summary
    db.batch = draft.batch = new_batch()
    apply(db, found.steps, by=by)
    _release(db, draft)


def discard(db: Session, draft: SheetImport) -> None:
    _release(db, draft)
    db.delete(draft)


def discard_naming(db: Session, cases: Sequence[Case], patient: Patient | None = None) -> None:
    """Discard the waiting sheets that may name a case or a patient that is being erased."""
    keys = {case.key for case in cases}
    for draft in db.scalars(select(SheetImport).filter_by(batch=None)).all():
        rows: list[CaseRow] | None = None
        with suppress(SheetError):
            _, rows = read_cases(draft.sheet or b"")
        if rows is None or any(
            row.label.casefold() in keys or (patient and (row.patient or "").casefold() == patient.key)
            for row in rows
        ):
            discard(db, draft)


def _release(db: Session, draft: SheetImport) -> None:
    """Forget the sheet and the files' names, and the images that no case took."""
    slide_ids = set(draft.images.values())
    draft.sheet, draft.images = None, {}
    for other in db.scalars(select(SheetImport).filter_by(batch=None)):
        slide_ids -= set(other.images.values())
    for slide_id in sorted(unused_among(db, slide_ids)):
        remove_if_unused(db, slide_id)


def _require_open(draft: SheetImport) -> None:
    if draft.batch:
        raise Conflict("This sheet has already been imported.")

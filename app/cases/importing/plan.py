"""What importing a sheet would do to the library. Whatever stands in the way becomes a problem of its row."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import joinedload, selectinload

from acinus.tissue.segment import COARSEST_MPP
from app.cases.forms import Clinical, Findings, findings_of
from app.cases.service import clinical_of
from app.cases.sheet import CaseRow
from app.cases.tables import Case
from app.chunks import where_in
from app.db import Session
from app.slides import service as slides
from app.slides.staging import same_image
from app.slides.tables import Slide, SlideState

SHEET_READER = "Imported sheet"
Images = Mapping[int, Slide | str]  # by row number: the slide that the row names, or why there is none


@dataclass(frozen=True)
class Step:
    row: CaseRow
    slide: Slide
    case: Case | None  # None for a new one
    clinical: Clinical | None  # None where nothing about the patient changes
    findings: Findings | None  # None where no reading is added
    signs_off: bool
    joins: bool | None  # None where it neither joins nor leaves the reference library

    @property
    def action(self) -> str:
        changes = self.clinical or self.findings or self.signs_off or self.joins is not None
        gives_scale = self.row.mpp and self.slide.mpp is None
        return "new" if self.case is None else "updated" if changes or gives_scale else "unchanged"


def plan(db: Session, rows: Sequence[CaseRow], images: Images) -> list[Step]:
    query = select(Case).options(
        selectinload(Case.readings), joinedload(Case.patient), joinedload(Case.slide)
    )
    query = query.with_for_update(of=Case) if db.writable else query
    cases = {case.key: case for case in where_in(db, query, Case.key, (row.label.casefold() for row in rows))}
    scales: dict[int, float] = {}
    steps = []
    for row in rows:
        case = cases.get(row.label.casefold())
        if case and case.deleted_at:
            row.record.complain("case", "this case is in the bin. Restore it, or use another id.")
        elif case and row.image and row.checksum and row.checksum == case.slide.checksum:
            steps.append(_step(row, case.slide, case))  # an export, whose image may be a cut-out
        elif row.label and (slide := _slide(db, row, case, images.get(row.record.row))):
            if case is None or row.mpp:
                _check_scale(db, row, slide, scales)
            steps.append(_step(row, slide, case))
    return steps


def summary(steps: Sequence[Step]) -> str:
    counts = Counter(step.action for step in steps)
    words = [
        f"Cases: {counts['new']:,} new, {counts['updated']:,} updated, {counts['unchanged']:,} unchanged."
    ]
    if replaced := sum(
        bool(step.signs_off and step.case and step.case.reference_reading_id) for step in steps
    ):
        words.append(f"New scores become the reference of {replaced:,}; their earlier readings are kept.")
    pictures = Counter((step.slide.checksum, step.row.box) for step in steps if step.case is None)
    if repeats := sum(count - 1 for count in pictures.values()):
        words.append(f"Rows that repeat another row's image: {repeats:,}. Give them the same patient.")
    return " ".join(words)


def _slide(db: Session, row: CaseRow, case: Case | None, named: Slide | str | None) -> Slide | None:
    found = named
    if not isinstance(found, Slide) and row.checksum:
        found = db.scalar(same_image(row.checksum)) or named or "the image with this checksum was not given."
    found = found or (case.slide if case else "a new case needs its image's file name, in a column “image”.")
    if isinstance(found, str):
        row.record.complain("image", found)
    elif case and (found.checksum != case.slide.checksum or row.box not in (None, case.box)):
        row.record.complain("case", "a case with this id shows another image or region. Use another id.")
    elif case:
        return case.slide
    elif found.state is SlideState.FAILED:
        row.record.complain("image", found.problem)
    elif row.box and found.is_viewable and row.box.intersection(found.box) != row.box:
        row.record.complain("region_x", f"the region is not inside the {found.width} × {found.height} image.")
    else:
        return found
    return None


def _check_scale(db: Session, row: CaseRow, slide: Slide, scales: dict[int, float]) -> None:
    mpp = row.mpp or scales.get(slide.id) or slide.mpp
    if mpp is None:
        if slide.is_viewable:
            row.record.complain("mpp", slide.problem)
    elif mpp > COARSEST_MPP:
        row.record.complain("mpp", f"{mpp:g} µm/px is too coarse to analyse. The limit is {COARSEST_MPP}.")
    elif differ(scales.setdefault(slide.id, mpp), mpp):
        row.record.complain("mpp", "an earlier row gives the same image another scale.")
    elif slide.mpp and differ(slide.mpp, mpp) and not slides.unused_among(db, [slide.id]):
        message = f"this image is in the library at {slide.mpp:.3g} µm/px. Correct that on its case's page."
        row.record.complain("mpp", message)


def differ(mpp: float, other: float) -> bool:
    return not math.isclose(mpp, other, rel_tol=0.01)


def _step(row: CaseRow, slide: Slide, case: Case | None) -> Step:
    if case is None:
        signs_off = bool(row.findings) and row.signed_off is not False
        return Step(row, slide, None, row.clinical, row.findings, signs_off, _joins(row, None, signs_off))
    findings = _new_findings(row, case)
    reference = next((each for each in case.readings if each.id == case.reference_reading_id), None)
    if reference is None:
        signs_off = row.signed_off is not False if findings else bool(row.signed_off and row.findings)
    else:  # a sheet corrects its own reader's scores, and never overrules a person
        its_own = case.signed_off_by_id is None and reference.reader == (row.reader or SHEET_READER)
        signs_off = bool(findings) and its_own and row.signed_off is not False
    return Step(row, slide, case, _new_clinical(row, case), findings, signs_off, _joins(row, case, signs_off))


def _joins(row: CaseRow, case: Case | None, signs_off: bool) -> bool | None:
    was_signed = bool(case and case.reference_reading_id)
    if not (signs_off or was_signed):
        return None
    wanted = row.in_library if was_signed else row.in_library is not False
    return None if wanted == bool(case and case.is_reference) else wanted


def _new_clinical(row: CaseRow, case: Case) -> Clinical | None:
    """An empty cell leaves what is known as it is."""
    known = clinical_of(case)
    spelling = {name.casefold(): name for name in known.other_data}
    given = {spelling.get(name.casefold(), name): text for name, text in row.clinical.other_data.items()}
    update = row.clinical.model_dump(exclude_none=True) | {"other_data": known.other_data | given}
    if row.clinical.psa is not None:
        update["psa_bound"] = row.clinical.psa_bound
    merged = known.model_copy(update=update)
    moves = row.patient is not None and row.patient.casefold() != case.patient.key
    return merged if moves or merged.model_dump() != known.model_dump() else None


def _new_findings(row: CaseRow, case: Case) -> Findings | None:
    """The row's scores over its reader's earlier ones, unless the case has them already."""
    if row.findings is None:
        return None
    given = row.findings.model_dump(exclude_none=True)
    own = [each for each in case.readings if each.reader == (row.reader or SHEET_READER)][-1:]
    shown = [
        each for each in case.readings if each.id == case.shown_reading_id and row.reader == each.reader_name
    ]
    if any(given.items() <= findings_of(reading).items() for reading in own + shown):
        return None
    return Findings.model_construct(**(findings_of(own[0]) if own else {}) | given)

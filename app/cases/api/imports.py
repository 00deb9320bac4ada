from fastapi import APIRouter

from app.cases.importing import drafts
from app.cases.schemas import ImportIn, ImportOut, ProblemOut
from app.cases.tables import SheetImport
from app.db import Session
from app.jobs.service import tally
from app.jobs.tables import Job
from app.web.dependencies import CurrentLibrary, Db, Pathologist

router = APIRouter(tags=["cases"])


def _described(db: Session, draft: SheetImport) -> ImportOut:
    if draft.batch:
        jobs = tally(db, Job.batch == draft.batch)
        return ImportOut(
            id=draft.id, state="analysing" if jobs.open else "done", summary=draft.outcome, failed=jobs.failed
        )
    found = drafts.preview(db, draft)
    return ImportOut(
        id=draft.id,
        state="checking" if found.preparing else "refused" if found.problems else "ready",
        summary=found.summary,
        columns=found.columns,
        problems=[ProblemOut.model_validate(problem) for problem in found.problems[: drafts.PROBLEMS_SHOWN]],
    )


@router.post("/cases/imports", status_code=201)
def begin_import(body: ImportIn, by: Pathologist, library: CurrentLibrary) -> ImportOut:
    """Previews a sheet. No case changes until it is confirmed."""
    with library.write() as db:
        draft = drafts.begin(db, body, by=by)
    with library.read() as db:
        return _described(db, draft)


@router.get("/cases/imports/{import_id}")
def get_import(import_id: int, by: Pathologist, db: Db) -> ImportOut:
    return _described(db, drafts.find(db, import_id, by=by))


@router.patch("/cases/imports/{import_id}", status_code=204)
def amend_import(import_id: int, body: ImportIn, by: Pathologist, db: Db) -> None:
    """Replaces the sheet, or adds images."""
    drafts.amend(db, drafts.find(db, import_id, by=by), body, by=by)


@router.post("/cases/imports/{import_id}/confirm", status_code=202)
def confirm_import(import_id: int, by: Pathologist, db: Db) -> ImportOut:
    draft = drafts.find(db, import_id, by=by)
    drafts.confirm(db, draft, by=by)
    return _described(db, draft)


@router.delete("/cases/imports/{import_id}", status_code=204)
def discard_import(import_id: int, by: Pathologist, db: Db) -> None:
    drafts.discard(db, drafts.find(db, import_id, by=by))

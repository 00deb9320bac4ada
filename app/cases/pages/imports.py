from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from acinus.sheets.write import MEDIA_TYPES, to_bytes
from app.cases.importing import drafts
from app.cases.schemas import ImportIn
from app.cases.sheet import USUAL_HEADINGS
from app.jobs.service import tally
from app.jobs.tables import Job
from app.web.dependencies import Db, Pathologist
from app.web.rendering import download, render, see_other

router = APIRouter()
ImportForm = Annotated[ImportIn, Form()]


@router.get("/cases/imports")
def show_import_form(request: Request, by: Pathologist, db: Db) -> Response:
    return render(request, "cases/import.html", unfinished=drafts.unfinished(db, by))


@router.get("/cases/empty-sheet")
def download_empty_sheet() -> Response:
    content = to_bytes(USUAL_HEADINGS, [], kind="xlsx")
    return download(content, filename="cases.xlsx", media_type=MEDIA_TYPES["xlsx"])


@router.post("/cases/imports")
def begin_import(form: ImportForm, by: Pathologist, db: Db) -> Response:
    return see_other(f"/cases/imports/{drafts.begin(db, form, by=by).id}")


@router.get("/cases/imports/{import_id}")
def show_import(request: Request, import_id: int, by: Pathologist, db: Db) -> Response:
    draft = drafts.find(db, import_id, by=by)
    if draft.batch:
        return render(request, "cases/imported.html", draft=draft, jobs=tally(db, Job.batch == draft.batch))
    preview = drafts.preview(db, draft)
    return render(request, "cases/preview.html", draft=draft, preview=preview, most=drafts.PROBLEMS_SHOWN)


@router.post("/cases/imports/{import_id}")
def amend_import(import_id: int, form: ImportForm, by: Pathologist, db: Db) -> Response:
    drafts.amend(db, drafts.find(db, import_id, by=by), form, by=by)
    return see_other(f"/cases/imports/{import_id}")


@router.post("/cases/imports/{import_id}/confirm")
def confirm_import(import_id: int, by: Pathologist, db: Db) -> Response:
    drafts.confirm(db, drafts.find(db, import_id, by=by), by=by)
    return see_other(f"/cases/imports/{import_id}")


@router.post("/cases/imports/{import_id}/discard")
def discard_import(import_id: int, by: Pathologist, db: Db) -> Response:
    drafts.discard(db, drafts.find(db, import_id, by=by))
    return see_other("/cases", notice="Nothing was imported.")

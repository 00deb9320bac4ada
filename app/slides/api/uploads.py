"""Resumable uploads by the tus protocol, version 1.0.0, with its creation and termination extensions."""

import base64
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from acinus.errors import AcinusError
from app.accounts.tables import User
from app.errors import NotFound
from app.library import Library
from app.slides import receiving, server_folders, uploads
from app.slides.receiving import BLOCK_BYTES, Receiver
from app.slides.tables import Upload
from app.web.dependencies import CurrentLibrary, Db, Pathologist
from app.web.schemas import Input, Output

router = APIRouter(tags=["uploads"])
TUS = {"Tus-Resumable": "1.0.0"}
NO_LIMIT = 2**62  # each upload has its own declared length
Bytes = Annotated[int, Header(ge=0, le=NO_LIMIT)]


class ServerPathIn(Input):
    path: str = Field(min_length=1, max_length=1000)


class UploadOut(Output):
    id: str
    size: int


@router.options("/uploads", status_code=204)
def describe_uploads(library: CurrentLibrary) -> Response:
    offer = {"Tus-Version": "1.0.0", "Tus-Extension": "creation,termination"}
    return Response(status_code=204, headers=TUS | offer | {"Tus-Max-Size": str(uploads.max_bytes(library))})


@router.post("/uploads", status_code=201, response_class=Response)
def create_upload(
    upload_length: Bytes, by: Pathologist, db: Db, upload_metadata: Annotated[str, Header()] = ""
) -> Response:
    """Begin an upload. The metadata's `filename` may have folders, as the files of a MIRAX slide do."""
    pairs = dict(pair.strip().partition(" ")[::2] for pair in upload_metadata.split(","))
    try:
        name = base64.b64decode(pairs.get("filename", ""), validate=True).decode()
    except ValueError:
        raise AcinusError("Upload-Metadata's filename is not UTF-8 in base64.") from None
    try:
        upload = uploads.begin(db, name=name or "file", size=upload_length, by=by)
    except uploads.TooLarge as error:
        raise HTTPException(413, str(error), TUS) from None
    if not upload.size:
        db.after_commit(lambda: receiving.received_bytes(db.library, upload))
    return Response(status_code=201, headers=TUS | {"Location": f"/api/v1/uploads/{upload.id}"})


@router.post("/uploads/from-server", status_code=201, response_model=list[UploadOut])
def offer_server_path(body: ServerPathIn, by: Pathologist, library: CurrentLibrary) -> list[Upload]:
    """Use a slide, or every slide in a folder, where it lies in an allowed server folder."""
    found = server_folders.find(library, body.path)
    with library.write() as db:
        return server_folders.offer(db, found, by=by)


def _sent(library: Library, upload_id: str, by: User) -> Upload:
    with library.read() as db:
        upload = uploads.find(db, upload_id, by=by)
    if upload.server_path:
        raise NotFound("This file is on the server already.")
    return upload


@router.head("/uploads/{upload_id}", response_class=Response)
def ask_offset(upload_id: str, by: Pathologist, library: CurrentLibrary) -> Response:
    upload = _sent(library, upload_id, by)
    offset = receiving.received_bytes(library, upload)
    return Response(headers=TUS | {"Upload-Offset": str(offset), "Upload-Length": str(upload.size)})


@router.patch("/uploads/{upload_id}", status_code=204, max_body_size=NO_LIMIT)
async def send_bytes(
    upload_id: str, upload_offset: Bytes, request: Request, by: Pathologist, library: CurrentLibrary
) -> Response:
    """Continue an upload. Whatever arrives before a connection drops is kept."""
    if request.headers.get("content-type") != "application/offset+octet-stream":
        raise HTTPException(415, "The Content-Type must be application/offset+octet-stream.", TUS)
    upload = await run_in_threadpool(_sent, library, upload_id, by)
    receiver = await run_in_threadpool(Receiver.resume, library, upload, upload_offset)
    try:
        block = bytearray()
        with suppress(ClientDisconnect):
            async for chunk in request.stream():
                block += chunk
                if len(block) >= BLOCK_BYTES:
                    await run_in_threadpool(receiver.write, block)
                    block = bytearray()
        await run_in_threadpool(receiver.write, block)
    finally:
        await run_in_threadpool(receiver.close)
    return Response(status_code=204, headers=TUS | {"Upload-Offset": str(receiver.offset)})


@router.delete("/uploads/{upload_id}", status_code=204)
def cancel_upload(upload_id: str, by: Pathologist, db: Db) -> Response:
    uploads.discard(db, [uploads.find(db, upload_id, by=by)])
    return Response(status_code=204, headers=TUS)

"""Turning an error into a page, a line of text for a script, or JSON for the API."""

import errno
import logging
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from sqlalchemy.exc import DataError, IntegrityError, OperationalError
from sqlalchemy.orm.exc import StaleDataError
from starlette.exceptions import HTTPException

from acinus.errors import AcinusError
from app.errors import Conflict, Forbidden, NotFound, Throttled, Unauthenticated
from app.web.rendering import is_scripted, render, see_other

EXPLAINED = (
    AcinusError,
    HTTPException,
    RequestValidationError,
    DataError,
    OverflowError,
    IntegrityError,
    StaleDataError,
    OperationalError,
    OSError,
    Exception,
)
_STATUS = {Unauthenticated: 401, Forbidden: 403, NotFound: 404, Conflict: 409, Throttled: 429}
log = logging.getLogger(__name__)


def _invalid(fault: dict[str, Any]) -> str:
    field = ".".join(map(str, fault["loc"][1:])) or "body"
    return f"{field}: {fault['msg'].removeprefix('Value error, ')}"


def _describe(error: Exception) -> tuple[int, str]:
    match error:
        case AcinusError():
            return next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 422), str(error)
        case HTTPException(status_code=404):
            return 404, "There is nothing at this address."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, "; ".join(map(_invalid, error.errors()))[:2000].encode(errors="replace").decode()
        case DataError() | OverflowError():
            return 422, "A value is too large, or holds a character that cannot be stored."
        case IntegrityError() | StaleDataError():
            return 409, "Somebody changed this at the same moment. Nothing was saved: reload and try again."
        case OperationalError():
            log.error("The database failed: %s", type(error.orig).__name__)
            return 503, "The database cannot be reached, or its disk is full. Nothing was changed."
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return 507, "The server's disk is full. Nothing was saved: tell an admin."
        case OSError():
            log.error("A file could not be read or written", exc_info=error)
    return 500, "This is a fault in Acinus, not yours. Tell an admin: the server's log has the details."


async def explain(request: Request, error: Exception) -> Response:
    status, message = _describe(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if request.url.path.startswith("/api/"):
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
        return JSONResponse({"detail": message}, status, headers)
    if is_scripted(request):
        signed_out = "You are signed out. Sign in again in another tab; what you typed here is kept."
        return PlainTextResponse(signed_out if status == 401 else message, status)
    if status == 401:
        wanted = request.url.replace(scheme="", netloc="") if request.method == "GET" else "/"
        return see_other(f"/login?next={quote(str(wanted))}")
    return render(request, "error.html", status_code=status, status=status, message=message)

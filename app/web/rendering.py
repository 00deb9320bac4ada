"""Responses for pages: templates, redirects, notices and downloads."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from app.resources import TEMPLATES

_NOTICE = "acinus_notice"


def _when(moment: datetime) -> Markup:
    """A time that the browser then shows in its own zone."""
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), f"{moment:%d %b %Y, %H:%M} UTC")


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


templates = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(when=_when, plural=plural)


def is_scripted(request: Request) -> bool:
    """Whether htmx or one of our scripts sent this, rather than the browser itself."""
    return "hx-request" in request.headers


def render(request: Request, template: str, /, *, status_code: int = 200, **context: Any) -> HTMLResponse:
    notice = "" if is_scripted(request) else unquote(request.cookies.get(_NOTICE, ""))
    shared = {
        "request": request,
        "user": getattr(request.state, "user", None),
        "settings": request.app.state.library.settings,
        "flash": notice,
    }
    response = HTMLResponse(templates.get_template(template).render(shared | context), status_code)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def see_other(path: str, *, notice: str | None = None) -> Response:
    """Go on to a page of ours, never to another site, and show `notice` there."""
    response = RedirectResponse(path if re.match(r"/(?![/\\])", path) else "/", status_code=303)
    if notice:
        response.set_cookie(_NOTICE, quote(notice[:400]), max_age=60, httponly=True)
    return response


def back(request: Request, *, notice: str | None = None) -> Response:
    """Return to the page that sent the form."""
    referrer = urlsplit(request.headers.get("referer", "/"))
    return see_other(referrer._replace(scheme="", netloc="").geturl(), notice=notice)


def refresh() -> Response:
    """Make htmx reload the whole page."""
    return Response(headers={"HX-Refresh": "true"})


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    secure = request.url.scheme == "https" or request.app.state.library.settings.base_url.startswith("https:")
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


def download(content: bytes | str, *, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(filename, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})

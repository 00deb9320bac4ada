"""What every request passes before it is routed and before its body is read."""

from fastapi import Request
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acinus.errors import AcinusError
from app.accounts import sign_in, tokens
from app.accounts.tables import Purpose
from app.errors import Forbidden
from app.library import Library
from app.web import rights
from app.web.failures import explain
from app.web.rendering import is_scripted

# The one style rule that the viewer adds to the page.
_OPENSEADRAGON_STYLE = "'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; style-src 'self' {_OPENSEADRAGON_STYLE}; img-src 'self' data: blob:; "
        "worker-src 'self' blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    """Finds the user, refuses what they may not ask for, and sets the protective headers."""

    def __init__(self, app: ASGIApp, library: Library) -> None:
        self.app = app
        self.library = library

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _complete_headers(request, message)
            await send(message)

        respond = self.app
        try:
            await self._admit(request)
        except (AcinusError, OperationalError) as error:
            respond = await explain(request, error)
        await respond(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        request.state.user = None
        scheme, _, api_token = request.headers.get("authorization", "").partition(" ")
        by_token = scheme.lower() == "bearer"
        secret = (
            api_token.strip() if by_token else request.cookies.get(sign_in.cookie_name(self.library.settings))
        )
        if role := rights.least_role(request.method, request.scope["path"]):
            if secret:
                polling = is_scripted(request) and request.method == "GET"
                purpose = Purpose.API if by_token else Purpose.SESSION
                request.state.user = await run_in_threadpool(
                    tokens.bearer, self.library, purpose, secret, active=not polling
                )
            rights.require(request.state.user, role)
        if request.method not in rights.SAFE_METHODS and not by_token:
            _refuse_forgery(request)


def _refuse_forgery(request: Request) -> None:
    """Browsers say which site a request comes from, in headers that no page can set."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    elif origin := request.headers.get("origin"):
        ours = origin.partition("://")[2] == request.headers.get("host")
    else:
        ours = request.state.user is None
    if not ours:
        raise Forbidden("This request did not come from an Acinus page. Programs must send an API token.")


def _complete_headers(request: Request, message: Message) -> None:
    headers = MutableHeaders(scope=message)
    headers.update(_HEADERS)
    headers.setdefault(
        "Cache-Control", "no-cache" if request.scope["path"].startswith("/static/") else "no-store"
    )
    # A script would follow the redirect unseen; this makes the browser itself go there.
    if message["status"] == 303 and is_scripted(request):
        message["status"] = 200
        headers["HX-Redirect"] = headers["location"]

"""The FastAPI application, gathered from each feature's `pages` and `api`."""

import secrets
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from app.features import parts
from app.library import Library
from app.resources import STATIC
from app.web import failures
from app.web.gate import Gate
from app.web.observer import Observer
from app.web.schemas import Output

MAX_BODY_BYTES = 32 * 2**20  # files go through resumable uploads, which have their own limit
MAX_FORM_FIELDS = 21_000  # a form names each of up to 20,000 uploads


class Refusal(Output):
    detail: str


def create_app(library: Library) -> FastAPI:
    app = FastAPI(
        title="Acinus",
        version=version("acinus"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # both documentation pages load scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY_BYTES,
        form_limits={"max_fields": MAX_FORM_FIELDS},
        exception_handlers=dict.fromkeys(failures.EXPLAINED, failures.explain),
    )
    app.state.library = library
    app.mount("/static", StaticFiles(directory=STATIC))
    for module in parts("pages"):
        app.include_router(module.router, include_in_schema=False)
    for module in parts("api"):
        app.include_router(
            module.router,
            prefix="/api/v1",
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the schema; the gate checks it
            responses={"4XX": {"model": Refusal}},
        )
    if library.settings.oidc_issuer:
        # It holds a sign-in's state and nonce for the minutes that the user is at the provider.
        app.add_middleware(
            SessionMiddleware,
            secret_key=secrets.token_hex(),
            session_cookie="acinus_oidc",
            path="/login/oidc",
            max_age=600,
            https_only=library.settings.base_url.startswith("https:"),
        )
    app.add_middleware(Gate, library=library)
    app.add_middleware(Observer)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=library.settings.hosts, www_redirect=False)
    return app

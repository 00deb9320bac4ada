from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from acinus.errors import AcinusError
from app.accounts import oidc, sign_in
from app.errors import NotFound
from app.settings import Settings
from app.web.dependencies import CurrentLibrary

router = APIRouter(prefix="/login/oidc")


@contextmanager
def _provider(settings: Settings) -> Iterator[Any]:
    if not (settings.oidc_issuer and settings.oidc_client_id and settings.oidc_client_secret):
        raise NotFound("Signing in through an organisation is not set up here.")
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.starlette_client import OAuth
    from httpx2 import HTTPError
    from joserfc.errors import JoseError

    try:
        yield OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256"},
        )
    except (AuthlibBaseError, JoseError) as error:
        raise AcinusError("Your organisation did not confirm the sign-in. Start again.") from error
    except HTTPError as error:
        raise AcinusError("Your organisation's sign-in service cannot be reached.") from error


@router.get("")
async def go_to_provider(
    request: Request, library: CurrentLibrary, next: str = "/", invitation: str = ""
) -> Response:
    with _provider(library.settings) as provider:
        request.session.update(next=next, invitation=invitation)
        return await provider.authorize_redirect(request, f"{library.settings.base_url}/login/oidc/callback")


async def _confirmed_claims(request: Request, library: CurrentLibrary) -> dict[str, Any]:
    with _provider(library.settings) as provider:
        return (await provider.authorize_access_token(request))["userinfo"]


@router.get("/callback")
def return_from_provider(
    request: Request, claims: Annotated[dict[str, Any], Depends(_confirmed_claims)], library: CurrentLibrary
) -> Response:
    with library.write() as db:
        user = oidc.account_for(db, claims, request.session.pop("invitation", ""))
        return sign_in.start_session(request, db, user, to=request.session.pop("next", "/"))

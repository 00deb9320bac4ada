from fastapi import APIRouter, Response

from app.web.rendering import see_other

router = APIRouter()


@router.get("/")
async def home() -> Response:
    return see_other("/cases")


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}

"""Timing and logging requests by their endpoint: an address itself may hold a secret or a search."""

import logging
import time
from types import FunctionType

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

REQUEST_SECONDS = Histogram(
    "acinus_request_seconds",
    "Time to answer a request",
    ["endpoint", "status"],
    buckets=(0.02, 0.1, 0.5, 2, 10),
)
log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, note_status)
        finally:
            if scope["type"] == "http":
                _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    function = scope.get("endpoint")
    endpoint = f"{function.__module__}.{function.__name__}" if isinstance(function, FunctionType) else "other"
    REQUEST_SECONDS.labels(endpoint, status).observe(seconds)
    user = scope.get("state", {}).get("user")
    fields = {"endpoint": endpoint, "status": status, "ms": round(1000 * seconds), "user": user and user.id}
    log.info("Request", extra={"fields": fields})

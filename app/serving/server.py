"""The web process."""

import signal
import socket
import sys

import uvicorn

from acinus.errors import AcinusError
from app.accounts import invitations
from app.library import Library
from app.logs import configure_logging
from app.serving.supervisor import supervised_workers
from app.web.application import create_app


def exit_on_sigterm() -> None:
    """Leave through `finally` blocks, so that workers hand their jobs back."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def serve(library: Library) -> None:
    """Serve pages and run workers until a signal stops both."""
    settings = library.settings
    configure_logging(settings)
    exit_on_sigterm()
    try:
        listener = socket.create_server((settings.host, settings.port), backlog=2048)
    except OSError as error:
        raise AcinusError(
            f"Cannot listen on port {settings.port} ({error.strerror}). Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings.port = listener.getsockname()[1]
    with listener, supervised_workers(library):
        config = uvicorn.Config(
            create_app(library),
            log_config=None,
            access_log=False,  # query strings hold what people searched for
            server_header=False,
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=4,
        )
        with library.write() as db:
            link = invitations.first_admin_link(db)
        print(f"Acinus is at {settings.base_url}", flush=True)
        if link:
            print(f"Create the admin account with this one-time link:\n  {link}", flush=True)
        uvicorn.Server(config).run(sockets=[listener])

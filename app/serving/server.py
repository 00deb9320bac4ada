"""The web process."""

import errno
import socket
from collections.abc import Iterator

import uvicorn

from acinus.errors import AcinusError
from app.accounts import invitations
from app.library import Library
from app.logs import configure_logging
from app.serving.supervisor import supervised_workers
from app.settings import Settings
from app.web.application import create_app


def _listen(settings: Settings) -> socket.socket:
    try:
        listener = socket.create_server((settings.host, settings.port), backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise AcinusError(
                f"Port {settings.port} is in use, perhaps by Acinus itself. Choose another with --port, "
                f'as in: make {"demo" if settings.demo else "run"} ARGS="--port {settings.port + 1}"'
            ) from None
        raise AcinusError(f"Cannot listen on ACINUS_HOST and ACINUS_PORT: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings.port = listener.getsockname()[1]
    return listener


def _greeting(library: Library) -> Iterator[str]:
    settings = library.settings
    yield f"Acinus is at {settings.base_url} (Ctrl-C stops it)."
    yield f"Its library is in {library.folder}, on {'SQLite' if library.sqlite_file else 'PostgreSQL'}."
    if settings.host not in settings.hosts and not (settings.public_url or settings.allowed_hosts):
        yield "Other computers are refused until ACINUS_PUBLIC_URL names the address that people type."
    with library.write() as db:
        link = invitations.first_admin_link(db)
    if link:
        yield f"\nCreate the admin account with this one-time link:\n  {link}"


def serve(library: Library) -> None:
    """Serve pages and run workers until a signal stops both."""
    settings = library.settings
    configure_logging(settings)
    with _listen(settings) as listener, supervised_workers(library):
        config = uvicorn.Config(
            create_app(library),
            log_config=None,
            access_log=False,  # query strings hold what people searched for
            server_header=False,
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=4,
        )
        print(*_greeting(library), sep="\n", flush=True)
        uvicorn.Server(config).run(sockets=[listener])

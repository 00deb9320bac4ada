from typing import Annotated

import typer

from app.options import DataOption, PortOption

cli = typer.Typer()

Workers = Annotated[
    int | None, typer.Option(min=0, help="Batch worker processes.", show_default="one a core")
]


@cli.command()
def serve(data: DataOption = None, port: PortOption = None, workers: Workers = None) -> None:
    """Start the web application and its workers."""
    from app.library import Library
    from app.serving import server
    from app.settings import load_settings

    server.serve(Library.open(load_settings(data=data, port=port, workers=workers), create=True))


@cli.command()
def worker(data: DataOption = None, workers: Workers = None) -> None:
    """Add workers to a library, on this or another machine."""
    import time

    from app.library import Library
    from app.logs import configure_logging
    from app.serving.server import exit_on_sigterm
    from app.serving.supervisor import supervised_workers
    from app.settings import load_settings

    configure_logging()
    exit_on_sigterm()
    with supervised_workers(Library.open(load_settings(data=data, workers=workers))):
        print("Working. Ctrl-C stops.", flush=True)
        while True:
            time.sleep(3600)

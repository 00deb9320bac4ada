from typing import Annotated

import typer

from acinus.errors import AcinusError
from app.options import DataOption, PortOption

cli = typer.Typer()

Workers = Annotated[
    int | None, typer.Option(min=0, metavar="<count>", help="Batch worker processes, by default one a core.")
]


@cli.command()
def serve(data: DataOption = None, port: PortOption = None, workers: Workers = None) -> None:
    """Start the web application and its workers."""
    from app.library import Library
    from app.serving import server
    from app.settings import load_settings

    server.serve(Library.open(load_settings(data=data, port=port, workers=workers), create=True))


@cli.command()
def worker(
    data: DataOption = None,
    workers: Workers = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that this machine's workers are alive.")
    ] = False,
) -> None:
    """Add workers to a library, on this or another machine."""
    import time

    from app.jobs import presence
    from app.library import Library
    from app.logs import configure_logging
    from app.serving.supervisor import supervised_workers
    from app.settings import load_settings

    settings = load_settings(data=data, workers=workers)
    library = Library.open(settings)
    if check:
        with library.read() as db:
            if not presence.any_on_this_machine(db):
                raise AcinusError("No worker is running on this machine.")
        print("Workers are running on this machine.")
        return
    if settings.workers == 0:
        raise AcinusError("That would start no worker. Give --workers 1 or more.")
    configure_logging(settings)
    with supervised_workers(library):
        print(f"Working for the library in {library.folder} (Ctrl-C stops it).", flush=True)
        while True:
            time.sleep(3600)


@cli.command()
def migrate(data: DataOption = None) -> None:
    """Create a library's tables or bring them up to date, as `serve` does when it starts."""
    from app.library import open_library

    with open_library(data, create=True):
        print("The library is up to date.")

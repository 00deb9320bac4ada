from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.console import progress_bar, tracked
from app.options import DataOption

if TYPE_CHECKING:
    from app.keeping.check import Finding

cli = typer.Typer()


def _conclude(findings: "list[Finding]", *, sound: str, unsound: str) -> None:
    for fault, name in findings:
        print(f"{fault}\tfiles/{name}")
    print(unsound if findings else sound)
    raise typer.Exit(1 if findings else 0)


@cli.command()
def backup(
    path: Annotated[
        Path, typer.Argument(help="A new zip file, or a folder in which to name one by the time.")
    ],
    data: DataOption = None,
) -> None:
    """Write the whole library to one file. People can go on working."""
    from app.keeping.backup import back_up
    from app.library import open_library

    if path.is_dir():
        path /= f"acinus-{datetime.now(UTC):%Y-%m-%d-%H%M%S}.zip"
    with open_library(data) as library:
        damage = back_up(library, path, track=partial(tracked, description="Backing up"))
    done = f"Backed up {path.stat().st_size / 1e6:,.1f} MB to {path}"
    _conclude(damage, sound=f"{done}.", unsound=f"{done}, but the files above were missing or damaged.")


@cli.command()
def restore(
    path: Annotated[Path, typer.Argument(help="The zip file that `acinus backup` wrote.")],
    data: DataOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the library that is there.")] = False,
) -> None:
    """Verify a backup and make a library of it, on SQLite or PostgreSQL."""
    from contextlib import closing

    from app.keeping.restore import restore
    from app.library import Library
    from app.settings import load_settings

    with closing(Library(load_settings(data=data))) as library, progress_bar() as bar:
        bar.add_task("Restoring", total=None)
        manifest = restore(library, path, replace=replace)
    print(f"Restored the library as of {manifest.made_at:%Y-%m-%d %H:%M} UTC into {library.folder}.")


@cli.command()
def check(
    data: DataOption = None,
    remove_orphans: Annotated[
        bool, typer.Option("--remove-orphans", help="Delete orphaned files that are over a day old.")
    ] = False,
) -> None:
    """List missing, altered and orphaned files, and exit with 1 if there are any."""
    from app.keeping import check
    from app.library import open_library

    with open_library(data) as library:
        if remove_orphans:
            check.remove_orphans(library)
        findings = check.check(library, track=partial(tracked, description="Checking"))
    advice = (
        "Orphans are harmless. --remove-orphans deletes those over a day old."
        if all(finding.fault is check.Fault.ORPHANED for finding in findings)
        else f"Take each missing or altered file from a backup: unzip -o BACKUP files/… -d {library.folder}"
    )
    _conclude(findings, sound="Every file is as it was stored.", unsound=advice)

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.console import progress_bar, tracked
from app.options import DataOption

if TYPE_CHECKING:
    from app.keeping.check import Finding

cli = typer.Typer()
BackupFile = Annotated[Path, typer.Argument(help="The backup, a zip file.")]


def _conclude(findings: "list[Finding]", *, sound: str, unsound: str) -> None:
    for fault, name in findings:
        print(f"{fault}\tfiles/{name}")
    print(unsound if findings else sound)
    raise typer.Exit(1 if findings else 0)


@cli.command()
def backup(path: BackupFile, data: DataOption = None) -> None:
    """Write the whole library to one file. People can go on working."""
    from app.keeping.backup import back_up
    from app.library import open_library

    with open_library(data) as library:
        damage = back_up(library, path, track=partial(tracked, description="Backing up"))
    _conclude(
        damage, sound=f"Backed up to {path}.", unsound=f"Backed up to {path}, but those files were damaged."
    )


@cli.command()
def restore(
    path: BackupFile,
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
    print(f"Restored the library as of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")


@cli.command()
def check(
    data: DataOption = None,
    remove_orphans: Annotated[
        bool, typer.Option("--remove-orphans", help="Delete those over a day old.")
    ] = False,
) -> None:
    """List missing, altered and orphaned files, and exit with 1 if there are any."""
    from app.keeping import check
    from app.library import open_library

    with open_library(data) as library:
        if remove_orphans:
            check.remove_orphans(library)
        findings = check.check(library, track=partial(tracked, description="Checking"))
    _conclude(
        findings,
        sound="Every file is as it was stored.",
        unsound="Take missing and altered files from a backup. Orphans can be removed.",
    )

"""The `acinus` command, gathered from each feature's `commands.py`."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from acinus.errors import AcinusError
from app.console import complain
from app.features import parts

_SECTIONS = {
    "Run Acinus": ("serve", "demo", "worker"),
    "Analyse images": ("match", "score", "segment", "features", "dearray"),
    "Fill a library": ("import", "export", "train"),
    "Look after a library": ("user", "backup", "restore", "check", "migrate"),
}


class _InSections(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        found: dict[str, Any] = dict(self.commands)
        self.commands = {}
        for section, names in _SECTIONS.items():
            for name in names:
                found[name].rich_help_panel = section
                self.commands[name] = found.pop(name)
        self.commands.update(found)


cli = typer.Typer(
    cls=_InSections,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for module in parts("commands"):
    cli.add_typer(module.cli)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"Acinus {version('acinus')}")
        raise typer.Exit


@cli.callback()
def _acinus(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find comparable prostate cases and score breast tissue microarrays. For research and education."""


def main() -> None:
    # Acinus gives each core an image or a job. OpenBLAS's own threads would spin, waiting for those cores,
    # and make retraining several times slower. Workers inherit this.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli()
    except AcinusError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)

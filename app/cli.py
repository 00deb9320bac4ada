"""The `acinus` command, gathered from each feature's `commands.py`."""

import sys

import typer

from acinus.errors import AcinusError
from app.console import complain
from app.features import parts

cli = typer.Typer(
    help="Find comparable prostate cases and score breast tissue microarrays. For research and education.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in parts("commands"):
    cli.add_typer(module.cli)


def main() -> None:
    try:
        cli()
    except AcinusError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)

"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

# Text, not paths: results name each image exactly as it was typed.
ImagesArgument = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Slides or plain images.")]
MppOption = Annotated[float | None, typer.Option(help="Microns per pixel, in place of what the file says.")]
DataOption = Annotated[
    Path | None, typer.Option(help="The library's folder, such as acinus-data.", file_okay=False)
]
PortOption = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="<port>", help="The port to listen on, by default 8000."),
]
OutFileOption = Annotated[Path, typer.Option(help="The CSV file to write.", dir_okay=False)]
OutFolderOption = Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)]

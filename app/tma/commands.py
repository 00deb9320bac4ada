from pathlib import Path
from typing import Annotated

import typer

from app.options import OutFileOption

cli = typer.Typer()


@cli.command()
def dearray(
    slide: Annotated[Path, typer.Argument(help="A whole array, or a picture of one.")], out: OutFileOption
) -> None:
    """Find the cores of a tissue microarray, and their rows and columns. It needs no scale."""
    from acinus.sheets.write import write_sheet
    from acinus.slides.reader import open_slide
    from acinus.tma.dearray import dearray_slide

    with open_slide(slide) as opened:
        grid = dearray_slide(opened)
    rows = [(p.row, p.column, round(p.x, 1), round(p.y, 1), round(p.radius, 1), p.missing) for p in grid]
    write_sheet(out, ["row", "column", "x", "y", "radius", "missing"], rows)
    found = sum(not position.missing for position in grid)
    print(f"Found {found} cores in {grid[-1].row} rows and {grid[-1].column} columns.")

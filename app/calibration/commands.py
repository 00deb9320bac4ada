from pathlib import Path
from typing import Annotated, Literal

import typer

from app.batch import each_image, exit_if_any_failed
from app.options import DataOption, ImagesArgument, MppOption, OutFileOption

cli = typer.Typer()


@cli.command()
def score(
    images: ImagesArgument,
    out: OutFileOption,
    mpp: MppOption = None,
    roi: Annotated[
        Path | None, typer.Option(help="GeoJSON or XML regions to score, or to leave out, in each image.")
    ] = None,
    data: DataOption = None,
    marker: Annotated[
        str | None,
        typer.Option(help="ER, PR, Ki-67 or another: whose cut-offs, and with --data whose model."),
    ] = None,
    method: Annotated[
        Literal["network", "patch", "nuclei", "both"] | None,
        typer.Option(help="The features of an untrained model.", show_default="network"),
    ] = None,
) -> None:
    """Give each spot of a nuclear DAB stain its Quickscore, and say which need review."""
    from acinus.sheets.write import write_sheet
    from app.calibration import images as spots

    scorer = spots.choose_scorer(data, marker, method)
    spots.read_regions(roi, (0, 0))  # a bad file is refused once, not for each image
    outcomes = each_image(
        images,
        lambda image: spots.score_image(image, scorer, mpp=mpp, regions=roi),
        description="Scoring",
    )
    write_sheet(out, spots.COLUMNS, [spots.row(outcome, scorer) for outcome in outcomes])
    exit_if_any_failed(outcomes)

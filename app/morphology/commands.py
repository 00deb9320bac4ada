from pathlib import Path

import typer

from app.batch import each_image, exit_if_any_failed
from app.options import ImagesArgument, MppOption, OutFileOption

cli = typer.Typer()


@cli.command()
def features(images: ImagesArgument, out: OutFileOption, mpp: MppOption = None) -> None:
    """Measure the named morphology features of prostate H&E images, a row an image.

    An image that fails keeps its row, with the features empty.
    """
    from acinus.morphology.features import FEATURE_NAMES
    from acinus.morphology.files import features_of_file
    from acinus.sheets.write import write_sheet

    def work(image: Path) -> list[float | None]:
        return [float(f"{value:.7g}") for value in features_of_file(image, mpp=mpp)]

    outcomes = each_image(images, work, description="Measuring")
    rows = [[outcome.image, *(outcome.result or [None] * len(FEATURE_NAMES))] for outcome in outcomes]
    write_sheet(out, ["image", *FEATURE_NAMES], rows)
    exit_if_any_failed(outcomes)

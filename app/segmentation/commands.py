from pathlib import Path
from typing import Annotated, Literal

import typer

from acinus.errors import AcinusError
from app.batch import each_image, exit_if_any_failed
from app.options import ImagesArgument, MppOption, OutFolderOption

cli = typer.Typer()


@cli.command()
def segment(
    images: ImagesArgument,
    stain: Annotated[
        Literal["he", "ihc"], typer.Option(help="H&E, or a DAB immunostain.", case_sensitive=False)
    ],
    out: OutFolderOption,
    mpp: MppOption = None,
    method: Annotated[
        Literal["network", "classical"], typer.Option(help="The shipped networks, or colour and shape alone.")
    ] = "network",
) -> None:
    """Outline and type the nuclei, and map epithelium, stroma and lumens.

    Writes STEM.nuclei.tif, STEM.tissue.png, STEM.nuclei.csv and STEM.geojson for each image.
    """
    from acinus.tissue.result import Stain
    from acinus.tissue.segment import Method
    from app.segmentation.files import segment_to_files

    # Some file systems ignore letter case.
    owners = {Path(image).stem.casefold(): Path(image) for image in reversed(images)}
    out.mkdir(parents=True, exist_ok=True)

    def work(image: Path) -> str:
        if (owner := owners[image.stem.casefold()]) != image:
            raise AcinusError(
                f"Its results would replace those of {owner}. Rename it, or give it another --out."
            )
        return segment_to_files(image, out, mpp=mpp, stain=Stain(stain), method=Method(method))

    outcomes = each_image(list(dict.fromkeys(images)), work, description="Segmenting")
    for outcome in outcomes:
        if outcome.result:
            typer.echo(f"{outcome.image}: {outcome.result}")
    exit_if_any_failed(outcomes)

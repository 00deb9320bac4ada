from typing import Annotated

import typer

from app.options import DataOption, ImagesArgument, MppOption, OutFileOption

cli = typer.Typer()


@cli.command()
def match(
    images: ImagesArgument,
    out: OutFileOption,
    mpp: MppOption = None,
    top: Annotated[int, typer.Option(min=1, help="Matches for each image.")] = 5,
    include_own: Annotated[
        bool, typer.Option(help="If the library holds an image, also offer it and its patient's other cases.")
    ] = False,
    data: DataOption = None,
) -> None:
    """Find the library's most similar cases for prostate H&E images. Nothing is stored."""
    from acinus.sheets.write import write_sheet
    from app.batch import each_image, exit_if_any_failed
    from app.console import complain
    from app.library import open_library
    from app.matching.files import matcher

    with open_library(data) as library:
        work = matcher(library, mpp=mpp, top=top, include_own=include_own)
        outcomes = each_image(images, work, description="Matching")
    rows: list[tuple[str, int, str, float | None]] = []
    said: dict[str, None] = {}
    for outcome in outcomes:
        if outcome.result:
            rows += [
                (outcome.image, rank, *found) for rank, found in enumerate(outcome.result.matches, start=1)
            ]
            said |= dict.fromkeys(f"{outcome.image}: {notice.text}" for notice in outcome.result.about_image)
            said |= dict.fromkeys(notice.text for notice in outcome.result.about_library)
    write_sheet(out, ["image", "rank", "case", "tms_estimate"], rows)
    for line in said:
        complain(line)
    exit_if_any_failed(outcomes)

from enum import StrEnum
from typing import Annotated

import typer

from app.options import DataOption

cli = typer.Typer()


class Kind(StrEnum):
    RETRIEVAL = "retrieval"
    QUICKSCORE = "quickscore"


@cli.command()
def train(
    kind: Annotated[Kind, typer.Argument(help="Which model to train.")], data: DataOption = None
) -> None:
    """Train, evaluate and activate a model, as the admin's Retrain button does."""
    from app.console import complain
    from app.jobs.local import new_batch, run_batch
    from app.jobs.tables import JobState
    from app.learning.requests import training_requested
    from app.library import open_library

    with open_library(data) as library:
        with library.write() as db:
            db.batch = batch = new_batch()
            training_requested.send(db, kind.value)
        jobs = run_batch(library, batch, description="Training")
    for job in jobs:
        if job.message:
            (print if job.state is JobState.DONE else complain)(job.message)
    if any(job.state is not JobState.DONE for job in jobs):
        raise typer.Exit(1)

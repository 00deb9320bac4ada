from pathlib import Path
from typing import Annotated

import typer

from app.options import DataOption

cli = typer.Typer()


@cli.command("import")
def import_sheet(
    sheet: Annotated[Path, typer.Argument(help="CSV or xlsx. Its images are found from its own folder.")],
    data: DataOption = None,
    classical: Annotated[
        bool, typer.Option("--classical", help="Segment by colour and shape, not with the network.")
    ] = False,
) -> None:
    """Add the cases of a sheet, all or none, and return once they are analysed."""
    from app.cases.analysis import ANALYSE
    from app.cases.identifiers import is_identifier
    from app.cases.importing.local import import_rows
    from app.cases.sheet import read_cases
    from app.cases.tables import Case, CaseState
    from app.console import complain
    from app.jobs.local import new_batch, run_batch
    from app.library import open_library

    table, rows = read_cases(sheet)
    table.raise_problems()
    for heading in table.headings:
        if is_identifier(heading):
            complain(f"The column “{heading}” is left out: it would identify patients to every user.")
    with open_library(data, create=True) as library:
        batch = new_batch()
        outcome = import_rows(library, table, rows, sheet.parent, batch=batch, classical=classical)
        jobs = run_batch(library, batch, description="Analysing")
        with library.read() as db:
            cases = [db.get(Case, job.arguments["case_id"]) for job in jobs if job.kind == ANALYSE]
    print(outcome)
    for case in filter(None, cases):
        if case.state is CaseState.WHOLE_SLIDE:
            complain(f"{case.label}: a whole slide is no match by itself. Choose its regions on its page.")
        elif case.failure:
            complain(f"{case.label}: {case.failure}")
    if any(case and case.failure for case in cases):
        raise typer.Exit(1)


@cli.command()
def export(
    sheet: Annotated[Path, typer.Argument(help="The CSV or xlsx file to write.", dir_okay=False)],
    data: DataOption = None,
    images: Annotated[
        bool, typer.Option("--images", help="Also write each analysed case's tissue, for another library.")
    ] = False,
) -> None:
    """Write the cases as a sheet that `acinus import` reads."""
    from acinus.sheets.write import write_sheet
    from app.cases import export
    from app.cases.listing import CaseFilter, matching
    from app.cases.tables import Case, CaseState
    from app.library import open_library

    with open_library(data) as library, library.read() as db:
        chosen, names = matching(db, CaseFilter(), user=None), None
        if images:
            chosen = chosen.where(Case.state == CaseState.ANALYSED)
            names = export.write_images(db, chosen, sheet.with_name(f"{sheet.stem}-images"))
        write_sheet(sheet, *export.sheet(db, chosen, images=names, by=None))

"""Prostate cases for tests, from generated tissue."""

import csv
import itertools

from PIL import Image

from acinus.synthetic.prostate import PATTERNS, prostate_field
from app.cases.importing.local import import_rows
from app.cases.sheet import read_cases
from app.cases.tables import Case
from app.jobs.local import new_batch


def write_image(path, *, pattern=3, seed=0, size_um=100):
    """A PNG at 0.5 µm/px that states no scale. Gives the generated sample."""
    sample = prostate_field(pattern=pattern, seed=seed, size_um=size_um)
    Image.fromarray(sample.field.rgb).save(path, compress_level=1)
    return sample


def write_library_sheet(folder, count, *, size_um=100):
    """A sheet of `count` scored cases, C0, C1, …, of each pattern in turn, with their images beside it."""
    folder.mkdir(exist_ok=True)
    rows = []
    for seed, pattern in zip(range(count), itertools.cycle(PATTERNS)):
        sample = write_image(folder / f"{seed}.png", pattern=pattern, seed=seed, size_um=size_um)
        row = {"case": f"C{seed}", "image": f"{seed}.png", "mpp": 0.5, "age": 55 + seed % 40}
        rows.append(row | sample.criteria | {"gleason": sample.gleason})
    with (folder / "cases.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder / "cases.csv"


def import_sheet(library, source, folder=None):
    """Import a file, or text whose images are in `folder`. Its analyses are queued. Gives the summary."""
    table, rows = read_cases(source)
    return import_rows(library, table, rows, folder or source.parent, batch=new_batch(), classical=False)


def add_case(library, folder, label="A", *, seed=0, size_um=100, **cells):
    """Add one case from a sheet's cells, such as `gleason="3+4"` or `patient="P1"`. Gives its id."""
    write_image(folder / f"case-{seed}.png", seed=seed, size_um=size_um)
    row = {"case": label, "image": f"case-{seed}.png", "mpp": 0.5} | cells
    import_sheet(library, "\t".join(row) + "\n" + "\t".join(map(str, row.values())), folder)
    with library.read() as db:
        return db.query(Case).filter_by(label=label).one().id

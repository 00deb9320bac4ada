"""An array of generated spots, and a reader who scores them lower than the scale does."""

from PIL import Image

from acinus.synthetic.spots import ihc_spot
from app.slides import intake, staging
from app.tma import arrays
from app.tma.access import cores_where
from app.tma.forms import ArrayIn

PERCENTS = {"A-1": 0, "A-2": 30, "A-3": 50, "B-1": 70, "B-2": 92, "B-3": 48}
PAST_SCORES = "position,QSP,QSS\nA-1,0,0\nA-2,2,1\nA-3,3,1\nB-1,4,1\nB-2,5,1\n"


def write_spots(folder):
    for seed, (name, percent) in enumerate(PERCENTS.items()):
        sample = ihc_spot(percent_positive=percent, strength=2, seed=seed, diameter_um=150)
        Image.fromarray(sample.field.rgb).save(folder / f"{name}.png", compress_level=1)
    return sorted(folder.iterdir())


def add_array(library, files, *, marker="ER", name="Trial"):
    staged = [staging.stage(library, file) for file in files]
    with library.write() as db:
        named = [(file.name, intake.add(db, each, mpp=0.5)) for file, each in zip(files, staged, strict=True)]
        return arrays.add(db, named, ArrayIn(marker=marker, name=name), by=None).array


def cores(library):
    with library.read() as db:
        return {core.name: core for core in cores_where(db)}

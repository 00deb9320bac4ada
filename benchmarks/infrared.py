"""FT-IR.

We have no tissue cube with its H&E, so **registration is tested on simulated pairs only**. Each of the 14
real prostate cores is segmented, and its tissue map becomes a cell-type map with 6.25 µm pixels: at any
angle, mirrored half the time, off centre, with a tenth of the tissue torn from an edge and one pixel in 20
given a random type. That map is registered to the H&E's pixels. A trial is right within 2°, and within 12 µm
as the mean error over the tissue. Real neighbouring sections differ more than these do: the second row adds a
smooth distortion, and the third offers the map of another core, which should be called poor. The last two
offer only a small field of the H&E, which may show too little to place. The thresholds of a good fit were set
on other trials of these same cores.

The classifier is measured on `collagen.csv` from Orange Spectroscopy: 731 real spectra of four classes, which
are not prostate cell types. It has no sample ids, so folds are also cut as runs of neighbouring rows. The
files are those of the agilent-format and Orange Spectroscopy projects' tests.
"""

import csv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acinus.errors import AcinusError
from acinus.infrared.classifier import held_out_predictions
from acinus.infrared.readers import read_cube
from acinus.infrared.registration import HE_MPP, Registration, register
from acinus.infrared.spectra import spectral_metrics, tissue_metrics
from acinus.slides.field import Box
from acinus.slides.reader import open_slide
from acinus.synthetic.infrared import SimulatedMap, next_section
from acinus.tissue.result import Stain
from acinus.tissue.segment import segment
from benchmarks.prostate_sets import sheet
from benchmarks.report import Table


class Trials(NamedTuple):
    name: str
    each: int  # for each core
    distortion_um: float = 0
    small_field: bool = False
    other_core: bool = False


TRIALS = (
    Trials("As above", 8),
    Trials("Distorted by 5 µm", 3, distortion_um=5),
    Trials("Another core's map", 3, other_core=True),
    Trials("H&E of 200 µm", 2, small_field=True),
    Trials("H&E of 200 µm, another core's map", 2, small_field=True, other_core=True),
)


def errors(found: Registration, section: SimulatedMap, *, slide_mpp: float) -> tuple[float, float]:
    """In degrees and in microns."""
    truth = replace(found, matrix=section.matrix)
    degrees = (
        abs((found.degrees - truth.degrees + 180) % 360 - 180) if found.mirrored == truth.mirrored else 180
    )
    y, x = np.nonzero(section.types)
    apart = (found.matrix - section.matrix) @ np.array([x + 0.5, y + 0.5, np.ones(len(x))])
    return degrees, float(np.hypot(*apart).mean() * slide_mpp)


def registration(folder: Path) -> Table:
    cores, truths = [], []
    for row in sheet(folder / "index.csv"):
        if row["image"].endswith(".jpg"):
            mpp = float(row["mpp"])
            with open_slide(folder / row["image"], mpp=mpp) as slide:
                small = Box(slide.width // 3, slide.height // 3, round(200 / mpp), round(200 / mpp))
                cores.append((slide.field(mpp=HE_MPP), slide.field(small, mpp=HE_MPP), mpp))
                truths.append(segment(slide.field(), stain=Stain.HE))
    rows = []
    for kind, trials in enumerate(TRIALS):
        results = []
        for number, trial in np.ndindex(len(cores), trials.each):
            whole, small_field, mpp = cores[number]
            truth = truths[(number + (1 + trial) * trials.other_core) % len(cores)]
            section = next_section(
                truth, seed=1000 * kind + 10 * number + trial, distortion_um=trials.distortion_um
            )
            found = register(
                section.types, small_field if trials.small_field else whole, pixel_um=section.pixel_um
            )
            results.append((*errors(found, section, slide_mpp=mpp), found.good))
        degrees, microns, good = np.array(results).T
        right = (degrees <= 2) & (microns <= 12) & (not trials.other_core)
        medians = ["", ""] if trials.other_core else [np.median(degrees), np.median(microns)]
        miscalled = [(right & (good == 0)).sum(), (~right & (good == 1)).sum()]
        rows.append([trials.name, len(right), right.sum(), *medians, *miscalled])
    columns = ["Trials", "Number", "Right", "Median error, °", "Median error, µm"]
    return Table("Registration", [*columns, "Right but called poor", "Wrong but called good"], rows)


def classification(path: Path) -> Table:
    heading, _, _, *records = csv.reader(path.read_text().splitlines())
    wavenumbers = np.array(heading[1:], float)[::-1]
    metrics = spectral_metrics(np.array([record[1:] for record in records], float)[:, ::-1], wavenumbers)
    _, labels = np.unique([record[0] for record in records], return_inverse=True)
    runs = np.zeros_like(labels)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        runs[members] = 10 * label + 10 * np.arange(len(members)) // len(members)
    folds = {"Shuffled": np.random.default_rng(0).permutation(len(labels)), "Runs of rows": runs}
    rows = [
        [name, len(metrics.names), np.mean(held_out_predictions(metrics.values, labels, groups) == labels)]
        for name, groups in folds.items()
    ]
    return Table("Classification of collagen.csv", ["Ten folds", "Metrics", "Accuracy"], rows)


def files(folder: Path) -> Table:
    rows = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        opened = ""
        try:
            cube = read_cube(path)
            height, width, bands = cube.absorbance.shape
            scale = f"{cube.pixel_um:.3g} µm" if cube.pixel_um else "no stated size"
            opened = f"{width} × {height} pixels of {scale}, {bands} bands"
            outcome = f"{tissue_metrics(cube).tissue.sum()} pixels absorb at amide I."
        except AcinusError as error:
            outcome = str(error)
        rows.append([f"`{path.name}`", opened or "refused", outcome])
    return Table("Files", ["File", "Opens as", "As tissue, or why refused"], rows)


def measure(data: Path) -> list[Table]:
    formats = data / "formats" / "infrared"
    return [
        registration(data / "prostate" / "cores"),
        classification(formats / "orange-spectroscopy" / "collagen.csv"),
        files(formats),
    ]

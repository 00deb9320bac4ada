"""Morphology features.

Benign or cancer: the 200 fields of the Sejong University course's prostate set, which no network here was
trained on. The model is logistic regression on standardised features, with its strength of regularisation
fixed beforehand (C = 0.1), in ten stratified folds. The set has no patient ids, so fields of one patient may
lie on both sides of a fold, and the figures are optimistic. Atypia has nothing fitted.

Speed: `acinus features` as a whole process on one core's file, start-up included, and then on all of them at
once. Kwak et al. report about eight minutes a core, on the hardware of their day.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from acinus.arrays import FloatArray, Mask
from acinus.cores import usable_cores
from acinus.morphology.atypia import atypia
from acinus.morphology.features import FEATURE_NAMES, SIZE_FREE, extract
from acinus.slides.reader import open_slide
from acinus.tissue.result import Stain
from acinus.tissue.segment import Method, segment
from benchmarks.prostate_sets import sheet
from benchmarks.report import Table


def cross_validated_auc(features: FloatArray, cancer: Mask) -> float:
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return roc_auc_score(
        cancer, cross_val_predict(model, features, cancer, cv=folds, method="decision_function")
    )


def separation(folder: Path, method: Method) -> list[object]:
    def measured(row: dict[str, str]) -> FloatArray:
        with open_slide(folder / row["image"], mpp=float(row["mpp"])) as slide:
            field = slide.field()
        found = segment(field, stain=Stain.HE, method=method)
        return np.append(extract(field, found), atypia(found))

    rows = sheet(folder / "index.csv")
    with ThreadPoolExecutor(usable_cores()) as pool:
        table = np.array(list(pool.map(measured, rows)))
    features, cancer = table[:, :-1], np.array([row["diagnosis"] == "cancer" for row in rows])
    return [
        method.value,
        cross_validated_auc(features, cancer),
        cross_validated_auc(features[:, SIZE_FREE], cancer),
        roc_auc_score(cancer, table[:, -1]),
        len(FEATURE_NAMES) - np.unique(features.round(6), axis=1).shape[1],
    ]


def seconds(images: list[Path], mpp: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("acinus"), "features", *images, "--mpp", mpp]
        start = time.perf_counter()
        subprocess.run([*command, "--out", Path(folder) / "features.csv"], check=True, capture_output=True)
        return time.perf_counter() - start


def speed(folder: Path) -> Table:
    rows = []
    for name, mpp in (("Illinois, about 1 mm", "1.0"), ("Arvaniti et al., 0.7 mm", "0.23")):
        images = [folder / row["image"] for row in sheet(folder / "index.csv") if row["mpp"] == mpp]
        alone = np.median([seconds([image], mpp) for image in images[:3]])
        rows.append([name, mpp, len(images), alone, seconds(images, mpp) / len(images)])
    return Table(
        "From file to features",
        ["Cores", "µm/px", "Number", "Seconds, one alone", "Seconds each, together"],
        rows,
    )


def measure(data: Path) -> list[Table]:
    columns = [
        "Segmentation",
        f"AUC, all {len(FEATURE_NAMES)} features",
        f"AUC, the {SIZE_FREE.sum()} size-free ones",
        "AUC, atypia",
        "Features that equal another in every field",
    ]
    rows = [separation(data / "prostate" / "benign-cancer", method) for method in Method]
    return [Table("Benign or cancer", columns, rows), speed(data / "prostate" / "cores")]

"""Retrieval.

The 114 cancer fields of Arvaniti et al. 2018 (172 µm each), stain-shuffled: each image's red, green and blue
are raised to their own powers from 0.7 to 1.4, so that colour cannot give away which fields share a core.
Ten folds; scaling, TMS counts, selection, training and calibration are all fitted inside each. NDCG has the
gain 2^TMS − 1.

Read these figures as a comparison of methods, and no more:

- The pattern is that study's pathologists'. **The other eight criteria are model-labelled.**
- There are no patient ids, and some fields probably share a core.
- The network that finds epithelium learnt from these images, though not from their scores.
- The encoder's recipe (blocks, scale, stain normalisation, two views) and the predictor's constants were
  chosen by trying about a hundred settings on these same 114 fields, with other splits into folds.
- The encoder's stain normalisation scales each colour's optical density, which all but undoes this shuffle.

All of that makes them optimistic. The other laboratory's fields (a Sejong University course) were never
learnt from, though the thresholds of the two warnings were set with them in view. Kwak et al. report NDCG@5
0.35 (nearest neighbours 0.29), and 80% and 58% for the last two columns, on data that are not public.
ResNet-50 needs `TORCH_PYTHON`, a Python with training/requirements.txt.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from acinus.arrays import FloatArray
from acinus.retrieval import metrics
from acinus.retrieval.cases import Cases, patient_folds
from acinus.retrieval.criteria import BENIGN
from acinus.retrieval.description import stack
from acinus.retrieval.evaluation import FOLDS, Trial
from acinus.retrieval.model import Method, Model
from acinus.retrieval.space import FAR, FOREIGN, squared_distances
from acinus.retrieval.training import train, untrained
from benchmarks import prostate_sets as sets
from benchmarks.report import Table
from training.sets import items

SHUFFLES = 5
FOREIGN_IMAGES = 8  # of each set


def validated(cases: Cases, fit: Callable[[Cases], Model], *, seed: int = 0) -> Trial:
    return Trial.run(cases, patient_folds(cases.patients, FOLDS, seed=seed), lambda library, _: fit(library))


def ranked_by(cases: Cases, score: Callable[[np.ndarray, np.ndarray], FloatArray]) -> Trial:
    """`score(queries, library)` takes two masks, and scores every pair."""
    trial = Trial()
    for held_out in patient_folds(cases.patients, FOLDS):
        truth = cases[~held_out].tms.matrix(cases.scores[held_out], cases.scores[~held_out])
        order = np.argsort(-np.broadcast_to(score(held_out, ~held_out), truth.shape), axis=1, kind="stable")
        trial.ranked += list(np.take_along_axis(truth, order, axis=1))
    return trial


def ignoring_the_query(cases: Cases) -> Trial:
    """Always the references that are most like the rest of the library."""
    return ranked_by(
        cases, lambda _, own: cases[own].tms.matrix(cases.scores[own], cases.scores[own]).mean(0)
    )


def resnet_features(files: list[Path]) -> FloatArray:
    def compute() -> dict[str, FloatArray]:
        if "TORCH_PYTHON" not in os.environ:
            raise SystemExit("Set TORCH_PYTHON to a Python that has training/requirements.txt.")
        with tempfile.TemporaryDirectory() as folder:
            out, script = Path(folder, "out.npy"), Path(__file__).parent / "peers" / "resnet.py"
            subprocess.run([os.environ["TORCH_PYTHON"], "-P", script, out, *files], check=True)
            return {"features": np.load(out)}

    return sets.cached(compute, "resnet-50", *(file.read_bytes() for file in files))["features"]


def row(name: str, trial: Trial) -> list[object]:
    shares = [f"{trial.with_good_matches(*good) / len(trial.ranked):.0%}" for good in ((4, 5), (3, 6))]
    return [name, float(trial.ndcg().mean()), float(trial.ndcg(None).mean()), *shares]


def ranking(data: Path, cases: Cases, default: Trial) -> Table:
    plain = replace(cases, features=cases.features.without_embedding())
    resnet = resnet_features([file for file, _ in sets.stain_shuffled(data)[0][: len(cases)]])
    second = {r["case"]: r for r in sets.sheet(data / "prostate/graded/second-reading.csv")}
    reread = sets.scores_of([second[r["case"]] for r in sets.sheet(data / "prostate/graded/cases.csv")])
    trials = {
        "Ignoring the query": ignoring_the_query(cases),
        "ResNet-50, L2": ranked_by(cases, lambda a, b: -squared_distances(resnet[a], resnet[b])),
        "Nearest neighbours, morphology": validated(plain, untrained),
        "Nearest neighbours, with the encoder": validated(cases, untrained),
        "The paper's method": validated(plain, lambda library: train(library, method=Method.PAPER)),
        "Expected similarity, morphology": validated(plain, train),
        "**Expected similarity, with the encoder (default)**": default,
        "A second model-labelled reading, in place of the image": ranked_by(
            cases, lambda a, b: cases[b].tms.matrix(reread[a], cases.scores[b])
        ),
    }
    chance = [float(default.chance_ndcg(count).mean()) for count in (metrics.TOP, None)]
    chance_shares = [f"{default.chance_of_good_matches(*good):.0%}" for good in ((4, 5), (3, 6))]
    columns = ["Ranking", "NDCG@5", "NDCG, whole list", "Four at TMS ≥ 5", "Three at TMS ≥ 6"]
    return Table(
        "Ranking", columns, [["Chance", *chance, *chance_shares], *(row(*t) for t in trials.items())]
    )


def checks(cases: Cases, default: Trial) -> Table:
    resplit = [validated(cases, train, seed=seed).ndcg().mean() for seed in range(10, 10 + SHUFFLES)]
    shuffled = [
        replace(cases, scores=np.random.default_rng(seed).permutation(cases.scores))
        for seed in range(SHUFFLES)
    ]
    error, coverage = default.estimate_error()
    p = metrics.binomial_p(default.with_good_matches(3, 6), len(cases), default.chance_of_good_matches(3, 6))

    def spread(values: list[float]) -> str:
        return f"{np.mean(values):.3f} ({min(values):.3f}–{max(values):.3f})"

    rows = [
        ["Standard error of NDCG@5 over the queries", float(default.ndcg().std() / len(cases) ** 0.5)],
        [f"NDCG@5 with {SHUFFLES} other splits into folds", spread(resplit)],
        [
            f"NDCG@5 with {SHUFFLES} shuffles of the labels",
            spread([validated(c, train).ndcg().mean() for c in shuffled]),
        ],
        [
            "The same shuffles, ignoring the query",
            spread([ignoring_the_query(c).ndcg().mean() for c in shuffled]),
        ],
        ["Binomial p of three matches at TMS ≥ 6, against chance", f"{p:.0e}"],
        ["Mean absolute error of the TMS estimate, top five", error],
        ["Truth within its 80% interval", f"{coverage:.0%}"],
    ]
    return Table("The default method, checked", ["Measure", "Value"], rows)


def with_benign(data: Path, cases: Cases) -> list[Table]:
    model, trial = train(cases), validated(cases, train)
    folder = data / "prostate" / "benign-cancer"
    index = sets.sheet(folder / "index.csv")
    cores = sets.whole_cores(data)
    queries = {
        "Prostate H&E, another laboratory": [(folder / r["image"], float(r["mpp"])) for r in index],
        "Whole cores, a third laboratory, 1 µm/px": [core for core in cores if core[1] == 1],
        "Whole cores, the library's laboratory": [core for core in cores if core[1] != 1],
    }
    for name, folder_name in [
        ("Colon H&E", "glands/glas"),
        ("Breast H&E", "nuclei/tnbc"),
        ("Ki-67", "ihc/bcdata"),
    ]:
        found = items(data, folder_name, "train")
        queries[name] = [(item.paths[0], item.mpp) for item in found[:: len(found) // FOREIGN_IMAGES]][
            :FOREIGN_IMAGES
        ]
    warned, posteriors = [], []
    for name, images in queries.items():
        descriptions = sets.described(images)
        features = stack(descriptions, descriptions[0].encoder)
        strangeness = model.space.strangeness(features)
        foreign = (strangeness > FOREIGN) | [bool(description.doubts) for description in descriptions]
        warned.append([name, len(images), int(foreign.sum()), int((~foreign & (strangeness > FAR)).sum())])
        posteriors.append(
            np.array([1 - q.expectation.posterior[-1, BENIGN] for q in model.queries(features)])
        )

    cancer = np.array([r["diagnosis"] == "cancer" for r in index])
    own_cancer, own_posterior = np.array(trial.cancer).T
    rows = [
        [
            name,
            len(p),
            metrics.auc(p[truth], p[~truth]),
            f"{(p[truth] > 0.5).mean():.0%}",
            f"{(p[~truth] <= 0.5).mean():.0%}",
        ]
        for name, truth, p in [
            ("The same fields and 50 benign ones, ten folds", own_cancer == 1, own_posterior),
            ("Another laboratory's fields, as queries", cancer, posteriors[0]),
        ]
    ]
    return [
        Table(
            "Benign or cancer", ["Queries", "Count", "AUC", "Sensitivity at 0.5", "Specificity at 0.5"], rows
        ),
        Table("Warnings", ["Queries", "Count", "Not like prostate H&E", "Nothing close"], warned),
    ]


def measure(data: Path) -> list[Table]:
    everything = sets.graded_cases(data)
    cancers = everything[everything.scores[:, -1] != BENIGN]
    default = validated(cancers, train)
    return [ranking(data, cancers, default), checks(cancers, default), *with_benign(data, everything)]

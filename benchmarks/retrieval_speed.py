"""Speed of retrieval.

**Selection.** The paper's method, selection and training, on the 114 graded fields. The peer refits
scikit-learn's LinearSVC for each candidate set of features in each of the five inner folds, on the same
preferences. Its time is that of a random sample of the very candidates that Acinus tried, scaled to their
number; it leaves out scoring them. Kwak et al. report 90 minutes, on the hardware of their day.

**A whole core**, from its file to its morphology and encoder features, with the models loaded: the median of
a few public cores.

**Scale.** Generated references in SQLite, with as many features as real ones (313 of morphology and 2,304 of
the encoder). They say nothing of accuracy. A query is `GET /api/v1/cases/ID/matches` over HTTP to
`acinus serve`, with its sign-in, explanations and audit record. The scan is the quickest that NumPy offers:
one float32 matrix-vector product with stored norms, and a partial sort. Times are medians. The first query
after a start, or after a change of version, also reads the library into memory.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np
import psutil
from sklearn.svm import LinearSVC

from acinus.retrieval import dinov2
from acinus.retrieval.criteria import BENIGN
from acinus.retrieval.encoder import open_encoder
from acinus.retrieval.model import Method
from acinus.retrieval.regions import describe_file
from acinus.retrieval.selection import inner_folds, select_features
from acinus.retrieval.space import Scaler
from acinus.retrieval.training import tms_between_patients, train
from acinus.synthetic.references import reference_cases
from app.library import Library
from app.settings import Settings
from benchmarks import prostate_sets as sets
from benchmarks.report import Table
from tests.support.browser import session_cookie
from tests.support.matching import add_queries, add_references
from tests.support.server import ACINUS, Server

SIZES = (10_000, 100_000)
BATCH, QUERIES, SAMPLED_CANDIDATES = 5000, 30, 40
GENERATED = {"encoder": "generated", "embedding_width": 2 * len(dinov2.BLOCKS) * dinov2.WIDTH}


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def selection(data: Path) -> Table:
    cases = sets.graded_cases(data)
    cases = cases[cases.scores[:, -1] != BENIGN]
    points = Scaler.fit(cases.features.morphology)(cases.features.morphology)
    truth = tms_between_patients(cases.tms, cases)
    tried = select_features(points, truth, cases.patients).tried
    ours = seconds(train, cases, method=Method.PAPER)

    refits = 0.0
    for fold in inner_folds(points, truth, cases.patients):
        signs = np.resize([1, -1], len(fold.rows))
        peer = LinearSVC(C=1 / (2 * fold.ridge), fit_intercept=False)
        for index in np.random.default_rng(0).choice(len(tried), SAMPLED_CANDIDATES, replace=False):
            refits += seconds(peer.fit, fold.rows[:, tried[index]] * signs[:, None], signs)
    theirs = refits * len(tried) / SAMPLED_CANDIDATES
    columns = ["Candidates", "Acinus, s", "LinearSVC, s", "Times as fast", "The default method's training, s"]
    return Table("Selection", columns, [[len(tried), ours, theirs, theirs / ours, seconds(train, cases)]])


def whole_core(data: Path) -> Table:
    cores, encoder = sets.whole_cores(data), open_encoder(dinov2.REPOSITORY)
    describe_file(cores[0][0], mpp=cores[0][1], encoder=encoder)
    rows = []
    for name, chosen in [
        ("University of Illinois, 1 µm/px", cores[:3]),
        ("Arvaniti et al., 0.23 µm/px", cores[-2:]),
    ]:
        times = [
            [seconds(describe_file, file, mpp=mpp, encoder=e) for e in (None, encoder)]
            for file, mpp in chosen
        ]
        rows.append([name, len(chosen), *np.median(times, axis=0).tolist()])
    return Table("A whole core", ["Cores", "Count", "Morphology, s", "With the encoder, s"], rows)


def scan_seconds(features: np.ndarray) -> float:
    norms = np.einsum("ij,ij->i", features, features)
    return float(
        np.median(
            [seconds(lambda q: np.argpartition(norms - 2 * (features @ q), 5), q) for q in features[:9]]
        )
    )


def served(library: Library, queries: list[int]) -> tuple[float, float, float]:
    """Seconds of the first query and of a later one, and the megabytes that the web process then holds."""
    cookie = dict([session_cookie(library, "pathologist")])
    with (
        Server(library.settings) as server,
        httpx2.Client(base_url=server.url, cookies=cookie, timeout=300) as client,
    ):
        times = [
            seconds(lambda q: client.get(f"/api/v1/cases/{q}/matches").raise_for_status(), q) for q in queries
        ]
        return (
            times[0],
            float(np.median(times[1:])),
            psutil.Process(server.process.pid).memory_info().rss / 2**20,
        )


def trained(settings: Settings) -> tuple[float, float]:
    """Seconds, and peak megabytes, of the whole command."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([ACINUS, "train", "retrieval"], env=settings.environment()) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit("Training failed.")
    return time.perf_counter() - start, peak / 2**20


def scale() -> Table:
    rows, blocks = [], []
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=Path(folder, "library"), encoder="none", workers=0)
        with closing(Library.open(settings, create=True)) as library:
            queries = add_queries(library, QUERIES, seed=999, **GENERATED)
            for size in SIZES:
                while BATCH * len(blocks) < size:
                    cases = reference_cases(
                        BATCH, seed=len(blocks), embedding_width=GENERATED["embedding_width"]
                    )
                    add_references(library, BATCH, cases=cases, encoder=GENERATED["encoder"])
                    blocks.append(np.hstack([cases.features.morphology, cases.features.embedding]))
                training, peak = trained(settings)
                first, query, memory = served(library, queries)
                scan = scan_seconds(np.vstack(blocks))
                rows.append([f"{size:,}", query, scan, query / scan, first, memory, training, peak])
    columns = ["References", "Query, s", "Scan, s", "Query / scan", "First query, s", "Web process, MB"]
    return Table("Scale", [*columns, "`acinus train`, s", "Its peak, MB"], rows)


def measure(data: Path) -> list[Table]:
    return [selection(data), whole_core(data), scale()]

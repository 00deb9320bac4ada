"""Reference cases with no images: scores drawn at random, and features that follow from them."""

import numpy as np

from acinus.morphology.features import FEATURE_NAMES
from acinus.retrieval.cases import Cases, Features
from acinus.retrieval.criteria import BENIGN, CRITERIA, MORPHOLOGIC, NOT_SCORED


def reference_cases(
    count: int, *, seed: int = 0, embedding_width: int = 0, noise: float = 1.0, benign_share: float = 0.0
) -> Cases:
    """Each is its own patient. All seeds draw from one population. Benign cases have no other score."""
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=(count, 1))
    latent = 0.7 * severity + 0.7 * rng.normal(size=(count, len(CRITERIA)))
    steps = [np.linspace(-1, 1, len(criterion.words) + 1)[1:-1] * 1.6 for criterion in MORPHOLOGIC]
    scores = np.column_stack(
        [
            *(np.digitize(values, edges) for values, edges in zip(latent.T, steps, strict=False)),
            6 + np.digitize(latent[:, -1], [-0.8, -0.2, 0.3, 0.8]),
        ]
    ).astype(np.int8)
    benign = rng.random(count) < benign_share
    scores[benign], latent[benign] = [*[NOT_SCORED] * len(MORPHOLOGIC), BENIGN], -2.5

    width = len(FEATURE_NAMES) + embedding_width
    mixing = np.random.default_rng(1).normal(size=(width, len(CRITERIA))).T / 3
    features = (latent @ mixing).astype(np.float32) + noise * rng.standard_normal((count, width), np.float32)
    return Cases(Features(*np.split(features, [len(FEATURE_NAMES)], axis=1)), scores, np.arange(count))

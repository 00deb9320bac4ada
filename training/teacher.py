"""The teacher: a linear probe on DINOv2's tokens, which maps glands where nobody drew them."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from transformers import Dinov2Model

from acinus.arrays import FloatArray, Rgb
from acinus.tissue.result import Tissue
from training.augment import density
from training.fit import DEVICE
from training.gland_labels import known_tissue
from training.sets import Item, items

MPP = 0.7
PATCH = 14
WINDOW = 26  # tokens a side
BLOCKS = (6, 9, 12)
# For each set that teaches the probe: its weight, and the step at which its images are taken.
LESSONS = {
    "prostate/graded": (3.0, 1),
    "nuclei/monuseg": (2.0, 1),
    "glands/rings": (1.0, 1),
    "glands/bcss": (0.7, 1),
    "glands/glas": (0.4, 5),
    "nuclei/consep": (0.6, 1),
    "nuclei/monusac": (0.6, 1),
    "ihc/tmarker-fields": (0.4, 1),
}
PUPILS = ("prostate/graded", "nuclei/monuseg", "nuclei/tnbc", "nuclei/consep", "ihc/tmarker-fields")
CLASSES = (Tissue.STROMA, Tissue.EPITHELIUM, Tissue.LUMEN)


@cache
def _dinov2() -> Dinov2Model:
    return Dinov2Model.from_pretrained("facebook/dinov2-small").to(DEVICE).eval()


@torch.no_grad()
def tokens(item: Item, work: Path) -> FloatArray:
    """Features (rows, columns, 1152) on a grid of about 10 µm that spans the image."""
    stored = item.kept(work / "tokens", ".npy")
    if not stored.exists():
        rgb = item.balanced(MPP)
        rows, columns = (max(2, round(side / PATCH)) for side in rgb.shape[:2])
        rgb = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_CUBIC)
        pixels = torch.from_numpy((rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
        grid = np.zeros((rows, columns, 384 * len(BLOCKS)), np.float16)
        for ys in np.array_split(np.arange(rows), -(-rows // WINDOW)):
            for xs in np.array_split(np.arange(columns), -(-columns // WINDOW)):
                window = pixels[ys[0] * PATCH : (ys[-1] + 1) * PATCH, xs[0] * PATCH : (xs[-1] + 1) * PATCH]
                states = _dinov2()(window.permute(2, 0, 1)[None].to(DEVICE), output_hidden_states=True)
                found = torch.cat([_dinov2().layernorm(states.hidden_states[b])[0, 1:] for b in BLOCKS], 1)
                grid[np.ix_(ys, xs)] = found.reshape(len(ys), len(xs), -1).cpu().numpy()
        np.save(stored, grid)
    return np.load(stored).astype(np.float32)


def teach(data: Path, names: list[str], work: Path) -> None:
    """Write the probabilities of CLASSES, as images at 1 µm/px, for the sets that have no gland masks."""
    probe = fit_probe(data, names, work)
    for name in (name for name in PUPILS if name in names):
        # The probe has had no lesson on kidney.
        for item in (item for item in items(data, name) if item.row.get("group") != "kidney"):
            chances = taught(probe, item, item.balanced(1), work)
            cv2.imwrite(str(item.kept(work / "taught", ".png")), (255 * chances).astype(np.uint8))


def fit_probe(data: Path, names: list[str], work: Path) -> LogisticRegression:
    features, classes, weights = [], [], []
    for name in (name for name in LESSONS if name in names):
        weight, step = LESSONS[name]
        found = []
        for item in items(data, name)[::step]:
            grid, known = tokens(item, work), known_tissue(item, item.balanced(1))
            onehot = np.dstack([known == kind for kind in CLASSES]).astype(np.float32)
            shares = cv2.resize(onehot, grid.shape[1::-1], interpolation=cv2.INTER_AREA)
            sure = shares.max(axis=2) > np.maximum(0.4, 0.75 * shares.sum(axis=2))
            found.append((grid[sure], shares[sure].argmax(axis=1)))
        x, y = (np.concatenate(part) for part in zip(*found, strict=True))
        chosen = np.random.default_rng(0).permutation(len(y))[:7000]
        features.append(x[chosen])
        classes.append(y[chosen])
        weights.append(np.full(len(chosen), weight * 3000 / len(chosen)))
    probe = LogisticRegression(C=0.005, max_iter=400, tol=1e-3)
    return probe.fit(np.concatenate(features), np.concatenate(classes), np.concatenate(weights))


def taught(probe: LogisticRegression, item: Item, rgb: Rgb, work: Path) -> FloatArray:
    """Probabilities (rows, columns, 3) of CLASSES on the grid of `rgb`.

    Tokens are 10 µm wide, so the edges are placed by a colour model fitted to this image's own tokens.
    """
    grid = tokens(item, work)
    logits = probe.decision_function(grid.reshape(-1, grid.shape[2])).reshape(*grid.shape[:2], 3)
    logits = cv2.resize(logits.astype(np.float32), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    od = density(rgb)
    colours = np.dstack([cv2.GaussianBlur(od, (0, 0), sigma) for sigma in (1.2, 3)]).reshape(-1, 6)
    colours = (colours - colours.mean(axis=0)) / (colours.std(axis=0) + 1e-3)
    gland = (logits.argmax(axis=2) > 0).ravel()
    if 0.08 < gland.mean() < 0.92:
        colours = np.hstack([colours, colours**2])
        local = LogisticRegression(class_weight="balanced", max_iter=300).fit(colours[::9], gland[::9])
        logits[..., 0] -= 0.7 * local.decision_function(colours).reshape(rgb.shape[:2]).clip(-4, 3)
    return torch.from_numpy(logits).softmax(2).numpy()

"""A segmentation as one .npz file."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from acinus.slides.field import Box, Frame
from acinus.tissue.result import Nuclei, QualityFlag, Segmentation, Stain


def save(segmentation: Segmentation, path: Path) -> None:
    """Write and then rename, so that a reader never meets half a file."""
    frame = segmentation.frame
    about = {
        "box": [int(value) for value in frame.box],
        "mpp": frame.mpp,
        "stain": segmentation.stain,
        "flags": segmentation.flags,
        "model": segmentation.model,
    }
    arrays = {name: getattr(segmentation, name) for name in ("labels", "tissue", "artefacts")}
    arrays |= vars(segmentation.nuclei) | {"about": np.array(json.dumps(about))}
    partial = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        # numpy.savez_compressed has no choice of level, and its own takes longer than the segmentation.
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, array)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: Path) -> Segmentation:
    with np.load(path) as stored:
        about, labels = json.loads(stored["about"].item()), stored["labels"]
        return Segmentation(
            Frame(Box(*about["box"]), labels.shape, about["mpp"]),
            Stain(about["stain"]),
            labels,
            stored["tissue"],
            stored["artefacts"],
            _nuclei(stored),
            tuple(map(QualityFlag, about["flags"])),
            about["model"],
        )


def load_nuclei(path: Path) -> Nuclei:
    """The table alone, which is quick: the maps stay on disk."""
    with np.load(path) as stored:
        return _nuclei(stored)


def _nuclei(stored: Mapping[str, Any]) -> Nuclei:
    return Nuclei(*(stored[column.name] for column in fields(Nuclei)))

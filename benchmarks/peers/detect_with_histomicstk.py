"""Nuclei by HistomicsTK's `detect_nuclei_kofahi`. This script runs in HistomicsTK's own environment.

It reads a JSON job on standard input, and writes NUMBER.npz for each image, with a process for each core.
"""

import json
import multiprocessing
import sys
from pathlib import Path

import histomicstk as htk
import numpy as np
from PIL import Image
from scipy import ndimage


def detect(
    path: str, mpp: float, stain: str, settings: dict[str, float], keep_labels: bool, out: Path
) -> None:
    image = Image.open(path).convert("RGB")
    size, zoom = image.size, mpp / settings["mpp"]
    rgb = np.asarray(image.resize([round(side * zoom) for side in size], Image.Resampling.BOX))
    deconvolution = htk.preprocessing.color_deconvolution
    names = ["hematoxylin", "eosin" if stain == "he" else "dab", "null"]
    if stain == "he":
        # The reference colours of HistomicsTK's own nuclei detection.
        rgb = htk.preprocessing.color_normalization.reinhard(
            rgb, [8.63234435, -0.11501964, 0.03868433], [0.57506023, 0.10403329, 0.01364062]
        )
    stains = deconvolution.color_deconvolution(
        rgb, np.array([deconvolution.stain_color_map[n] for n in names]).T
    )
    first, second = (stains.Stains[..., index].astype(float) for index in range(2))
    nuclear = first if stain == "he" else np.minimum(first, second)
    labels = htk.segmentation.nuclear.detect_nuclei_kofahi(
        nuclear,
        nuclear < settings["threshold"],
        settings["radius"],
        2 * settings["radius"],
        5 / settings["mpp"] ** 2,
        2.5 / settings["mpp"],
    ).astype(np.int32)
    numbers = np.unique(labels)[1:]
    xy = np.array(ndimage.center_of_mass(labels > 0, labels, numbers)).reshape(-1, 2)[:, ::-1]
    dab = -np.log10(np.maximum(ndimage.mean(second, labels, numbers), 1) / 255) if len(xy) else np.zeros(0)
    found = {"xy": (xy + 0.5) / zoom, "dab": dab, "positive": dab > settings.get("dab", np.inf)}
    if keep_labels:
        found["labels"] = np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST))
    np.savez(out, **found)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    work = [
        (path, mpp, job["stain"], job["settings"], job["labels"], Path(job["out"], f"{number}.npz"))
        for number, (path, mpp) in enumerate(job["images"])
    ]
    with multiprocessing.Pool(job["processes"]) as pool:
        pool.starmap(detect, work, chunksize=1)

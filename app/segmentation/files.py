"""The files that `acinus segment` writes."""

import csv
import json
from pathlib import Path

import tifffile
from PIL import Image

from acinus.errors import AcinusError
from acinus.slides.reader import open_slide
from acinus.tissue.outlines import geojson
from acinus.tissue.result import NucleusType, Segmentation, Stain
from acinus.tissue.segment import Method, check_size, segment

MOST_PIXELS = 200_000_000  # the label image alone takes four bytes for each


def segment_to_files(image: Path, folder: Path, *, mpp: float | None, stain: Stain, method: Method) -> str:
    """Write an image's four files, and return a line that sums them up."""
    with open_slide(image, mpp=mpp) as slide:
        check_size(slide.width, slide.height, mpp=slide.require_mpp())
        if slide.width * slide.height > MOST_PIXELS:
            raise AcinusError(f"The image has over {MOST_PIXELS // 10**6} million pixels. Cut out a region.")
        found = segment(slide.field(), stain=stain, method=method, shape=(slide.height, slide.width))
    stem = image.stem
    tifffile.imwrite(
        folder / f"{stem}.nuclei.tif",
        found.labels,
        compression="zlib",
        compressionargs={"level": 1},
        description=found.model,
        metadata=None,
    )
    Image.fromarray(found.tissue).save(folder / f"{stem}.tissue.png", compress_level=1)
    _write_table(found, folder / f"{stem}.nuclei.csv")
    (folder / f"{stem}.geojson").write_text(json.dumps(geojson(found)))
    return "; ".join([f"{len(found.nuclei):,} nuclei", *found.flags])


def _write_table(found: Segmentation, path: Path) -> None:
    nuclei = found.nuclei
    columns = {
        "x": [f"{x:.1f}" for x in nuclei.xy[:, 0]],
        "y": [f"{y:.1f}" for y in nuclei.xy[:, 1]],
        "type": [NucleusType(kind).name.lower() for kind in nuclei.type],
        "positive": nuclei.positive.astype(int),
        "label": range(1, len(nuclei) + 1),
        "area_um2": [f"{area:.1f}" for area in nuclei.area_um2],
        "dab": [f"{density:.3f}" for density in nuclei.dab],
        "haematoxylin": [f"{density:.3f}" for density in nuclei.haematoxylin],
        "model": [found.model] * len(nuclei),
    }
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

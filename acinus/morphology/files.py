"""From an image file to its features."""

from pathlib import Path

from acinus.arrays import FloatArray
from acinus.errors import AcinusError
from acinus.morphology.features import extract
from acinus.slides.reader import open_slide
from acinus.tissue.result import Stain
from acinus.tissue.segment import Method, check_size, segment


def features_of_file(
    path: str | Path, *, mpp: float | None = None, method: Method = Method.NETWORK
) -> FloatArray:
    with open_slide(path, mpp=mpp) as slide:
        check_size(slide.width, slide.height, mpp=slide.require_mpp())
        field = slide.field()
    segmentation = segment(field, stain=Stain.HE, method=method)
    if not len(segmentation.nuclei):
        raise AcinusError("No nuclei were found, so there is no tissue to measure.")
    return extract(field, segmentation)

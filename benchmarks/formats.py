"""Slide and annotation files from other projects.

Each file or folder is opened and read whole, with nothing told to the reader. They come from the tests of
other public projects. A slide with no usable scale opens for viewing, and is analysed once it is given one.
"""

from pathlib import Path

from acinus.errors import AcinusError
from acinus.slides.annotations import read_annotations
from acinus.slides.reader import open_slide
from acinus.slides.scale import why_no_scale
from benchmarks.report import Table


def slide_outcome(path: Path) -> list[str]:
    try:
        with open_slide(path) as slide:
            slide.read(slide.box, (slide.width, slide.height))
    except AcinusError as error:
        return ["refused", "–", "–", str(error)]
    scale = f"{slide.mpp:.3g} µm/px" if slide.mpp else why_no_scale(slide.source.mpp)
    return ["opens", slide.source.format, f"{slide.width:,} × {slide.height:,}", scale]


def annotation_outcome(path: Path) -> list[object]:
    try:
        found = read_annotations(path)
    except AcinusError as error:
        return ["refused", "–", "–", str(error)]
    classes = ", ".join(sorted({one.classification for one in found} - {""}))
    return ["opens", len(found), sum(one.geometry.area for one in found), classes or "–"]


def measure(data: Path) -> list[Table]:
    slides, annotations = data / "formats/slides", data / "formats/annotations"
    return [
        Table(
            "Slides",
            ["File", "Outcome", "Format", "Pixels", "Scale, or message"],
            [[path.name, *slide_outcome(path)] for path in sorted(slides.iterdir())],
        ),
        Table(
            "Annotations",
            ["File", "Outcome", "Areas", "Square pixels", "Classes, or message"],
            [
                [path.relative_to(annotations), *annotation_outcome(path)]
                for path in sorted(annotations.glob("*/*"))
            ],
        ),
    ]

"""Segmentations as transparent tiles, whose cost doesn't grow with the number of nuclei on a slide."""

import zipfile
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import cv2
import numpy as np

from acinus.arrays import ByteArray, IntArray
from acinus.slides.field import Box, Frame
from acinus.tissue.result import Artefact, NucleusType, Segmentation, Tissue

PREVIEW_MPP = 4.0
OUTLINES_BELOW_MPP = 1.3
NEGATIVE, POSITIVE, NOT_COUNTED = 1, 2, 3
_SUBPIXEL_BITS = 4


class Layer(StrEnum):
    TYPES = "types"
    POSITIVITY = "positivity"
    TISSUE = "tissue"
    QUALITY = "quality"


@dataclass(frozen=True)
class Key:
    """A layer's name, its opacity, and the words and colour of each class."""

    title: str
    opacity: int
    classes: dict[int, tuple[str, str]]


# The colours stand out from pink, blue and brown, and stay apart under red-green colour blindness.
KEYS = {
    Layer.TYPES: Key(
        "Nuclei",
        255,
        {
            NucleusType.EPITHELIAL: ("Epithelial", "#ffe600"),
            NucleusType.STROMAL: ("Stromal", "#00b37a"),
            NucleusType.INFLAMMATORY: ("Inflammatory", "#00cfff"),
            NucleusType.OTHER: ("Other", "#8a8a8a"),
        },
    ),
    Layer.POSITIVITY: Key(
        "Positivity",
        255,
        {
            POSITIVE: ("Positive", "#ff2a1a"),
            NEGATIVE: ("Negative", "#0a5cff"),
            NOT_COUNTED: ("Not epithelial", "#8a8a8a"),
        },
    ),
    Layer.TISSUE: Key(
        "Tissue",
        64,
        {
            Tissue.EPITHELIUM: ("Epithelium", "#ffb000"),
            Tissue.STROMA: ("Stroma", "#00b37a"),
            Tissue.LUMEN: ("Lumen", "#2f7bff"),
        },
    ),
    Layer.QUALITY: Key(
        "Quality",
        130,
        {
            Artefact.BLUR: ("Blur", "#00cfff"),
            Artefact.FOLD: ("Fold", "#ff8a00"),
            Artefact.PIGMENT: ("Pigment or ink", "#ff00d0"),
            Artefact.BACKGROUND: ("High background", "#ffe600"),
        },
    ),
}


def add_preview(segmentation: Segmentation, path: Path) -> None:
    """Add small copies of the layers to a saved segmentation: a view of a whole slide needs hundreds."""
    step = round(PREVIEW_MPP / segmentation.frame.mpp)
    size = [max(1, side // step) for side in reversed(segmentation.frame.shape)]
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for layer in Layer:
            grid, classes = _grid_and_classes(segmentation, layer)
            with archive.open(f"preview_{layer}.npy", "w") as file:
                np.save(
                    file, classes[cv2.resize(grid, size, interpolation=cv2.INTER_NEAREST).astype(np.intp)]
                )


class Canvas:
    """A transparent picture of `size` pixels, each `by` slide pixels wide, whose corner is at (x, y)."""

    def __init__(self, layer: Layer, x: float, y: float, by: float, size: tuple[int, int]) -> None:
        self.layer, self.corner, self.by = layer, np.array([x, y]), by
        self.pixels = np.zeros((size[1], size[0], 4), np.uint8)
        self.palette = np.zeros((256, 4), np.uint8)
        for value, (_, colour) in KEYS[layer].classes.items():
            self.palette[value] = (*reversed(bytes.fromhex(colour[1:])), KEYS[layer].opacity)

    def draw_preview(self, path: Path, box: Box, margin: int) -> None:
        with np.load(path) as stored:
            preview = stored[f"preview_{self.layer}"]
        self._fill(
            preview, np.arange(256, dtype=np.uint8), Frame(box.grown(margin), preview.shape, PREVIEW_MPP), box
        )

    def draw(self, segmentation: Segmentation, box: Box) -> None:
        """Draw the part of a segmentation that lies in `box`, over whatever was there."""
        frame = segmentation.frame
        grid, classes = _grid_and_classes(segmentation, self.layer)
        mpp = frame.mpp * self.by / frame.zoom[0]
        if self.layer in (Layer.TYPES, Layer.POSITIVITY) and mpp < OUTLINES_BELOW_MPP:
            self._outline(grid, classes, frame, box, thickness=2 if mpp < 0.3 else 1)
        else:
            self._fill(grid, classes, frame, box)

    def png(self) -> bytes:
        return cv2.imencode(".png", self.pixels)[1].tobytes()

    def _window(self, box: Box) -> tuple[ByteArray, np.ndarray]:
        """The pixels that show a box, and the slide position of their corner."""
        corners = (np.array([box[:2], np.add(box[:2], box[2:])]) - self.corner) / self.by
        (left, top), (right, bottom) = corners.round().clip(0, self.pixels.shape[1::-1]).astype(int)
        return self.pixels[top:bottom, left:right], self.corner + np.array([left, top]) * self.by

    def _fill(self, grid: IntArray, classes: ByteArray, frame: Frame, box: Box) -> None:
        window, corner = self._window(box)
        start, step = frame.from_slide(corner), self.by / frame.zoom
        columns, rows = (
            (start[axis] + (np.arange(window.shape[1 - axis]) + 0.5) * step[axis]).astype(int)
            for axis in (0, 1)
        )
        sampled = grid.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        window[:] = self.palette[classes].take(sampled, axis=0)

    def _outline(
        self, labels: IntArray, classes: ByteArray, frame: Frame, box: Box, *, thickness: int
    ) -> None:
        window, corner = self._window(box)
        # A nucleus cut by the crop gains a false edge, so the crop reaches beyond the picture.
        ends = frame.from_slide(np.array([corner, corner + np.array(window.shape[1::-1]) * self.by]))
        ends += [[-4], [5]]
        (left, top), (right, bottom) = ends.clip(0).astype(int)
        part = labels[top:bottom, left:right]
        if not window.size or not part.size:
            return
        # Parting the nuclei that touch lets one call trace them all.
        as_floats = part.astype(np.float32)
        apart = (part > 0) & (cv2.dilate(as_floats, np.ones((3, 3), np.uint8)) == as_floats)
        outlines: dict[int, list[IntArray]] = {}
        for contour in cv2.findContours(apart.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            points = contour[:, 0]
            ring = np.concatenate([points[-1:], points, points[:1]])
            smooth = (ring[:-2] + points + ring[2:]) / 3
            # Contours join the centres of edge pixels, half a pixel inside the true edge.
            outward = smooth - smooth.mean(axis=0)
            smooth += outward * (0.6 / (np.hypot(*outward.T)[:, np.newaxis] + 1e-6))
            drawn = (frame.to_slide(smooth + np.array([left, top]) + 0.5) - corner) / self.by - 0.5
            value = int(classes[part[points[0, 1], points[0, 0]]])
            outlines.setdefault(value, []).append((drawn * 2**_SUBPIXEL_BITS).astype(np.int32))
        window[:] = 0
        for value, lines in outlines.items():
            cover = np.zeros(window.shape[:2], np.uint8)
            cv2.polylines(cover, lines, True, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
            on_top = cover > window[..., 3]
            window[on_top] = self.palette[value]
            window[on_top, 3] = cover[on_top]


def _grid_and_classes(segmentation: Segmentation, layer: Layer) -> tuple[IntArray, ByteArray]:
    """A map, and the class of each value in it."""
    if layer in (Layer.TISSUE, Layer.QUALITY):
        grid = segmentation.tissue if layer is Layer.TISSUE else segmentation.artefacts
        return grid, np.arange(256, dtype=np.uint8)
    nuclei = segmentation.nuclei
    classes = nuclei.type
    if layer is Layer.POSITIVITY:
        classes = np.where(
            classes == NucleusType.EPITHELIAL, np.where(nuclei.positive, POSITIVE, NEGATIVE), NOT_COUNTED
        )
    return segmentation.labels, np.concatenate([[0], classes]).astype(np.uint8)

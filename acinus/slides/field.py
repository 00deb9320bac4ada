"""A part of a slide held in memory, and where it lies on the slide."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from acinus.arrays import FloatArray, Rgb
from acinus.slides.errors import SlideError
from acinus.slides.scale import checked_mpp


class Box(NamedTuple):
    """A rectangle in a slide's full-resolution pixels: x to the right, y down."""

    x: int
    y: int
    width: int
    height: int

    def moved(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def grown(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def intersection(self, other: "Box") -> "Box | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, right - x, bottom - y) if right > x and bottom > y else None


@dataclass(frozen=True)
class Frame:
    """A grid of `shape` (rows, columns) pixels, each `mpp` microns wide, that covers `box` of a slide."""

    box: Box
    shape: tuple[int, int]
    mpp: float

    @property
    def zoom(self) -> FloatArray:
        """Slide pixels to one grid pixel, along x and y."""
        return np.array([self.box.width / self.shape[1], self.box.height / self.shape[0]])

    def to_slide(self, xy: FloatArray) -> FloatArray:
        """Points (n, 2) on the grid as points on the slide. In both, a pixel's centre is its index + 0.5."""
        return xy * self.zoom + self.box[:2]

    def from_slide(self, xy: FloatArray) -> FloatArray:
        return (xy - self.box[:2]) / self.zoom


@dataclass(frozen=True)
class Field:
    """Pixels and their place on the slide."""

    rgb: Rgb
    frame: Frame

    @classmethod
    def from_array(cls, image: ArrayLike, *, mpp: float) -> Self:
        """RGB or RGBA samples of any depth, or a Pillow image, as a slide of its own."""
        from acinus.slides.colour import to_rgb  # whoever needs only a Box loads no image library

        samples = np.asarray(image)
        if samples.ndim not in (2, 3) or not samples.size or np.atleast_3d(samples).shape[2] > 4:
            raise SlideError(f"An image must have the shape (height, width, 3), not {samples.shape}.")
        height, width = samples.shape[:2]
        return cls(to_rgb(samples), Frame(Box(0, 0, width, height), (height, width), checked_mpp(mpp)))

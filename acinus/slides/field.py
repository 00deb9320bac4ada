"""A part of a slide held in memory, and where it lies on the slide."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from acinus.arrays import FloatArray, Rgb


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
    def from_array(cls, rgb: Rgb, *, mpp: float) -> Self:
        """An array as a slide of its own."""
        height, width = rgb.shape[:2]
        return cls(rgb, Frame(Box(0, 0, width, height), (height, width), mpp))

"""The geometry of a generated section, drawn on the working grid."""

from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.synthetic.texture import blur, contour_angle, depth, noise
from acinus.tissue.result import WORKING_MPP, NucleusType, Tissue

_SUBPIXEL_BITS = 4
_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)


@dataclass(frozen=True)
class NucleusShape:
    kind: NucleusType
    radius_um: float
    variation: float = 0.08  # standard deviation of the log radius
    elongation: float = 1.2  # long axis over short axis


FIBROBLAST = NucleusShape(NucleusType.STROMAL, 2.4, variation=0.18, elongation=3.8)
LYMPHOCYTE = NucleusShape(NucleusType.INFLAMMATORY, 2.3, variation=0.06, elongation=1.08)


class Canvas:
    """A square of stroma, on which glands and then nuclei are drawn. Arguments are in microns."""

    def __init__(self, rng: np.random.Generator, *, size_um: float) -> None:
        self.rng = rng
        self.size_um = size_um
        self.side = round(size_um / WORKING_MPP)
        self.tissue = np.full((self.side, self.side), Tissue.STROMA, np.uint8)
        self.labels = np.zeros((self.side, self.side), np.int32)
        self.kinds: list[NucleusType] = []
        self._taken = np.zeros((self.side, self.side), np.uint8)
        self._drift = noise(rng, self.side, grain=150) * 45

    def outline(self, radius_um: float, *, stretch: float, ripple: float, lobes: int = 5) -> FloatArray:
        """A closed curve around the origin: an ellipse of any direction, with up to `lobes` waves on it."""
        orders = np.arange(max(2, lobes - 3), lobes + 1)[:, None]
        waves = np.cos(orders * _TURN + self.rng.uniform(0, 2 * np.pi, orders.shape)).mean(axis=0)
        radius = radius_um * (1 + 2 * ripple * waves)
        points = radius * (np.cos(_TURN) * stretch**0.5 + 1j * np.sin(_TURN) / stretch**0.5)
        points = points * np.exp(1j * self.rng.uniform(0, np.pi))
        return np.column_stack([points.real, points.imag])

    def pixel_at(self, xy_um: FloatArray) -> tuple[int, int]:
        """The row and column of a point."""
        x, y = np.minimum(xy_um / WORKING_MPP, self.side - 1).astype(int)
        return y, x

    def fill(self, outline_um: FloatArray, tissue: Tissue) -> None:
        points = (outline_um / WORKING_MPP * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(self.tissue, [points], int(tissue), shift=_SUBPIXEL_BITS)

    def pack(self, radii_um: tuple[float, float], *, gap_um: float) -> list[tuple[FloatArray, float]]:
        """Centres and radii of discs at least `gap_um` apart; a negative gap lets them overlap."""
        tries = int(6 * (self.size_um / radii_um[0]) ** 2) + 1
        centres = self.rng.uniform(0, self.size_um, (tries, 2))
        centres[0] = self.size_um * self.rng.uniform(0.35, 0.65, 2)
        radii = np.sort(self.rng.uniform(*radii_um, tries))[::-1]
        free = np.ones(tries, bool)
        discs = []
        while free.any():
            i = free.argmax()
            discs.append((centres[i], float(radii[i])))
            free &= np.hypot(*(centres - centres[i]).T) > radii + radii[i] + gap_um
        return discs

    def roughen(self) -> None:
        """Round the corners of what is drawn, and make its edges slightly uneven, as cells do."""
        steps = np.arange(self.side, dtype=np.float32)
        x, y = (grid + 0.9 * noise(self.rng, self.side, grain=7) for grid in (steps, steps[:, None]))
        rounded = cv2.medianBlur(self.tissue, 5)
        self.tissue[:] = cv2.remap(rounded, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def patches(self, *, share: float, grain_um: float) -> Mask:
        """Irregular patches that cover `share` of the canvas."""
        field = noise(self.rng, self.side, grain=grain_um / WORKING_MPP)
        field += 0.2 * noise(self.rng, self.side, grain=grain_um / WORKING_MPP / 4)
        return field > np.quantile(field[::4, ::4], 1 - share)

    def depth_um(self, *tissues: Tissue) -> FloatArray:
        """How deep each pixel lies within the union of `tissues`."""
        return depth(np.logical_or.reduce([self.tissue == t.value for t in tissues])) * WORKING_MPP

    def flow(self) -> FloatArray:
        """A surface whose level lines wrap around the glands and wander between them."""
        return blur(np.minimum(self.depth_um(Tissue.STROMA), 25), 2) * 3 + self._drift

    def scatter(
        self,
        shape: NucleusShape,
        where: Mask,
        *,
        spacing_um: float,
        along: FloatArray | None = None,
        turn: float = 0,
    ) -> None:
        """Add nuclei centred in `where`, about `spacing_um` apart and clear of earlier ones.

        Their long axes follow the level lines of `along`, turned by `turn` radians, or point anywhere.
        """
        spacing = spacing_um / WORKING_MPP
        pixels = np.flatnonzero(where & (self._taken == 0))
        tries = int(min(len(pixels) / 6, 14 * len(pixels) / spacing**2))
        y, x = np.divmod(self.rng.choice(pixels, tries), self.side)
        angles = self.rng.uniform(0, np.pi, tries)
        if along is not None:
            angles = contour_angle(along, np.column_stack([x, y])) + turn + self.rng.normal(0, 0.2, tries)
        radii = (
            shape.radius_um / WORKING_MPP * np.exp(self.rng.normal(0, shape.variation, tries).clip(-0.4, 0.4))
        )
        stretch = np.sqrt(1 + (shape.elongation - 1) * self.rng.uniform(0.4, 1.6, tries))
        crowded = np.zeros_like(self._taken)
        for i, centre in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
            if crowded[centre[::-1]] or self._taken[centre[::-1]]:
                continue
            self.kinds.append(shape.kind)
            # OpenCV fills the outline's own pixels, which adds about half a pixel all round.
            axes = (2 * radii[i] * stretch[i] - 1, 2 * radii[i] / stretch[i] - 1)
            degrees = float(np.degrees(angles[i]))
            cv2.ellipse(self.labels, (centre, axes, degrees), len(self.kinds), -1)
            clearance = 2 * shape.radius_um / WORKING_MPP + 1
            cv2.ellipse(self._taken, (centre, (axes[0] + clearance, axes[1] + clearance), degrees), 1, -1)
            cv2.circle(crowded, centre, round(spacing), 1, -1)

    def scatter_fibroblasts(self, shape: NucleusShape = FIBROBLAST, *, spacing_um: float) -> None:
        self.scatter(shape, self.depth_um(Tissue.STROMA) > 3, spacing_um=spacing_um, along=self.flow())

    def punch(self, *, diameter_um: float) -> None:
        """Keep only a central disc, as a tissue microarray's needle does."""
        offsets = (np.arange(self.side, dtype=np.float32) + 0.5 - self.side / 2) * WORKING_MPP
        edge = diameter_um / 2 + 0.8 * noise(self.rng, self.side, grain=24)
        self.tissue[np.hypot(offsets, offsets[:, None]) > edge] = Tissue.GLASS

"""The maps and objects of one segmented field, from which every quantity is read."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.morphology.shapes import Objects, distance_px
from acinus.tissue.ellipses import Ellipses, fit_ellipses
from acinus.tissue.result import Artefact, NucleusType, Segmentation, Tissue

FAR_UM = 60.0  # distances stop here, so that "no lumen" has a value and a small field agrees with a large one
DISTANT_UM = 25.0
SHEET_RADIUS_UM = 20.0
MIN_LUMEN_UM2 = 25.0
MIN_GLAND_UM2 = 200.0  # above the size of a single cell


class Measured(NamedTuple):
    """The values (n,) of one quantity, and where (n, 2) each was measured."""

    values: FloatArray
    xy_um: FloatArray


@dataclass(frozen=True)
class Cells:
    """Nuclei of one type."""

    label: IntArray
    xy_um: FloatArray
    pixel: tuple[IntArray, IntArray]  # row and column of the centre
    area_um2: FloatArray
    length_um: FloatArray  # the axes of the ellipse with the same second moments
    width_um: FloatArray
    whole: Mask  # not cut by the edge of the field

    def __len__(self) -> int:
        return len(self.label)

    def measured(self, values: FloatArray) -> Measured:
        return Measured(values[self.whole], self.xy_um[self.whole])


class Section:
    """Each part is computed when first asked for."""

    def __init__(self, segmentation: Segmentation) -> None:
        self.segmentation = segmentation
        self.mpp = segmentation.frame.mpp
        self.labels = segmentation.labels
        self.epithelium, self.stroma, self.lumen, self.glass = (
            segmentation.tissue == tissue.value
            for tissue in (Tissue.EPITHELIUM, Tissue.STROMA, Tissue.LUMEN, Tissue.GLASS)
        )
        self.tissue = ~self.glass
        self.glandular = self.epithelium | self.lumen

    def area_um2(self, mask: Mask) -> float:
        return float(np.count_nonzero(mask) * self.mpp**2)

    def distance_um(self, cells: Cells, *, to: Mask) -> FloatArray:
        """From the centre of each nucleus, at most `FAR_UM`."""
        return np.minimum(distance_px(to)[cells.pixel], FAR_UM / self.mpp) * self.mpp

    def near(self, target: Mask, *, within_um: float) -> Mask:
        return distance_px(target) <= within_um / self.mpp

    @cached_property
    def lumens(self) -> Objects:
        return Objects.of(self.lumen, mpp=self.mpp, min_area_um2=MIN_LUMEN_UM2)

    @cached_property
    def glands(self) -> Objects:
        return Objects.of(self.glandular, mpp=self.mpp, min_area_um2=MIN_GLAND_UM2)

    @cached_property
    def lumen_distance_um(self) -> FloatArray:
        """From each epithelial nucleus."""
        return self.distance_um(self.epithelial, to=self.lumens.labels > 0)

    @cached_property
    def sheets(self) -> Mask:
        """Epithelium so solid that a disc of `SHEET_RADIUS_UM` fits in it."""
        gaps = self.stroma | self.glass | (self.lumens.labels > 0)
        centres = ~self.near(gaps, within_um=SHEET_RADIUS_UM)
        return self.epithelium & self.near(centres, within_um=SHEET_RADIUS_UM)

    @cached_property
    def epithelial(self) -> Cells:
        return self.cells(NucleusType.EPITHELIAL)

    @cached_property
    def stromal(self) -> Cells:
        return self.cells(NucleusType.STROMAL)

    def total_by_label(self, label: IntArray, values: FloatArray | None = None) -> FloatArray:
        return np.bincount(label, values, len(self.segmentation.nuclei) + 1).astype(float)

    @cached_property
    def _ellipses(self) -> Ellipses:
        return fit_ellipses(self.labels, count=len(self.segmentation.nuclei))

    def cells(self, kind: NucleusType) -> Cells:
        """The nuclei of one type, less those on glass or under a fold or pigment."""
        pixels, xy, length, width = self._ellipses
        x, y = xy.astype(int).T
        hidden = np.isin(self.segmentation.artefacts[y, x], [Artefact.FOLD, Artefact.PIGMENT])
        row = np.flatnonzero(
            (self.segmentation.nuclei.type == kind) & self.tissue[y, x] & ~hidden & (pixels > 0)
        )
        cut = np.concatenate([self.labels[[0, -1]].ravel(), self.labels[:, [0, -1]].ravel()])
        return Cells(
            label=row + 1,
            xy_um=xy[row] * self.mpp,
            pixel=(y[row], x[row]),
            area_um2=pixels[row] * self.mpp**2,
            length_um=length[row] * self.mpp,
            width_um=width[row] * self.mpp,
            whole=~np.isin(row + 1, cut),
        )


class Neighbourhoods:
    """Overlapping squares of 5 × 5 bins, one around each bin, where at least half of the square is tissue."""

    def __init__(self, section: Section, *, side_um: float) -> None:
        self._size_um = np.array(section.labels.shape[::-1]) * section.mpp
        self._columns, self._rows = np.maximum(np.rint(5 * self._size_um / side_um), 1).astype(int)
        self._bin_um = self._size_um / (self._columns, self._rows)
        self.tissue_bins_um2 = self._area_bins(section.tissue)
        self.kept = self._square_sums(self.tissue_bins_um2) >= side_um**2 / 2
        self.xy_um = (np.argwhere(self.kept)[:, ::-1] + 0.5) * self._bin_um
        self.tissue_um2 = self.total(self.tissue_bins_um2)

    @staticmethod
    def _square_sums(bins: FloatArray) -> FloatArray:
        return np.asarray(cv2.boxFilter(bins, -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT))

    def _area_bins(self, mask: Mask) -> FloatArray:
        share = cv2.resize(
            mask.view(np.uint8) * 255, (self._columns, self._rows), interpolation=cv2.INTER_AREA
        )
        return share / 255 * self._bin_um.prod()

    def bins(self, xy_um: FloatArray, weights: FloatArray | Mask | None = None) -> FloatArray:
        column, row = (xy_um / self._bin_um).astype(int).T
        flat = np.bincount(row * self._columns + column, weights, self._rows * self._columns)
        return flat.reshape(self._rows, self._columns).astype(float)

    def total(self, bins: FloatArray) -> FloatArray:
        return self._square_sums(bins)[self.kept]

    def count(self, xy_um: FloatArray, weights: FloatArray | Mask | None = None) -> FloatArray:
        return self.total(self.bins(xy_um, weights))

    def area_um2(self, mask: Mask) -> FloatArray:
        return self.total(self._area_bins(mask))

    def measured(self, values: FloatArray, where: Mask | slice = slice(None)) -> Measured:
        return Measured(values[where], self.xy_um[where])

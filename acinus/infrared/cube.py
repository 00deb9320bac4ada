"""A hyperspectral image in memory, whichever instrument made it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from acinus.arrays import FloatArray
from acinus.errors import AcinusError

LOWEST_WAVENUMBER, HIGHEST_WAVENUMBER = 720, 4000
MOST_VALUES = 400_000_000
_HIGHEST_ABSORBANCE = 5  # no detector sees through more


def check_size(values: float) -> None:
    if values > MOST_VALUES:
        raise AcinusError(
            f"The cube holds over {MOST_VALUES // 10**6} million values. Export one core or region at a time."
        )


@dataclass(frozen=True)
class Cube:
    absorbance: FloatArray  # (height, width, bands); 0 where a pixel is dead
    wavenumbers: FloatArray  # ascending, in cm⁻¹
    pixel_um: float | None

    @classmethod
    def from_measurements(
        cls, values: FloatArray, wavenumbers: FloatArray, *, pixel_um: float | None
    ) -> Self:
        """Cut to 4000–720 cm⁻¹, in any order of bands. Percent transmittance becomes absorbance."""
        check_size(values.size)
        if values.shape[2] != len(wavenumbers):
            raise AcinusError(f"The cube has {values.shape[2]} bands but {len(wavenumbers)} wavenumbers.")
        ascending, bands = np.unique(wavenumbers, return_index=True)
        wanted = (ascending >= LOWEST_WAVENUMBER) & (ascending <= HIGHEST_WAVENUMBER)
        if not wanted.any() or not values.size:
            raise AcinusError(f"The cube has no band within {HIGHEST_WAVENUMBER}–{LOWEST_WAVENUMBER} cm⁻¹.")
        cut = np.empty((*values.shape[:2], wanted.sum()), np.float32)
        # A row at a time, so that no second array is as large as the cube.
        for row, source in zip(cut, values, strict=True):
            row[:] = source[:, bands[wanted]]
        cut, kept = _without_gaps(cut, ascending[wanted])
        _to_absorbance(cut)
        return cls(cut, kept, pixel_um if pixel_um and 0 < pixel_um < np.inf else None)

    def save(self, path: Path) -> None:
        np.savez(path, absorbance=self.absorbance, wavenumbers=self.wavenumbers, pixel_um=self.pixel_um or 0)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(stored["absorbance"], stored["wavenumbers"], float(stored["pixel_um"]) or None)


def _without_gaps(values: FloatArray, wavenumbers: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Drop a band that no pixel has, as where CO₂ is blanked. A pixel that lacks any other is dead."""
    measured = np.any([np.isfinite(row).any(axis=0) for row in values], axis=0)
    if measured.any() and not measured.all():
        values, wavenumbers = values[..., measured], wavenumbers[measured]
    for row in values:
        row[~np.isfinite(row).all(axis=1)] = 0
    return values, wavenumbers


def _to_absorbance(values: FloatArray) -> None:
    """In place, if they are percent transmittance."""
    live = values.any(axis=2)
    some_bands = values[..., :: 1 + values.shape[2] // 8]
    if live.any() and np.median(some_bands[live]) > _HIGHEST_ABSORBANCE:
        np.log10(np.maximum(values, 0.01, out=values), out=values)
        np.subtract(2, values, out=values)
        values[~live] = 0

"""From spectra to metrics: a baseline taken off, a scale set by amide I, and the known bands measured."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from acinus.arrays import FloatArray, Mask, Rgb
from acinus.errors import AcinusError
from acinus.infrared.cube import Cube

# Wavenumbers, in cm⁻¹, at which tissue absorbs little. The baseline is straight between them.
_ANCHORS = (905, 984, 1184, 1360, 1484, 1780, 2200, 2700, 3700)
_AMIDE_I = 1652
_PEAKS = (
    *(936, 966, 996, 1012, 1030, 1046, 1062, 1080, 1100, 1120, 1152, 1168),  # sugars and nucleic acids
    *(1204, 1222, 1238, 1260, 1282, 1312, 1338),  # amide III, phosphate and collagen
    *(1378, 1400, 1424, 1452, 1468),  # CH bending and carboxylate
    *(1516, 1544, 1564, 1590, 1630, 1684, 1714, 1740),  # amide II, the flanks of amide I, and esters
    *(2852, 2874, 2924, 2958, 3064, 3292, 3400),  # CH, NH and OH stretching
)
_HALF_WIDTH = 8  # a height is the mean over a peak ± this
_LEAST_AMIDE = 0.03


@dataclass(frozen=True)
class Metrics:
    names: tuple[str, ...]  # those that the spectra's range covers
    values: FloatArray  # (..., names)
    amide: FloatArray  # (...) absorbance of amide I above the baseline

    @property
    def tissue(self) -> Mask:
        """The pixels with enough protein to be tissue."""
        present = self.amide[self.amide > _LEAST_AMIDE]
        return self.amide > max(_LEAST_AMIDE, 0.3 * np.median(present) if present.size else 0)

    def select(self, names: tuple[str, ...]) -> FloatArray:
        if missing := [name for name in names if name not in self.names]:
            raise AcinusError(
                f"The classifier needs a band that this cube lacks ({missing[0]} cm⁻¹). "
                "Label regions on this cube, and train again."
            )
        return self.values[..., [self.names.index(name) for name in names]]


def _window(wavenumbers: FloatArray, centre: float) -> FloatArray:
    """Weights that average the bands near `centre`; all 0 if there are none."""
    near = np.abs(wavenumbers - centre) <= _HALF_WIDTH
    return near / max(near.sum(), 1)


def _covered(wavenumbers: FloatArray) -> list[tuple[int, int]]:
    return [pair for pair in pairwise(_ANCHORS) if all(_window(wavenumbers, end).any() for end in pair)]


def without_baseline(absorbance: FloatArray, wavenumbers: FloatArray) -> FloatArray:
    """Spectra (..., bands) less the straight lines between the anchors that they cover."""
    windows = np.array([window for anchor in _ANCHORS if (window := _window(wavenumbers, anchor)).any()])
    lines = np.array([np.interp(wavenumbers, windows @ wavenumbers, one) for one in np.eye(len(windows))])
    return absorbance - (absorbance @ windows.T.astype(np.float32)) @ lines.astype(np.float32)


def describe_bands(wavenumbers: FloatArray) -> str:
    return f"{len(wavenumbers):,} bands over {wavenumbers.max():.0f}–{wavenumbers.min():.0f} cm⁻¹"


def _metric_weights(wavenumbers: FloatArray) -> dict[str, FloatArray]:
    """Each metric that these bands cover, as the weights of a mean over them."""
    weights: dict[str, FloatArray] = {}
    for low, high in _covered(wavenumbers):
        if peaks := [peak for peak in _PEAKS if low < peak < high and _window(wavenumbers, peak).any()]:
            weights |= {f"height at {peak}": _window(wavenumbers, peak) for peak in peaks}
            inside = (wavenumbers >= low) & (wavenumbers <= high)
            weights[f"area of {low}–{high}"] = inside / inside.sum()
    return weights


def spectral_metrics(absorbance: FloatArray, wavenumbers: FloatArray) -> Metrics:
    """Peak heights and band areas of spectra (..., bands), each over the height of amide I."""
    weights = _metric_weights(wavenumbers)
    amide_has_baseline = any(low < _AMIDE_I < high for low, high in _covered(wavenumbers))
    if not (weights and amide_has_baseline and _window(wavenumbers, _AMIDE_I).any()):
        raise AcinusError(
            f"The spectra have {describe_bands(wavenumbers)}. "
            f"Tissue needs the amide bands, 1780–1484 cm⁻¹, in steps of at most {2 * _HALF_WIDTH} cm⁻¹."
        )
    matrix = np.column_stack([_window(wavenumbers, _AMIDE_I), *weights.values()]).astype(np.float32)
    # A row at a time, since the corrected spectra are as large as the cube.
    rows = absorbance.reshape(-1, *absorbance.shape[-2:])
    measured = np.array([without_baseline(row, wavenumbers) @ matrix for row in rows])
    measured = measured.reshape(*absorbance.shape[:-1], -1)
    amide = measured[..., 0]
    return Metrics(tuple(weights), measured[..., 1:] / np.maximum(amide, _LEAST_AMIDE)[..., None], amide)


def tissue_metrics(cube: Cube) -> Metrics:
    """The metrics of a cube, which must show tissue."""
    metrics = spectral_metrics(cube.absorbance, cube.wavenumbers)
    if (metrics.amide < -_LEAST_AMIDE).sum() > metrics.tissue.sum():
        raise AcinusError("The spectra dip at amide I, as transmittance does. Export them as absorbance.")
    if not metrics.tissue.any():
        raise AcinusError("The cube shows no tissue: no pixel absorbs at amide I.")
    return metrics


def false_colour(metrics: Metrics) -> Rgb:
    """A picture to label on: collagen in red, nucleic acids in green and all protein in blue, on black."""
    tissue = metrics.tissue
    bands = [
        metrics.values[..., metrics.names.index(name)] if name in metrics.names else metrics.amide
        for name in ("height at 1338", "height at 1080")
    ]
    channels = np.dstack([*bands, metrics.amide])
    low, high = np.percentile(channels[tissue], [2, 98], axis=0)
    stretched = np.clip((channels - low) / np.maximum(high - low, 1e-6), 0, 1)
    return ((40 + 215 * stretched) * tissue[..., None]).astype(np.uint8)

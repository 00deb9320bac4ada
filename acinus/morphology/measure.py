"""How each quantity is measured. `acinus.morphology.quantities` names and describes them."""

from collections.abc import Callable

import cv2
import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.morphology import shapes
from acinus.morphology.section import DISTANT_UM, FAR_UM, Measured, Neighbourhoods, Section
from acinus.tissue.result import NucleusType

NEIGHBOURHOOD_UM = 50.0
_CELL_REACH_UM = 12.0  # farther cytoplasm belongs to a cell whose nucleus is in another section
_SURROUNDINGS_UM = 25.0
_EMPTY_DENSITY = 0.05
_CLEFT_REACH_UM = 3.0
_CLEFT_WIDTH_UM = 10.0
_UM2_IN_MM2 = 1e6


def measure_quantities(section: Section, density: FloatArray) -> dict[str, Measured]:
    """Every quantity's values. `density` is the red, green and blue optical density on the section's grid."""
    return {
        **_nuclei(section),
        **_chromatin(section, density[..., 0]),
        **_neighbourhoods(section),
        **_lumens(section),
        **_glands(section, empty=density[..., 1] < _EMPTY_DENSITY),
    }


def measure_totals(section: Section, density: FloatArray) -> dict[str, float]:
    """The measures that have one value for the whole sample."""

    def ratio(part: float, whole: float) -> float:
        return float(part / whole) if whole else 0.0

    def mean(values: FloatArray) -> float:
        return ratio(values.sum(dtype=float), len(values))

    epithelial, stromal = section.epithelial, section.stromal
    tissue_um2, epithelium_um2 = section.area_um2(section.tissue), section.area_um2(section.epithelium)
    nuclear = section.labels > 0
    red = density[..., 0]
    inflammatory = section.cells(NucleusType.INFLAMMATORY)
    return {
        "tissue_area_mm2": tissue_um2 / _UM2_IN_MM2,
        "epithelial_nucleus_count": len(epithelial),
        "stromal_nucleus_count": len(stromal),
        "lumen_count": len(section.lumens),
        "gland_count": len(section.glands),
        "epithelium_share": ratio(epithelium_um2, tissue_um2),
        "lumen_share": ratio(section.area_um2(section.lumen), tissue_um2),
        "glands_per_mm2": ratio(len(section.glands) * _UM2_IN_MM2, tissue_um2),
        "lumens_per_gland": ratio(len(section.lumens), len(section.glands)),
        "nuclear_share_of_epithelium": ratio(section.area_um2(nuclear & section.epithelium), epithelium_um2),
        "cytoplasm_darkness": ratio(
            mean(red[section.epithelium & ~nuclear]), mean(red[section.epithelium & nuclear])
        ),
        "stromal_nucleus_width_um": mean(stromal.width_um[stromal.whole]),
        "stromal_nucleus_length_um": mean(stromal.length_um[stromal.whole]),
        "stromal_pallor": mean(density[..., 1][section.stroma] < 2 * _EMPTY_DENSITY),
        "inflammatory_nuclei_per_mm2": ratio(len(inflammatory) * _UM2_IN_MM2, tissue_um2),
    }


def _nuclei(section: Section) -> dict[str, Measured]:
    cells = section.epithelial
    epithelial_label = np.zeros(len(section.segmentation.nuclei) + 1, np.int32)
    epithelial_label[cells.label] = cells.label
    distance, owner = shapes.nearest_object(epithelial_label.take(section.labels))
    claimed = (section.epithelium & (distance <= _CELL_REACH_UM / section.mpp)) | (distance == 0)
    side = round(_SURROUNDINGS_UM / section.mpp) | 1
    stroma_around = cv2.blur(section.stroma.astype(np.float32), (side, side))
    values = {
        "epithelial_cell_area_um2": section.total_by_label(owner[claimed])[cells.label] * section.mpp**2,
        "nucleus_area_um2": cells.area_um2,
        "nucleus_elongation": cells.length_um / cells.width_um,
        "nucleus_lumen_distance_um": section.lumen_distance_um,
        "nucleus_boundary_distance_um": section.distance_um(cells, to=~section.glandular),
        "nucleus_isolation": stroma_around[cells.pixel],
    }
    return {name: cells.measured(value) for name, value in values.items()}


def _chromatin(section: Section, red: FloatArray) -> dict[str, Measured]:
    """From the red channel, where haematoxylin absorbs and eosin hardly does.

    Both measures are ratios within one nucleus, so the strength of the stain cancels.
    """
    cells = section.epithelial
    # The outermost pixels are blurred with the cytoplasm.
    inner = cv2.erode((section.labels > 0).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    label, values = section.labels[inner], red[inner].astype(float)
    count = np.maximum(section.total_by_label(label), 1)
    mean = section.total_by_label(label, values) / count
    spread = np.sqrt(section.total_by_label(label, (values - mean[label]) ** 2) / count)
    peak = np.zeros_like(mean)
    np.maximum.at(peak, label, values)
    scale = np.maximum(mean, _EMPTY_DENSITY)
    return {
        "chromatin_texture": cells.measured((spread / scale)[cells.label]),
        "nucleolus_contrast": cells.measured(((peak - mean) / scale)[cells.label]),
    }


def _neighbourhoods(section: Section) -> dict[str, Measured]:
    near = Neighbourhoods(section, side_um=NEIGHBOURHOOD_UM)
    cells = section.epithelial
    count = near.count(cells.xy_um)
    whole, area, squares = (
        near.count(cells.xy_um, cells.whole * cells.area_um2**power) for power in (0, 1, 2)
    )
    variation = np.sqrt(np.maximum(whole * squares / np.maximum(area, 1) ** 2 - 1, 0))
    distant = near.count(cells.xy_um, section.lumen_distance_um > DISTANT_UM)
    tissue_mm2 = near.tissue_um2 / _UM2_IN_MM2
    return {
        "nuclei_per_mm2": near.measured(count / tissue_mm2),
        "nucleus_size_variation": near.measured(variation, whole >= 3),
        "distant_nuclei_share": near.measured(distant / np.maximum(count, 1), count >= 3),
        "nuclei_entropy": _entropy(section),
        "lumens_per_mm2": near.measured(near.count(section.lumens.xy_um) / tissue_mm2),
        "sheet_share": near.measured(near.area_um2(section.sheets) / near.tissue_um2),
        "stromal_nuclei_per_mm2": near.measured(near.count(section.stromal.xy_um) / tissue_mm2),
    }


def _entropy(section: Section) -> Measured:
    """Entropy of the nuclei over the bins of a double-width neighbourhood, relative to an even spread."""
    wide = Neighbourhoods(section, side_um=2 * NEIGHBOURHOOD_UM)
    bins = wide.bins(section.epithelial.xy_um)
    count = np.maximum(wide.total(bins), 1)
    entropy = np.log(count) - wide.total(bins * np.log(np.maximum(bins, 1))) / count
    places = wide.total((wide.tissue_bins_um2 > 0).astype(float))
    return wide.measured(entropy / np.log(np.maximum(places, 2)))


def _shapes(
    objects: shapes.Objects, measures: dict[str, Callable[[FloatArray], float]]
) -> dict[str, Measured]:
    outlines = [shapes.smoothed(outline) for outline in objects.outlines]
    return {
        name: Measured(np.array([measure(outline) for outline in outlines]), objects.xy_um)
        for name, measure in measures.items()
    }


def _lumens(section: Section) -> dict[str, Measured]:
    lumens = section.lumens
    return {"lumen_area_um2": Measured(lumens.area_um2, lumens.xy_um)} | _shapes(
        lumens,
        {
            "lumen_roundness": shapes.roundness,
            "lumen_distortion": shapes.distortion,
            "lumen_bounding_circle_ratio": shapes.bounding_circle_ratio,
            "lumen_convex_hull_ratio": shapes.convex_hull_ratio,
            "lumen_symmetry": shapes.symmetry,
        },
    )


def _glands(section: Section, *, empty: Mask) -> dict[str, Measured]:
    glands = section.glands
    lumen_um2 = np.bincount(glands.labels[section.lumen], minlength=len(glands) + 1)[1:] * section.mpp**2
    values = {
        "gland_area_um2": glands.area_um2,
        "gland_spacing_um": _gland_spacing_um(glands, mpp=section.mpp),
        "lumen_gland_ratio": lumen_um2 / glands.area_um2,
        "cleft_share": _cleft_share(section, empty),
    }
    measured = {name: Measured(value, glands.xy_um) for name, value in values.items()}
    return measured | _shapes(glands, {"gland_roundness": shapes.roundness})


def _gland_spacing_um(glands: shapes.Objects, *, mpp: float) -> FloatArray:
    """Distance from each gland's edge to the nearest other gland, found where their territories meet."""
    spacing = np.full(len(glands) + 1, FAR_UM)
    if len(glands) > 1:
        distance, owner = shapes.nearest_object(glands.labels)
        for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
            meet = owner[here] != owner[there]
            gap_um = (distance[here][meet] + distance[there][meet]) * mpp
            for side in (here, there):
                np.minimum.at(spacing, owner[side][meet], gap_um)
    return spacing[1:]


def _cleft_share(section: Section, empty: Mask) -> FloatArray:
    """Of each gland's edge that faces stroma, the share with an empty gap on it.

    A narrow gap can be mapped as any tissue, so it is sought in the image as well.
    """
    gaps = cv2.morphologyEx((empty | section.glass).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    by_gap = section.near(gaps > 0, within_um=_CLEFT_REACH_UM)
    by_stroma = section.near(section.stroma, within_um=_CLEFT_WIDTH_UM)
    shares = []
    for outline in section.glands.outlines:
        x, y = outline.T
        facing = by_stroma[y, x]
        shares.append((facing & by_gap[y, x]).sum() / max(facing.sum(), 1))
    return np.array(shares)

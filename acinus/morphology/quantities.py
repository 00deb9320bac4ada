"""The 26 quantities and the whole-sample measures: their names, and their meaning in plain words."""

from dataclasses import dataclass

from acinus.morphology.section import FAR_UM


@dataclass(frozen=True)
class Quantity:
    name: str
    words: str
    absent: float = 0  # its value where there is nothing to measure
    additive: bool = False  # its sum over the sample means something
    floored: bool = False  # its lowest values are nearly always zero or tied, and say nothing
    local: bool = True  # False for glands, which are as large as a window
    size_free: bool = True


QUANTITIES = (
    Quantity("epithelial_cell_area_um2", "size of epithelial cells", additive=True),
    Quantity("nucleus_area_um2", "size of nuclei", additive=True),
    Quantity("nucleus_elongation", "elongation of nuclei", absent=1),
    Quantity("nucleus_size_variation", "difference in size between neighbouring nuclei"),
    Quantity("nuclei_per_mm2", "crowding of epithelial nuclei"),
    Quantity("nucleus_lumen_distance_um", "distance from nuclei to a lumen", absent=FAR_UM),
    Quantity("nucleus_boundary_distance_um", "depth of nuclei within the epithelium"),
    Quantity("nucleus_isolation", "isolation of epithelial cells in stroma", floored=True),
    Quantity("distant_nuclei_share", "share of nuclei far from any lumen", floored=True),
    Quantity("nuclei_entropy", "evenness of the spread of nuclei"),
    Quantity("chromatin_texture", "coarseness of chromatin"),
    Quantity("nucleolus_contrast", "prominence of nucleoli"),
    Quantity("lumen_area_um2", "size of lumens", additive=True, size_free=False),
    Quantity("lumens_per_mm2", "crowding of lumens", floored=True),
    Quantity("lumen_roundness", "roundness of lumens"),
    Quantity("lumen_distortion", "distortion of lumens"),
    Quantity("lumen_bounding_circle_ratio", "compactness of lumens"),
    Quantity("lumen_convex_hull_ratio", "convexity of lumens"),
    Quantity("lumen_symmetry", "symmetry of lumens"),
    Quantity("gland_area_um2", "size of glands", additive=True, size_free=False, local=False),
    Quantity("gland_roundness", "roundness of glands", local=False),
    Quantity("gland_spacing_um", "space between glands", absent=FAR_UM, local=False, floored=True),
    Quantity("lumen_gland_ratio", "share of a gland that is lumen", local=False),
    Quantity("cleft_share", "clefting around glands", local=False),
    Quantity("sheet_share", "share of tissue in solid sheets"),
    Quantity("stromal_nuclei_per_mm2", "crowding of stromal nuclei", floored=True),
)

TOTALS = (
    Quantity("tissue_area_mm2", "area of tissue", size_free=False),
    Quantity("epithelial_nucleus_count", "number of epithelial nuclei", size_free=False),
    Quantity("stromal_nucleus_count", "number of stromal nuclei", size_free=False),
    Quantity("lumen_count", "number of lumens", size_free=False),
    Quantity("gland_count", "number of glands", size_free=False),
    Quantity("epithelium_share", "share of tissue that is epithelium"),
    Quantity("lumen_share", "share of tissue that is lumen"),
    Quantity("glands_per_mm2", "crowding of glands"),
    Quantity("lumens_per_gland", "number of lumens in a gland"),
    Quantity("nuclear_share_of_epithelium", "share of epithelium that is nucleus"),
    Quantity("cytoplasm_darkness", "darkness of cytoplasm beside that of nuclei"),
    Quantity("stromal_nucleus_width_um", "plumpness of stromal nuclei"),
    Quantity("stromal_nucleus_length_um", "length of stromal nuclei"),
    Quantity("stromal_pallor", "looseness of stroma"),
    Quantity("inflammatory_nuclei_per_mm2", "crowding of inflammatory cells"),
)

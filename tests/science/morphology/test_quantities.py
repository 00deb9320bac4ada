"""Each quantity on drawn shapes whose value is known."""

import numpy as np
import pytest
from skimage import draw

from acinus.morphology.features import FEATURE_NAMES, extract
from acinus.slides.field import Field
from acinus.tissue.result import Artefact, Nuclei, NucleusType, Segmentation, Stain, Tissue

MPP = 0.5


class Drawing:
    """A square of one tissue. Arguments are in microns."""

    def __init__(self, tissue=Tissue.STROMA, *, size=200):
        side = round(size / MPP)
        self.y, self.x = (np.mgrid[:side, :side] + 0.5) * MPP
        self.tissue = np.full((side, side), tissue, np.uint8)
        self.artefacts = np.zeros_like(self.tissue)
        self.labels = np.zeros((side, side), np.int32)
        self.density = np.full((side, side), 0.3)
        self.density[: side // 10] = 0  # glass, for the white point
        self.types = []

    def disc(self, x, y, radius, *, height=None):
        return np.hypot((self.x - x) / radius, (self.y - y) / (height or radius)) <= 1

    def polygon(self, *corners):
        return draw.polygon2mask(self.tissue.shape, np.array(corners)[:, ::-1] / MPP - 0.5)

    def nucleus(self, x, y, radius=4, *, height=None, kind=NucleusType.EPITHELIAL):
        self.types.append(kind)
        self.labels[self.disc(x, y, radius, height=height)] = len(self.types)

    def lattice(self, step, **options):
        for x in np.arange(step / 2, self.x.max(), step):
            for y in np.arange(step / 2, self.y.max(), step):
                self.nucleus(x, y, **options)

    def features(self):
        grey = np.rint(250 * 10**-self.density).astype(np.uint8)
        field = Field.from_array(np.dstack([grey] * 3), mpp=MPP)
        zeros = np.zeros(len(self.types))
        nuclei = Nuclei(
            np.zeros((len(zeros), 2)), np.array(self.types, np.uint8), zeros, zeros, zeros, zeros > 0
        )
        found = Segmentation(
            field.frame, Stain.HE, self.labels, self.tissue, self.artefacts, nuclei, (), "drawn"
        )
        return dict(zip(FEATURE_NAMES, extract(field, found), strict=True))


def check(drawing, expected, *, rel=0.03, abs=0.02):
    features = drawing.features()
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=rel, abs=abs)


def test_ring_of_nuclei_around_a_round_lumen():
    drawing = Drawing()
    drawing.tissue[drawing.disc(100, 100, 60)] = Tissue.EPITHELIUM
    drawing.tissue[drawing.disc(100, 100, 30)] = Tissue.LUMEN
    for angle in np.arange(12) * np.pi / 6:
        drawing.nucleus(100 + 48 * np.cos(angle), 100 + 48 * np.sin(angle))
    check(
        drawing,
        {
            "nucleus_area_um2.mean": np.pi * 16,
            "nucleus_area_um2.sum": 12 * np.pi * 16,
            "nucleus_lumen_distance_um.mean": 18,
            "nucleus_boundary_distance_um.mean": 12,
            "distant_nuclei_share.mean": 0,
            "lumen_area_um2.mean": np.pi * 900,
            "lumen_roundness.mean": 1,
            "lumen_distortion.mean": 0,
            "lumen_bounding_circle_ratio.mean": 1,
            "lumen_convex_hull_ratio.mean": 1,
            "lumen_symmetry.mean": 1,
            "gland_area_um2.mean": np.pi * 3600,
            "gland_roundness.mean": 1,
            "lumen_gland_ratio.mean": 0.25,
            "cleft_share.mean": 0,
            "sheet_share.mean": 0,
            "epithelial_nucleus_count": 12,
            "lumen_share": np.pi * 900 / 200**2,
        },
    )


def test_square_lumen():
    drawing = Drawing(Tissue.EPITHELIUM)
    drawing.tissue[drawing.polygon((30, 30), (170, 30), (170, 170), (30, 170))] = Tissue.LUMEN
    mean_radius = (np.sqrt(2) + np.arcsinh(1)) / 2
    expected = {
        "lumen_roundness.mean": np.pi / 4,
        "lumen_bounding_circle_ratio.mean": 2 / np.pi,
        "lumen_distortion.mean": np.sqrt(4 / 3 - mean_radius**2) / mean_radius,
    }
    check(drawing, expected, abs=0)


def test_triangular_lumen_covers_two_thirds_of_its_half_turn():
    drawing = Drawing(Tissue.EPITHELIUM)
    drawing.tissue[drawing.polygon((20, 30), (180, 50), (70, 170))] = Tissue.LUMEN
    check(drawing, {"lumen_symmetry.mean": 2 / 3})


def test_l_shaped_lumen_fills_six_sevenths_of_its_hull():
    drawing = Drawing(Tissue.EPITHELIUM)
    corners = (40, 40), (160, 40), (160, 100), (100, 100), (100, 160), (40, 160)
    drawing.tissue[drawing.polygon(*corners)] = Tissue.LUMEN
    check(drawing, {"lumen_convex_hull_ratio.mean": 6 / 7}, rel=0.01, abs=0)


def test_solid_sheet_of_evenly_spaced_cells():
    drawing = Drawing(Tissue.EPITHELIUM)
    drawing.lattice(10, radius=4.5, height=2.25)
    check(
        drawing,
        {
            "epithelial_cell_area_um2.mean": 100,
            "nucleus_elongation.mean": 2,
            "nucleus_size_variation.mean": 0,
            "nuclei_per_mm2.mean": 10_000,
            "nuclei_entropy.mean": 1,
            "distant_nuclei_share.mean": 1,
            "nucleus_isolation.mean": 0,
            "sheet_share.mean": 1,
            "nucleus_lumen_distance_um.mean": 60,
            "lumen_area_um2.mean": 0,
        },
        rel=0.04,
    )


def test_nuclei_in_two_places_have_one_bit_of_entropy():
    drawing = Drawing(Tissue.EPITHELIUM, size=100)
    drawing.nucleus(50, 50)
    drawing.nucleus(50, 70)
    features = drawing.features()
    assert features["nuclei_entropy.max"] == pytest.approx(
        1 / np.log2(15)
    )  # at the side, a neighbourhood has 15 places


def test_three_nuclei_of_two_sizes():
    drawing = Drawing(Tissue.EPITHELIUM)
    for x, radius in ((88, 4), (100, 6), (112, 4)):
        drawing.nucleus(x, 100, radius)
    areas = np.pi * np.array([16, 36, 16])
    expected = {
        "nucleus_size_variation.mean": areas.std() / areas.mean(),
        "nucleus_area_um2.min": areas.min(),
        "nucleus_area_um2.max": areas.max(),
    }
    check(drawing, expected, rel=0.06)


def test_single_cell_in_stroma_is_isolated_and_no_gland():
    drawing = Drawing()
    drawing.tissue[drawing.disc(100, 100, 6)] = Tissue.EPITHELIUM
    drawing.nucleus(100, 100)
    check(drawing, {"nucleus_isolation.mean": 1 - np.pi * 36 / 25**2, "gland_count": 0})


def test_lattices_of_lumens_and_stromal_nuclei():
    drawing = Drawing()
    drawing.lattice(10, radius=2, kind=NucleusType.STROMAL)
    for x in range(25, 200, 50):
        for y in range(25, 200, 50):
            drawing.tissue[drawing.disc(x, y, 5)] = Tissue.LUMEN
    expected = {"stromal_nuclei_per_mm2.mean": 10_000, "lumens_per_mm2.median": 400, "nuclei_per_mm2.mean": 0}
    check(drawing, expected)


def test_spacing_is_from_edge_to_nearest_edge():
    drawing = Drawing()
    for x, y in ((40, 40), (90, 40), (132, 96)):
        drawing.tissue[drawing.disc(x, y, 20)] = Tissue.EPITHELIUM
    check(drawing, {"gland_spacing_um.median": 10, "gland_spacing_um.max": 30})


@pytest.mark.parametrize("mapped_as", [Tissue.GLASS, Tissue.STROMA])
def test_cleft_around_half_a_gland(mapped_as):
    drawing = Drawing()
    gland = drawing.disc(100, 100, 70)
    cleft = drawing.disc(100, 100, 74) & ~gland & (drawing.x < 100)
    drawing.tissue[gland], drawing.tissue[cleft], drawing.density[cleft] = Tissue.EPITHELIUM, mapped_as, 0
    check(drawing, {"cleft_share.mean": 0.5})


def test_edge_of_the_section_is_no_cleft():
    drawing = Drawing(Tissue.GLASS)
    drawing.tissue[drawing.disc(100, 100, 70)] = Tissue.EPITHELIUM
    check(drawing, {"cleft_share.mean": 0})


@pytest.mark.parametrize("strength", [0.6, 1.2])
def test_chromatin_measures_ignore_the_strength_of_the_stain(strength):
    drawing = Drawing(Tissue.EPITHELIUM)
    drawing.nucleus(100, 100, 6)
    drawing.density[drawing.disc(100, 100, 6)] = (
        strength * np.where(drawing.x < 100, 0.4, 0.8)[drawing.labels > 0]
    )
    check(drawing, {"chromatin_texture.mean": 1 / 3, "nucleolus_contrast.mean": 1 / 3})


def test_windows_tell_variation_between_areas_from_variation_within_them():
    drawing = Drawing(Tissue.EPITHELIUM, size=120)
    for x, y, radius in ((15, 30, 4), (30, 30, 4), (45, 30, 4), (90, 30, 8)):
        drawing.nucleus(x, y, radius)
    expected = {
        "mean": 28,
        "local_mean": 40,
        "local_sd": 24,
        "local_min": 16,
        "local_max": 64,
        "within_max": 0,
    }
    check(drawing, {f"nucleus_area_um2.{name}": np.pi * value for name, value in expected.items()}, rel=0.04)


def test_cut_and_folded_nuclei_are_not_measured():
    drawing = Drawing(Tissue.EPITHELIUM)
    for x, radius in ((0, 4), (100, 4), (150, 8)):
        drawing.nucleus(x, 100, radius)
    drawing.artefacts[drawing.x > 130] = Artefact.FOLD
    check(drawing, {"nucleus_area_um2.sum": np.pi * 16}, rel=0.04)


@pytest.mark.parametrize("tissue", Tissue)
@pytest.mark.parametrize("size", [0.5, 30, 130])
def test_features_are_finite_with_nothing_to_measure(tissue, size):
    assert np.isfinite(list(Drawing(tissue, size=size).features().values())).all()

"""Generated prostate H&E: benign glands, and Gleason patterns 3, 4 and 5."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acinus.synthetic.canvas import FIBROBLAST, LYMPHOCYTE, Canvas, NucleusShape
from acinus.synthetic.render import Sample, Staining, render
from acinus.tissue.result import WORKING_MPP, NucleusType, Stain, Tissue

Pattern = Literal["benign", 3, 4, 5]
PATTERNS: tuple[Pattern, ...] = ("benign", 3, 4, 5)

# The scores that each pattern can have. A seed picks among them, and the tissue is drawn to match.
_SCORES: dict[str, dict[Pattern, tuple[int, ...]]] = {
    "gland_crowding": {"benign": (1,), 3: (1, 2, 2, 3), 4: (2, 3, 3), 5: (0,)},
    "gland_roundness": {"benign": (2,), 3: (1, 1, 2), 4: (2, 3), 5: (0,)},
    "stromal_reaction": {"benign": (1,), 3: (1, 1, 1, 2), 4: (1, 2), 5: (1, 2, 2)},
    "nuclear_grade": {"benign": (1,), 3: (1, 2, 2), 4: (2, 2, 3), 5: (2, 3, 3)},
    "clefts": {"benign": (1,), 3: (1, 1, 2), 4: (1, 1, 1, 2), 5: (0,)},
    "lumen_gland_ratio": {"benign": (1,), 3: (1, 2), 4: (2, 3, 3), 5: (0,)},
    "gland_continuity": {"benign": (1,), 3: (1,), 4: (1, 2), 5: (2,)},
    "cell_separation": {"benign": (1,), 3: (1,), 4: (1,), 5: (1, 2)},
}
_NUCLEI_BY_GRADE = {
    1: NucleusShape(NucleusType.EPITHELIAL, 2.9, variation=0.07, elongation=1.3),
    2: NucleusShape(NucleusType.EPITHELIAL, 3.4, variation=0.11),
    3: NucleusShape(NucleusType.EPITHELIAL, 3.9, variation=0.18, elongation=1.35),
}
_BASAL_CELL = NucleusShape(NucleusType.EPITHELIAL, 2.2, elongation=2.2)
_REACTIVE_FIBROBLAST = replace(FIBROBLAST, radius_um=2.9, elongation=2.8)


@dataclass(frozen=True)
class ProstateSample(Sample):
    criteria: dict[str, int]  # the eight criteria other than Gleason; 0 is "not applicable"
    gleason: str  # "benign", "3+3", "4+4" or "5+5"


def prostate_field(
    *, pattern: Pattern, seed: int, size_um: float = 200, mpp: float = WORKING_MPP, core: bool = False
) -> ProstateSample:
    """A square of one pattern, or with `core` a disc on glass. A seed gives one tissue at any `mpp`."""
    rng = np.random.default_rng([seed, PATTERNS.index(pattern)])
    scores = {name: int(rng.choice(options[pattern])) for name, options in _SCORES.items()}
    canvas = Canvas(rng, size_um=size_um)
    draw = {"benign": _benign_glands, 3: _separate_glands, 4: _fused_glands, 5: _sheets}[pattern]
    draw(canvas, scores)
    canvas.roughen()
    if scores["clefts"] == 2:
        retracted = (canvas.depth_um(Tissue.STROMA) < 2.5) & canvas.patches(share=0.65, grain_um=30)
        canvas.tissue[retracted & (canvas.tissue == Tissue.STROMA)] = Tissue.GLASS
    if core:
        canvas.punch(diameter_um=0.92 * size_um)
    _add_nuclei(canvas, pattern, scores)
    reactive = scores["stromal_reaction"] == 2
    haematoxylin, eosin = rng.uniform(0.88, 1.12, 2)
    staining = Staining(
        Stain.HE,
        stroma=(0.05 * haematoxylin, (0.28 if reactive else 0.34) * eosin),
        cytoplasm=(0.13 * haematoxylin, (0.12 if pattern == "benign" else 0.17) * eosin),
        nucleus=(0.66 * haematoxylin, 0.13 * eosin),
        nucleoli=(0, 0.35, 0.85)[scores["nuclear_grade"] - 1],
        stromal_gaps=3 if reactive else 1,
    )
    sample = render(canvas, staining, mpp=mpp)
    gleason = pattern if pattern == "benign" else f"{pattern}+{pattern}"
    return ProstateSample(sample.field, sample.truth, scores, gleason)


def _benign_glands(canvas: Canvas, scores: dict[str, int]) -> None:
    for centre, radius in canvas.pack((48, 72), gap_um=38):
        outline = canvas.outline(radius, stretch=canvas.rng.uniform(1.1, 1.5), ripple=0.07)
        folds = np.hypot(*canvas.outline(1, stretch=1, ripple=0.11, lobes=9).T)[:, None]
        canvas.fill(centre + outline, Tissue.EPITHELIUM)
        canvas.fill(centre + outline * folds * (1 - 23 / radius), Tissue.LUMEN)


def _separate_glands(canvas: Canvas, scores: dict[str, int]) -> None:
    irregular = scores["gland_roundness"] > 1
    wall_um = 11 if scores["lumen_gland_ratio"] == 1 else 16
    for centre, radius in canvas.pack((22, 35), gap_um=(22, 9, 3)[scores["gland_crowding"] - 1]):
        stretch = canvas.rng.uniform(1.15, 1.45) if irregular else canvas.rng.uniform(1, 1.12)
        outline = canvas.outline(radius, stretch=stretch, ripple=0.05 if irregular else 0.015)
        snouts = np.hypot(*canvas.outline(1, stretch=1, ripple=0.03, lobes=7).T)[:, None]
        canvas.fill(centre + outline, Tissue.EPITHELIUM)
        canvas.fill(centre + outline * snouts * (1 - wall_um / radius), Tissue.LUMEN)


def _fused_glands(canvas: Canvas, scores: dict[str, int]) -> None:
    cribriform = scores["gland_continuity"] == 2
    gap_um = (3 if scores["gland_crowding"] == 2 else -4) - 3 * cribriform
    for centre, radius in canvas.pack((36, 62) if cribriform else (15, 27), gap_um=gap_um):
        ripple = 0.06 if scores["gland_roundness"] == 2 else 0.13
        canvas.fill(centre + canvas.outline(radius, stretch=1.5, ripple=ripple), Tissue.EPITHELIUM)
    room_um = canvas.depth_um(Tissue.EPITHELIUM) - 8
    radii_um = (6, 11) if scores["lumen_gland_ratio"] == 2 else (3, 5.5)
    for centre, radius in canvas.pack(radii_um, gap_um=13 if cribriform else 8):
        if (room := room_um[canvas.pixel_at(centre)]) > 3:
            outline = canvas.outline(min(radius, room), stretch=1.3, ripple=0.07)
            canvas.fill(centre + outline, Tissue.LUMEN)


def _sheets(canvas: Canvas, scores: dict[str, int]) -> None:
    separated = scores["cell_separation"] == 2
    canvas.tissue[canvas.patches(share=0.42 if separated else 0.8, grain_um=70)] = Tissue.EPITHELIUM
    if separated:
        room_um = canvas.depth_um(Tissue.STROMA)
        for centre, radius in canvas.pack((6, 7), gap_um=3):
            if room_um[canvas.pixel_at(centre)] > radius + 2:
                canvas.fill(centre + canvas.outline(radius, stretch=1.2, ripple=0.03), Tissue.EPITHELIUM)


def _add_nuclei(canvas: Canvas, pattern: Pattern, scores: dict[str, int]) -> None:
    shape = _NUCLEI_BY_GRADE[scores["nuclear_grade"]]
    inside = canvas.depth_um(Tissue.EPITHELIUM) > shape.radius_um + 0.5
    base_um = canvas.depth_um(Tissue.EPITHELIUM, Tissue.LUMEN)
    if pattern == "benign":
        canvas.scatter(_BASAL_CELL, (base_um > 1.5) & (base_um < 3), spacing_um=9, along=base_um)
        row = inside & (base_um > 7) & (base_um < 13)
        canvas.scatter(shape, row, spacing_um=5, along=base_um, turn=np.pi / 2)
    elif pattern == 3:
        canvas.scatter(shape, inside & (base_um < 6.5), spacing_um=7, along=base_um, turn=np.pi / 2)
    else:
        canvas.scatter(shape, inside, spacing_um=9.5)
    if scores["stromal_reaction"] == 2:
        canvas.scatter_fibroblasts(_REACTIVE_FIBROBLAST, spacing_um=16)
    else:
        canvas.scatter_fibroblasts(spacing_um=20)
    canvas.scatter(LYMPHOCYTE, canvas.depth_um(Tissue.STROMA) > 3, spacing_um=90)

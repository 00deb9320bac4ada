"""Generated microarray spots of carcinoma, with a nuclear marker in DAB and a haematoxylin counterstain."""

import numpy as np

from acinus.synthetic.canvas import LYMPHOCYTE, Canvas, NucleusShape
from acinus.synthetic.render import Sample, Staining, render
from acinus.tissue.result import WORKING_MPP, NucleusType, Stain, Tissue

DAB_BY_STRENGTH = {1: 0.3, 2: 0.5, 3: 0.9}
_CARCINOMA = NucleusShape(NucleusType.EPITHELIAL, 4.0, variation=0.12, elongation=1.3)
_STAINING = Staining(
    Stain.IHC, stroma=(0.085, 0.012), cytoplasm=(0.13, 0.018), nucleus=(0.42, 0), nucleoli=0.4
)


def ihc_spot(
    *,
    percent_positive: float,
    strength: int,
    seed: int,
    diameter_um: float = 300,
    mpp: float = WORKING_MPP,
    tumour: float = 0.6,
    lymphocytes: float = 0,
    lymphocytes_percent_positive: float = 0,
) -> Sample:
    """A round spot on glass, in a square 1.08 times its diameter. A seed gives the same tissue at any `mpp`.

    `percent_positive` of the epithelial nuclei, to the nearest nucleus, take DAB of `strength` 1 to 3.
    Nests of carcinoma cover the share `tumour` of the spot, and lymphocytes infiltrate about the share
    `lymphocytes` of the stroma: `tumour=0, lymphocytes=1` is lymphoid tissue alone.
    """
    rng = np.random.default_rng(seed)
    canvas = Canvas(rng, size_um=1.08 * diameter_um)
    if tumour:
        canvas.tissue[canvas.patches(share=tumour, grain_um=55)] = Tissue.EPITHELIUM
    canvas.punch(diameter_um=diameter_um)
    canvas.scatter(_CARCINOMA, canvas.depth_um(Tissue.EPITHELIUM) > 4.5, spacing_um=10)
    canvas.scatter_fibroblasts(spacing_um=22)
    if lymphocytes:
        infiltrated = canvas.patches(share=lymphocytes, grain_um=45) & (canvas.depth_um(Tissue.STROMA) > 3)
        canvas.scatter(LYMPHOCYTE, infiltrated, spacing_um=6)

    kinds = np.array(canvas.kinds)
    dab = np.zeros(len(kinds))
    percents = {
        NucleusType.EPITHELIAL: percent_positive,
        NucleusType.INFLAMMATORY: lymphocytes_percent_positive,
    }
    for kind, percent in percents.items():
        rows = np.flatnonzero(kinds == kind)
        stained = rng.permutation(rows)[: round(len(rows) * percent / 100)]
        if len(stained):
            dab[stained] = DAB_BY_STRENGTH[strength] * rng.uniform(0.87, 1.13, len(stained))
    return render(canvas, _STAINING, mpp=mpp, dab=dab)

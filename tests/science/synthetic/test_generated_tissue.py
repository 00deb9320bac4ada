import numpy as np
import pytest

from acinus.synthetic.prostate import PATTERNS, prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.result import NucleusType, Tissue


@pytest.mark.parametrize("pattern", PATTERNS)
def test_nuclei_lie_where_the_truth_says_and_are_dark(pattern):
    sample = prostate_field(pattern=pattern, seed=1, size_um=120)
    truth = sample.truth
    x, y = truth.nuclei.xy.astype(int).T
    assert (truth.labels[y, x] == np.arange(len(x)) + 1).all()
    assert (truth.tissue[y, x][truth.nuclei.type == NucleusType.EPITHELIAL] == Tissue.EPITHELIUM).all()
    assert sample.field.rgb[y, x, 0].mean() < 0.65 * sample.field.rgb[truth.labels == 0, 0].mean()
    assert (truth.tissue == Tissue.LUMEN).any() == (pattern != 5)


def test_a_seed_gives_the_same_tissue_at_any_scale():
    fine, coarse = (prostate_field(pattern=3, seed=4, size_um=100, mpp=mpp) for mpp in (0.25, 1))
    assert (fine.field.rgb.shape, coarse.field.rgb.shape) == ((400, 400, 3), (100, 100, 3))
    np.testing.assert_allclose(fine.truth.nuclei.xy, 4 * coarse.truth.nuclei.xy)


def test_spot_has_the_percentage_asked_for_among_epithelial_nuclei():
    nuclei = ihc_spot(percent_positive=30, strength=2, seed=0, diameter_um=200, lymphocytes=0.5).truth.nuclei
    epithelial = nuclei.type == NucleusType.EPITHELIAL
    assert nuclei.positive.sum() == nuclei.positive[epithelial].sum() == round(0.3 * epithelial.sum())


def test_lymphoid_spot_has_no_epithelium():
    truth = ihc_spot(percent_positive=0, strength=0, seed=0, diameter_um=120, tumour=0, lymphocytes=1).truth
    assert set(truth.nuclei.type) == {NucleusType.STROMAL, NucleusType.INFLAMMATORY}
    assert not (truth.tissue == Tissue.EPITHELIUM).any()

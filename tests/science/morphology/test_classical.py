import numpy as np
import pytest

from acinus.synthetic.prostate import prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.classical import find
from acinus.tissue.result import NucleusType, Stain, Tissue


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_nuclei_lumens_and_epithelium_of_separate_glands_are_found():
    sample = prostate_field(pattern=3, seed=1)
    labels, types, tissue = find(sample.field.rgb, stain=Stain.HE)
    truth = sample.truth
    assert len(types) == labels.max() == pytest.approx(len(truth.nuclei), rel=0.1)
    assert overlap(labels > 0, truth.labels > 0) > 0.75
    assert overlap(tissue == Tissue.LUMEN, truth.tissue == Tissue.LUMEN) > 0.75
    assert overlap(tissue == Tissue.EPITHELIUM, truth.tissue == Tissue.EPITHELIUM) > 0.7


def test_pale_negative_nuclei_are_found_beside_strong_positives():
    spot = ihc_spot(percent_positive=60, strength=3, seed=0, diameter_um=200)
    _, types, tissue = find(spot.field.rgb, stain=Stain.IHC)
    expected = (spot.truth.nuclei.type == NucleusType.EPITHELIAL).sum()
    assert (types == NucleusType.EPITHELIAL).sum() == pytest.approx(expected, rel=0.12)
    assert tissue[0, 0] == Tissue.GLASS


def test_bare_glass_has_nothing():
    _, types, tissue = find(np.full((80, 80, 3), 240, np.uint8), stain=Stain.HE)
    assert len(types) == 0
    assert (tissue == Tissue.GLASS).all()

import numpy as np
import pytest

from acinus.morphology.atypia import atypia
from acinus.morphology.features import FEATURE_NAMES, SIZE_FREE, describe, extract
from acinus.morphology.quantities import QUANTITIES
from acinus.synthetic.prostate import PATTERNS, prostate_field


def features_of(sample):
    return extract(sample.field, sample.truth)


def test_26_quantities_give_at_least_308_features_each_with_its_own_words():
    assert len(QUANTITIES) == 26
    assert len({describe(name) for name in FEATURE_NAMES}) == len(FEATURE_NAMES) >= 308


def test_no_feature_is_a_copy_of_another():
    samples = [
        prostate_field(pattern=p, seed=seed, size_um=size)
        for p in PATTERNS
        for seed, size in enumerate((70, 110, 150, 220))
    ]
    table = np.array([features_of(sample) for sample in samples])
    _, first = np.unique(table.round(6), axis=1, return_index=True)
    assert [name for i, name in enumerate(FEATURE_NAMES) if i not in first] == []


def test_size_free_features_agree_between_a_field_and_a_larger_one():
    small, large = (features_of(prostate_field(pattern=5, seed=2, size_um=size)) for size in (172, 400))
    assert not SIZE_FREE[FEATURE_NAMES.index("nucleus_area_um2.sum")]
    for name in ("nucleus_area_um2.mean", "nuclei_per_mm2.mean", "epithelium_share", "nuclei_entropy.mean"):
        i = FEATURE_NAMES.index(name)
        assert SIZE_FREE[i]
        assert small[i] == pytest.approx(large[i], rel=0.12)


def test_pixels_of_another_size_give_the_same_features():
    fine, working = (
        features_of(prostate_field(pattern=3, seed=1, size_um=120, mpp=mpp)) for mpp in (0.25, 0.5)
    )
    means = [name.endswith(".mean") for name in FEATURE_NAMES]
    np.testing.assert_allclose(fine[means], working[means], rtol=0.05, atol=0.02)


def test_atypia_is_higher_for_fused_glands_and_sheets_than_for_benign_glands():
    benign, _, fused, sheets = (atypia(prostate_field(pattern=pattern, seed=0).truth) for pattern in PATTERNS)
    assert 0 < benign < 0.3 < min(fused, sheets) <= 1

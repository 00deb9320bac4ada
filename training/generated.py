"""Generated tissue, a small share of the crops, so that the demonstration is segmented as it was drawn."""

from acinus.arrays import Rgb
from acinus.synthetic.prostate import PATTERNS, prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.result import Segmentation
from acinus.tissue.stains import balance, white_point

NAME = "generated"
_SEEDS = range(900_000, 900_016)  # far from those of the tests and the demonstration


def samples() -> list[tuple[Rgb, Segmentation]]:
    """White-balanced images on the working grid, with what was drawn in them."""
    drawn = [prostate_field(pattern=PATTERNS[seed % 4], seed=seed, size_um=260) for seed in _SEEDS] + [
        ihc_spot(
            percent_positive=(0, 10, 40, 70, 95)[seed % 5],
            strength=1 + seed % 3,
            seed=seed,
            diameter_um=260,
            tumour=(0, 0.6, 0.4, 0.7)[seed % 4],
            lymphocytes=(1, 0, 0.5, 0.2)[seed % 4],
            lymphocytes_percent_positive=seed % 3 * 15,
        )
        for seed in _SEEDS
    ]
    return [(balance(each.field.rgb, white_point(each.field.rgb)), each.truth) for each in drawn]

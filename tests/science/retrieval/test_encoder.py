import numpy as np
import pytest
import shapely
from PIL import Image

from acinus.errors import AcinusError
from acinus.retrieval import dinov2
from acinus.retrieval.description import Doubt, describe, stack
from acinus.retrieval.encoder import encoder_version, open_encoder
from acinus.retrieval.regions import describe_file, describe_region
from acinus.retrieval.tiles import MOST_TILES, TILE, choose_tiles, restained
from acinus.slides.reader import open_slide
from acinus.synthetic.prostate import prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.stains import PURE_WHITE
from tests.support.matching import write_colour_encoder

GLANDS = prostate_field(pattern=3, seed=0, size_um=170)


def test_tiles_are_few_and_go_where_the_epithelium_is():
    interest = np.zeros((2000, 2000))
    interest[720 : 720 + TILE, 1200 : 1200 + TILE] = 1
    assert choose_tiles(interest) == [(720, 1200)]
    assert len(choose_tiles(np.ones((2000, 2000)))) == MOST_TILES
    assert choose_tiles(np.zeros((TILE + 9, TILE))) == [(0, 0)]


def test_paler_staining_and_tinted_glass_give_the_same_tile():
    tile = np.random.default_rng(0).integers(60, 190, (20, 20, 3)).astype(np.uint8)
    white = np.array([240, 230, 200])
    other = (white * (tile / 255) ** 0.8).round().astype(np.uint8)
    assert restained(other, white) == pytest.approx(restained(tile, PURE_WHITE).astype(int), abs=2)


def test_dinov2_agrees_with_its_reference_implementation(tmp_path):
    """The expected values are those of `transformers.Dinov2Model`, on the same pattern."""
    (tmp_path / dinov2.WEIGHTS).symlink_to(dinov2.download())
    encoder = open_encoder(str(tmp_path))
    pattern = (np.arange(TILE * TILE * 3) ** 2 % 251).reshape(TILE, TILE, 3).astype(np.uint8)
    expected = [0.6415, -0.7001, 0.1561, 0.7113, 0.4826, 0.5772]
    assert encoder.encode_tile(pattern)[::384] == pytest.approx(expected, abs=2e-3)
    assert encoder.version == encoder_version(dinov2.REPOSITORY)


def test_any_onnx_encoder_can_be_plugged_in_and_small_fields_work(tmp_path):
    encoder = open_encoder(str(write_colour_encoder(tmp_path / "colours.onnx")))
    small = prostate_field(pattern=3, seed=0, size_um=80)
    described = describe(small.field, small.truth, encoder)
    assert described.embedding.shape == (6,)
    assert described.embedding[1] < described.embedding[0]  # pink has little green
    assert described.encoder.startswith("onnx-")


@pytest.mark.parametrize(
    ("file", "name", "cause"),
    [
        ("x", "missing", "ACINUS_ENCODER"),
        ("a.onnx", "a.onnx", "no model"),
        (dinov2.WEIGHTS, "", "does not hold"),
    ],
)
def test_unusable_encoder_is_refused_by_its_cause(tmp_path, file, name, cause):
    (tmp_path / file).write_text("not a model")
    with pytest.raises(AcinusError, match=cause):
        open_encoder(str(tmp_path / name))


def test_immunostain_is_doubted_and_h_and_e_is_not():
    spot = ihc_spot(percent_positive=50, strength=2, seed=0, diameter_um=150)
    assert Doubt.COLOUR in describe(spot.field, spot.truth, None).doubts
    assert describe(GLANDS.field, GLANDS.truth, None).doubts == ()


def test_region_ignores_what_lies_outside_it(tmp_path):
    triangle, described = shapely.Polygon([(0, 0), (340, 0), (0, 340)]), []
    for name, corner in [("plain", GLANDS), ("mixed", prostate_field(pattern=5, seed=1, size_um=170))]:
        rgb = GLANDS.field.rgb.copy()
        rgb[230:, 230:] = corner.field.rgb[230:, 230:]
        Image.fromarray(rgb).save(tmp_path / f"{name}.png")
        with open_slide(tmp_path / f"{name}.png", mpp=0.5) as slide:
            described.append(describe_region(slide, triangle, None).morphology)
    whole = describe_file(tmp_path / "mixed.png", mpp=0.5, encoder=None).morphology
    plain, mixed = described
    assert np.abs(mixed - plain).sum() < 0.2 * np.abs(whole - plain).sum()


def test_blank_image_has_no_matches(tmp_path):
    Image.new("RGB", (200, 200), "white").save(tmp_path / "blank.png")
    with pytest.raises(AcinusError, match="No nuclei"):
        describe_file(tmp_path / "blank.png", mpp=0.5, encoder=None)


def test_encoder_that_wants_its_colours_last_is_refused_when_it_is_opened(tmp_path):
    file = write_colour_encoder(tmp_path / "colours.onnx")
    three, eight = bytes.fromhex("0a020803"), bytes.fromhex("0a020808")
    file.write_bytes(file.read_bytes().replace(three + eight + eight, eight + eight + three))
    with pytest.raises(AcinusError, match="1, 3, height, width"):
        open_encoder(str(file))


def test_descriptions_stack_only_if_one_encoder_made_them(tmp_path):
    encoder = open_encoder(str(write_colour_encoder(tmp_path / "colours.onnx")))
    encoded, plain = (describe(GLANDS.field, GLANDS.truth, each) for each in (encoder, None))
    assert stack([encoded, encoded]).embedding.shape == (2, 6)
    with pytest.raises(AcinusError, match="same encoder"):
        stack([encoded, plain])

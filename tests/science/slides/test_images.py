"""Plain images, however they were saved."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from acinus.slides import reader
from acinus.slides.errors import DamagedError, ScaleError, SlideError
from acinus.slides.field import Box, Field
from acinus.slides.formats.streaming import tile_flat_image
from acinus.slides.reader import open_slide
from tests.support.slide_files import PINK, difference, encoded, swapping_profile, tissue

RGB = tissue()
WIDE = RGB.astype(np.uint16)
PLANES = np.moveaxis(RGB, 2, 0)
CMYK = Image.fromarray(RGB).convert("CMYK")
PALETTE = Image.fromarray(RGB).quantize()


def pixels(path, **options):
    with open_slide(path, mpp=0.5, **options) as slide:
        return slide.field().rgb


def with_one_pixel(samples, value):
    samples = samples.copy()
    samples[200, 200] = value
    return samples


SAME_PICTURE = {
    "12-bit TIFF with a hot pixel": lambda path: tifffile.imwrite(path, with_one_pixel(WIDE * 16, 65535)),
    "float TIFF with a NaN": lambda path: tifffile.imwrite(
        path, with_one_pixel(RGB / 255, np.nan), photometric="rgb"
    ),
    "float TIFF a little over white": lambda path: tifffile.imwrite(path, RGB / 254.5, photometric="rgb"),
    "TIFF with a fourth channel that is not opacity": lambda path: tifffile.imwrite(
        path, np.dstack([RGB, 0 * RGB[..., 0]]), photometric="rgb", extrasamples=["unspecified"]
    ),
    "JPEG with wiped EXIF": lambda path: path.write_bytes(
        encoded(RGB, "JPEG", quality=100, exif=b"Exif" + bytes(40))
    ),
    "OME-TIFF with focal planes": lambda path: tifffile.imwrite(
        path,
        np.stack([PLANES, ~PLANES], axis=1),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CZYX"},
    ),
    "16-bit PNG": lambda path: path.write_bytes(imagecodecs.png_encode(WIDE * 257)),
    "12-bit PNG": lambda path: path.write_bytes(
        imagecodecs.png_encode((RGB * (4095 / 255)).astype(np.uint16))
    ),
    "palette PNG": lambda path: PALETTE.save(path, "PNG"),
    "opaque PNG": lambda path: Image.fromarray(RGB).convert("RGBA").save(path, "PNG"),
    "BMP": lambda path: Image.fromarray(RGB).save(path, "BMP"),
    "WebP": lambda path: Image.fromarray(RGB).save(path, "WebP", lossless=True),
    "JPEG 2000": lambda path: Image.fromarray(RGB).save(path, "JPEG2000"),
    "CMYK JPEG": lambda path: CMYK.save(path, "JPEG", quality=100),
    "progressive JPEG": lambda path: Image.fromarray(RGB).save(path, "JPEG", quality=100, progressive=True),
    "16-bit TIFF": lambda path: tifffile.imwrite(path, WIDE * 257, byteorder=">"),
    "12-bit tiled TIFF": lambda path: tifffile.imwrite(path, WIDE * 16, tile=(64, 64)),
    "float TIFF": lambda path: tifffile.imwrite(path, (RGB / 255).astype(np.float32), photometric="rgb"),
    "planar TIFF": lambda path: tifffile.imwrite(path, PLANES, photometric="rgb", rowsperstrip=50),
    "planar tiled TIFF": lambda path: tifffile.imwrite(path, PLANES, photometric="rgb", tile=(80, 80)),
    "CMYK TIFF": lambda path: CMYK.save(path, "TIFF"),
    "palette TIFF": lambda path: PALETTE.save(path, "TIFF", compression="tiff_lzw"),
    "OME-TIFF with a page a colour": lambda path: tifffile.imwrite(
        path, PLANES, ome=True, photometric="minisblack", metadata={"axes": "CYX"}
    ),
}


@pytest.mark.parametrize("kind", SAME_PICTURE)
def test_any_depth_and_layout_gives_the_picture_of_8_bit_rgb(kind, tmp_path):
    SAME_PICTURE[kind](tmp_path / "image")
    assert difference(pixels(tmp_path / "image"), RGB) < 1


def fluorescent():
    rgb = np.zeros_like(RGB)
    rgb[..., 2] = np.where(RGB[..., 0] < 150, 220, 10)
    return rgb


GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
REFUSED = {
    "truncated JPEG": ("truncated", lambda path: path.write_bytes(encoded(RGB, "JPEG")[:4000])),
    "truncated PNG": ("truncated", lambda path: path.write_bytes(encoded(RGB)[:4000])),
    "truncated TIFF": ("truncated", lambda path: path.write_bytes(encoded(RGB, "TIFF")[:4000])),
    "PDF": ("PDF", lambda path: path.write_bytes(b"%PDF-1.7\n")),
    "text": ("not an image", lambda path: path.write_text("case,image\n")),
    "empty": ("empty", lambda path: path.touch()),
    "absent": ("No such file", lambda path: None),
    "grey JPEG": ("greyscale", lambda path: path.write_bytes(encoded(GREY, "JPEG"))),
    "grey TIFF": ("greyscale", lambda path: tifffile.imwrite(path, GREY)),
    "grey saved as RGB": ("greyscale", lambda path: path.write_bytes(encoded(cv2.merge([GREY] * 3)))),
    "fluorescence saved as RGB": ("fluorescence", lambda path: path.write_bytes(encoded(fluorescent()))),
    "five channels": (
        "fluorescence",
        lambda path: tifffile.imwrite(path, np.stack([GREY] * 5), ome=True, metadata={"axes": "CYX"}),
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_unusable_file_is_refused_by_its_cause_and_not_for_its_scale(kind, tmp_path):
    cause, write = REFUSED[kind]
    write(path := tmp_path / "Jane Doe.tif")
    with pytest.raises(SlideError, match=cause) as refusal, open_slide(path) as slide:
        slide.field()
    assert "Doe" not in str(refusal.value)


@pytest.mark.parametrize("shade", [0, 200, 255])
def test_blank_image_is_not_taken_for_greyscale_or_fluorescence(shade, tmp_path):
    (tmp_path / "blank").write_bytes(encoded(np.full_like(RGB, shade)))
    assert (pixels(tmp_path / "blank") == (shade or 255)).all()


@pytest.mark.parametrize(("options", "cause"), [({}, "no scale"), ({"dpi": (72, 72)}, "353 µm/px")])
def test_missing_or_print_scale_is_asked_for(options, cause, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(encoded(RGB, "JPEG", **options))
    with open_slide(path) as slide, pytest.raises(ScaleError, match=cause):
        slide.field()


def test_scale_comes_from_the_file_unless_one_is_given(tmp_path):
    path = tmp_path / "a.ome.tif"
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeY": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    tifffile.imwrite(path, RGB, metadata=sizes)
    with open_slide(path) as slide, open_slide(path, mpp=1) as corrected:
        assert (slide.mpp, slide.mpp_source, slide.field().rgb.shape) == (0.25, "file", (128, 192, 3))
        assert (corrected.mpp_source, corrected.field().rgb.shape) == ("entered", (512, 768, 3))


@pytest.mark.parametrize("mpp", [0, -1, float("nan"), 353])
def test_impossible_scale_is_refused(mpp, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    with pytest.raises(ScaleError, match="not possible"):
        open_slide(tmp_path / "a.tif", mpp=mpp)


def test_same_tissue_at_three_scales_gives_the_same_field_and_a_coarser_one_is_refused(tmp_path):
    for mpp in (0.25, 0.5, 1.0, 2.0):
        resized = cv2.resize(RGB, None, fx=0.5 / mpp, fy=0.5 / mpp, interpolation=cv2.INTER_AREA)
        (path := tmp_path / "a.jpg").write_bytes(encoded(resized, "JPEG", quality=98, subsampling=0))
        with open_slide(path, mpp=mpp) as slide:
            if mpp <= 1:
                assert difference(slide.field().rgb, RGB) < 1.5
            else:
                with pytest.raises(ScaleError, match="too coarse"):
                    slide.field()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_turns_pixels_boxes_and_pyramid_alike(kind, orientation, tmp_path):
    image = Image.fromarray(RGB)
    image.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    image.save(
        path := tmp_path / "a", kind, exif=image.getexif(), **({"quality": 100} if kind == "JPEG" else {})
    )
    tile_flat_image(path, tmp_path / "pyramid.tif")
    for tiled in (None, tmp_path / "pyramid.tif"):
        with open_slide(path, pyramid=tiled) as slide:
            assert difference(slide.read(Box(20, 60, 100, 150), (100, 150)), upright[60:210, 20:120]) < 1.5


def test_colour_profile_changes_what_is_shown_and_never_what_is_measured(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encoded(RGB, icc_profile=swapping_profile()))
    with open_slide(path, mpp=0.5) as slide:
        assert difference(slide.field().rgb, RGB) == 0
        assert difference(slide.view(slide.box, (384, 256)), RGB[..., ::-1].copy()) < 1
        assert difference(slide.thumbnail(384), RGB[..., ::-1].copy()) < 1


def test_transparent_and_black_margins_are_glass_but_a_black_nucleus_stays(tmp_path):
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    rgba[:, :60] = 0
    rgba[200:, 300:, :3] = rgba[-5:, :, :3] = rgba[100:120, 150:170, :3] = 0
    (tmp_path / "a").write_bytes(encoded(rgba))
    rgb = pixels(tmp_path / "a")
    assert rgb[:, :60].min() == rgb[200:, 300:].min() == rgb[-5:].min() == 255
    assert rgb[100:120, 150:170].max() == 0


def test_box_beyond_the_edge_is_padded_with_glass(tmp_path):
    (tmp_path / "a").write_bytes(encoded(np.full_like(RGB, PINK)))
    with open_slide(tmp_path / "a", mpp=0.5) as slide:
        rgb = slide.field(Box(-10, 250, 30, 20)).rgb
    assert (rgb[:6, 10:] == PINK).all()
    assert rgb[6:].min() == rgb[:, :10].min() == 255


def test_image_too_large_for_memory_is_read_through_a_pyramid(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_PIXELS_IN_MEMORY", 1000)
    large = tissue(1200, 600)
    (path := tmp_path / "a.png").write_bytes(encoded(large, compress_level=1))
    with open_slide(path, mpp=0.5) as slide:
        assert [level.width for level in slide.source.levels] == [1200, 600, 300, 150]
        assert difference(slide.field().rgb, large) == 0
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(DamagedError):
        open_slide(path)


def test_reading_in_blocks_gives_the_picture_of_reading_at_once(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(encoded(RGB))
    monkeypatch.setattr(reader, "BLOCK_SIDE", 100)
    with open_slide(tmp_path / "a") as slide:
        assert difference(slide.thumbnail(96), cv2.resize(RGB, (96, 64), interpolation=cv2.INTER_AREA)) < 0.1


@pytest.mark.parametrize(
    "image",
    [RGB / 255, WIDE * 257, np.dstack([RGB, np.full_like(GREY, 255)]), Image.fromarray(RGB)],
    ids=["float", "16-bit", "RGBA", "Pillow"],
)
def test_array_of_any_depth_gives_the_field_of_8_bit_rgb(image):
    assert difference(Field.from_array(image, mpp=0.5).rgb, RGB) == 0


@pytest.mark.parametrize(
    ("image", "mpp", "cause"),
    [(GREY, 0.5, "greyscale"), (PLANES, 0.5, "shape"), (RGB[:0], 0.5, "shape"), (RGB, 0, "not possible")],
    ids=["grey", "planes", "empty", "no scale"],
)
def test_unusable_array_is_refused_by_its_cause(image, mpp, cause):
    with pytest.raises(SlideError, match=cause):
        Field.from_array(image, mpp=mpp)


def test_box_without_area_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(encoded(RGB))
    with open_slide(tmp_path / "a", mpp=0.5) as slide, pytest.raises(SlideError, match="width and height"):
        slide.field(Box(50, 50, -20, 20))

"""Writing a tiled, pyramidal TIFF through libvips, which never holds a whole image in memory."""

from pathlib import Path
from typing import Any

from acinus.arrays import Rgb
from acinus.slides.formats.detect import decoding

TILE_SIDE = 256


def tile_flat_image(path: Path, pyramid: Path) -> None:
    """Stream an image into a pyramid, upright and without loss."""
    import pyvips

    with decoding():
        image = pyvips.Image.new_from_file(path, access="sequential", fail_on="truncated")
        if image.get_typeof("orientation") and image.get("orientation") != 1:
            # Turning needs random access, for which libvips spools the image to disk.
            image = pyvips.Image.new_from_file(path, fail_on="truncated").autorot()
        _save(image, pyramid)


def tile_array(rgb: Rgb, pyramid: Path) -> None:
    import pyvips

    _save(pyvips.Image.new_from_array(rgb, interpretation="srgb"), pyramid)


def _save(image: Any, pyramid: Path) -> None:
    tiles = {"tile": True, "tile_width": TILE_SIDE, "tile_height": TILE_SIDE}
    image.tiffsave(pyramid, pyramid=True, bigtiff=True, compression="deflate", level=1, keep="icc", **tiles)

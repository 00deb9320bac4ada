"""An image encoder's features, from a few tiles of a field.

An encoder is named by `facebook/dinov2-small`, by a folder with that model's `model.safetensors`, by the path
of any ONNX file that takes one RGB image, or by `none`.
"""

import hashlib
import logging
import threading
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acinus.arrays import FloatArray, Mask, Rgb
from acinus.errors import AcinusError
from acinus.inference import OrtValue, Session, open_session, session_options
from acinus.retrieval import dinov2
from acinus.tissue.grids import resized
from acinus.tissue.stains import optical_density, white_point

NONE = "none"
TILE = 336  # pixels of the working grid: 168 µm
MOST_TILES = 4
MOST_FEATURES = 8192
_RECIPE = 1  # raise it when a change here alters the features
_STRIDE = 24
_USUAL_DENSITY = np.array([0.17, 0.33, 0.2])
_LEAST_DENSITY = 0.065
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_RETRY_SECONDS = 300
_opening = threading.Lock()
log = logging.getLogger(__name__)


class Encoder:
    """Threads may share one."""

    def __init__(self, session: Session, version: str) -> None:
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type != "tensor(float)":
            raise AcinusError("An encoder must take one float32 input of shape (1, 3, height, width).")
        self.version = version
        self._session, self._input = session, inputs[0].name
        self._shape = tuple(side if isinstance(side, int) else TILE for side in inputs[0].shape[2:])

    def encode_tile(self, tile: Rgb) -> FloatArray:
        """The first output as it is, or the mean and standard deviation of its tokens or maps."""
        image = (resized(tile, self._shape) / np.float32(255) - _IMAGENET_MEAN) / _IMAGENET_SPREAD
        output = self._session.run(None, {self._input: image.transpose(2, 0, 1)[None].copy()})[0][0]
        if output.ndim > 1:
            tokens = output if output.ndim == 2 else output.reshape(len(output), -1).T
            output = np.concatenate([tokens.mean(axis=0), tokens.std(axis=0)])
        if output.size > MOST_FEATURES or not np.isfinite(output).all():
            raise AcinusError(f"An encoder must give finite numbers, and at most {MOST_FEATURES:,} features.")
        return output

    def encode(self, rgb: Rgb, interest: FloatArray | Mask) -> FloatArray:
        """The mean over the tiles richest in `interest`. Both arrays lie on the working grid.

        Each tile is summarised alone, so a whole core and a single field give comparable features.
        """
        white, corners = white_point(rgb), choose_tiles(_at_least_a_tile(interest))

        def tile_at(y: int, x: int) -> Rgb:
            return restained(_at_least_a_tile(rgb[y : y + TILE, x : x + TILE]), white)

        tiles = [tile_at(*corner) for corner in corners]
        if len(corners) == 1:
            # The features depend on which way is up, and on where the encoder's patches fall.
            # A second view averages some of that out.
            shifted = np.minimum(np.add(corners[0], dinov2.PATCH // 2), np.subtract(interest.shape, 1))
            tiles.append(tile_at(*shifted).transpose(1, 0, 2).copy())
        return np.mean([self.encode_tile(tile) for tile in tiles], axis=0)


def _at_least_a_tile(image: NDArray[Any]) -> NDArray[Any]:
    """Mirroring fills a small field with more of the same tissue, where white would look like lumen."""
    padding = [(0, max(TILE - side, 0) if axis < 2 else 0) for axis, side in enumerate(image.shape)]
    return np.pad(image, padding, "symmetric")


def restained(tile: Rgb, white: FloatArray) -> Rgb:
    """The tile on white glass, with the mean density of its tissue in each colour that of a usual H&E."""
    density = optical_density(tile, white)
    stained = density[density.mean(axis=-1) > _LEAST_DENSITY]
    if len(stained):
        density *= _USUAL_DENSITY / np.maximum(stained.mean(axis=0), _LEAST_DENSITY / 2)
    return (255 * 10**-density).round().astype(np.uint8)


def choose_tiles(interest: FloatArray | Mask) -> list[tuple[int, int]]:
    """The top left corners (y, x) of up to MOST_TILES tiles, each holding the most that earlier ones left."""
    height, width = (side // _STRIDE for side in interest.shape)
    left = resized(interest[: height * _STRIDE, : width * _STRIDE].astype(np.float32), (height, width))
    span = TILE // _STRIDE
    rows, columns = height - span + 1, width - span + 1
    corners, first = [], None
    for _ in range(MOST_TILES):
        held = cv2.blur(left, (span, span), anchor=(0, 0))[:rows, :columns]
        y, x = divmod(int(held.argmax()), columns)
        if first is None:
            first = held[y, x]
        elif held[y, x] <= 0.4 * first:
            break
        corners.append((y * _STRIDE, x * _STRIDE))
        left[y : y + span, x : x + span] = 0
    return corners


def encoder_version(name: str) -> str:
    """What the features of this encoder are stored under; empty for none. It loads no model."""
    if name == NONE:
        return ""
    if name == dinov2.REPOSITORY:
        return f"dinov2-small-{dinov2.SHA256[:8]}-{_RECIPE}"
    file = _file_of(name)
    kind = "onnx" if file.suffix == ".onnx" else "dinov2-small"
    return f"{kind}-{_checksum(file, file.stat().st_mtime_ns)[:8]}-{_RECIPE}"


def open_encoder(name: str) -> Encoder | None:
    """None if none is wanted, or if the hub cannot be reached; then morphology alone describes images."""
    if name == NONE:
        return None
    with _opening:
        file = _from_hub(time.monotonic() // _RETRY_SECONDS) if name == dinov2.REPOSITORY else _file_of(name)
        return _load(file, encoder_version(name)) if file else None


def _file_of(name: str) -> Path:
    path = Path(name).expanduser()
    file = path if path.suffix == ".onnx" else path / dinov2.WEIGHTS
    if not file.is_file():
        raise AcinusError(
            f"ACINUS_ENCODER must be {dinov2.REPOSITORY}, a folder with its {dinov2.WEIGHTS}, "
            f"an existing .onnx file, or {NONE}."
        )
    return file


@cache
def _checksum(file: Path, _modified: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _from_hub(_period: float) -> Path | None:
    """Remembered for a period, so that without a network not every image waits for a time-out."""
    try:
        return dinov2.download()
    except dinov2.Unreachable as error:
        log.warning("%s Images are described by their morphology alone.", error)
        return None


@lru_cache(maxsize=1)
def _load(file: Path, version: str) -> Encoder:
    options, model = session_options(), file
    if file.suffix != ".onnx":
        weights = dinov2.read_weights(file)
        values = [OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
        model = dinov2.GRAPH
    try:
        return Encoder(open_session(model, options), version)
    except AcinusError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise AcinusError(
            f"The encoder is no model that can be run here ({type(error).__name__})."
        ) from error

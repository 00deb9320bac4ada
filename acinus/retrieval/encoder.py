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

import numpy as np

from acinus.arrays import FloatArray, Mask, Rgb
from acinus.errors import AcinusError
from acinus.inference import OrtValue, Session, open_session, session_options
from acinus.retrieval import dinov2
from acinus.retrieval.tiles import TILE, tiles_of
from acinus.tissue.grids import resized

NONE = "none"
MOST_FEATURES = 8192
_RECIPE = 1  # raise it when a change here or in `tiles` alters the features
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_RETRY_SECONDS = 300
_opening = threading.Lock()
log = logging.getLogger(__name__)


class Encoder:
    """Threads may share one."""

    def __init__(self, session: Session, version: str) -> None:
        inputs = session.get_inputs()
        if len(inputs) != 1 or inputs[0].type != "tensor(float)" or not _takes_an_image(inputs[0].shape):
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
        return np.mean([self.encode_tile(tile) for tile in tiles_of(rgb, interest)], axis=0)


def _takes_an_image(shape: list[int | str | None]) -> bool:
    """A side that is not a number takes any size."""
    fixed = [side if isinstance(side, int) else wanted for side, wanted in zip(shape, (1, 3), strict=False)]
    return len(shape) == 4 and fixed == [1, 3]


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

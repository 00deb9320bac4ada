"""DINOv2-small without PyTorch: a shipped graph with no weights, filled from the publisher's safetensors."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import safetensors
import safetensors.numpy

from acinus.arrays import FloatArray
from acinus.errors import AcinusError

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
GRAPH = Path(__file__).with_name("dinov2.onnx")

SIDE, PATCH, WIDTH = 336, 14, 384
BLOCKS = (6, 9, 12)  # whose tokens are the output
POSITIONS = "embeddings.position_embeddings"


class Unreachable(AcinusError):
    """The weights are not on this machine, and the hub did not supply them."""


def download() -> Path:
    """The pinned weights. Once they are in the hub client's cache, nothing more is asked of the network."""
    from huggingface_hub import hf_hub_download

    with suppress(OSError):
        return Path(hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION, local_files_only=True))
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION))
    except Exception as error:  # the client passes on the errors of whichever transport it uses
        raise Unreachable(f"{REPOSITORY} could not be downloaded ({type(error).__name__}).") from error


def read_weights(file: Path) -> dict[str, FloatArray]:
    """The weights that the graph uses, with the position embeddings resampled to its grid."""
    try:
        weights = safetensors.numpy.load_file(file)
        positions = weights[POSITIONS].reshape(-1, WIDTH)
        maps = positions[1:].T.reshape(WIDTH, 37, 37)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise AcinusError(f"The encoder's {WEIGHTS} does not hold the weights of {REPOSITORY}.") from error
    grid = (SIDE // PATCH, SIDE // PATCH)
    resampled = np.stack(
        [cv2.resize(map_, grid, interpolation=cv2.INTER_CUBIC).ravel() for map_ in maps], axis=1
    )
    weights[POSITIONS] = np.vstack([positions[:1], resampled])[None]
    unused = ("layernorm.", "embeddings.mask_token")
    return {name: array for name, array in weights.items() if not name.startswith(unused)}

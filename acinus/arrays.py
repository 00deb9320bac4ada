"""Names for the kinds of array that the science passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]  # (height, width, 3)
ByteArray = NDArray[np.uint8]
Labels = NDArray[np.int32]  # (height, width); 0 is the background
Mask = NDArray[np.bool_]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]

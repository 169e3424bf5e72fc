"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's annotations lose the element type, so the first two state it by name only.
Pixels: TypeAlias = NDArray[Any]  # uint8, (height, width) or (height, width, channels)
Floats: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

"""The one resize kernel, which the networks are trained on and every client repeats."""

import cv2
import numpy as np

from edgeretina.arrays import Pixels


def resize(pixels: Pixels, size_wh: tuple[int, int], max_halvings: int = 8) -> Pixels:
    """Bilinear. That aliases past 2×, so a larger step goes to a power-of-two multiple of `size_wh` and halves from it.

    This is several times faster than INTER_AREA. With few `max_halvings`, the cost does not grow with the input.
    """
    (width, height), (target_width, target_height) = pixels.shape[1::-1], size_wh
    if max_halvings and (width > 2 * target_width or height > 2 * target_height):
        doubled = tuple(
            2 * target if side > 2 * target else target for side, target in zip((width, height), size_wh, strict=True)
        )
        pixels = resize(pixels, (doubled[0], doubled[1]), max_halvings - 1)
    return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_LINEAR)


def resize_map(levels: Pixels, size_wh: tuple[int, int]) -> Pixels:
    """`resize` to within a level, for a plane that no network reads. From OpenCV 5, a warp takes half the time."""
    step_x, step_y = levels.shape[1] / size_wh[0], levels.shape[0] / size_wh[1]
    if max(step_x, step_y) > 2 or cv2.getVersionMajor() < 5:
        return resize(levels, size_wh)
    to_source = np.array([[step_x, 0, (step_x - 1) / 2], [0, step_y, (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(levels, to_source, size_wh, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def pad_to_square(pixels: Pixels, side: int) -> Pixels:
    """Black to the right and below."""
    return cv2.copyMakeBorder(pixels, 0, side - pixels.shape[0], 0, side - pixels.shape[1], cv2.BORDER_CONSTANT)

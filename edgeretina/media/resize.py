"""The one resize kernel, which the networks are trained on and every client repeats."""

import cv2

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


def pad_to_square(pixels: Pixels, side: int) -> Pixels:
    """Black to the right and below."""
    return cv2.copyMakeBorder(pixels, 0, side - pixels.shape[0], 0, side - pixels.shape[1], cv2.BORDER_CONSTANT)

"""Moving pictures between frames. A matrix is 3×3 and, as in OpenCV, counts from the centre of the first pixel."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import Box, Transform

ALIASES_BELOW = 0.75  # a picture that shrinks more than this is smoothed first


def to_input(transform: Transform) -> Floats:
    (scale_x, scale_y), (x, y) = transform.scale_xy, transform.to_input(0.5, 0.5)
    return np.array([[scale_x, 0, x - 0.5], [0, scale_y, y - 0.5], [0, 0, 1]])


def centring(point: Floats, side: int, scale: float, angle: float = 0.0) -> Floats:
    """Scales and turns about `point`, and brings it to the middle of a square of `side`."""
    linear = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.vstack([np.column_stack([linear, (side - 1) / 2 - linear @ point]), (0, 0, 1)])


def moved(points: Floats, matrix: Floats) -> Floats:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def scale_of(matrix: Floats) -> float:
    return float(np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])))


def source_box(matrix: Floats, size_wh: tuple[int, int], source_wh: tuple[int, int]) -> Box:
    """The part of a picture of `source_wh` that `matrix` brings into one of `size_wh`."""
    corners = moved(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size_wh, np.linalg.inv(matrix))
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0) + 1
    return Box.covering(left, top, right, bottom, source_wh)


def warp(pixels: Pixels, matrix: Floats, size_wh: tuple[int, int], kernel: int = cv2.INTER_LINEAR) -> Pixels:
    """Black where `pixels` has nothing to show."""
    if (scale := scale_of(matrix)) < ALIASES_BELOW:
        used = source_box(matrix, size_wh, (pixels.shape[1], pixels.shape[0]))
        pixels = cv2.GaussianBlur(pixels[used.slices], (0, 0), 0.4 / scale)
        matrix = matrix @ to_input(Transform(used, used.size_wh))
    return cv2.warpAffine(pixels, matrix[:2], size_wh, flags=kernel)

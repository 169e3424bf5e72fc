"""Lines given as rows of (x, y)."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import SUBPIXEL_BITS


def distances_along(points: Floats) -> Floats:
    return np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])


def resample(points: Floats, spacing: float) -> Floats:
    """At even steps, with both ends kept. Columns after x and y are carried along."""
    along = distances_along(points[:, :2])
    steps = np.linspace(0, along[-1], max(round(along[-1] / spacing), 1) + 1)
    return np.stack([np.interp(steps, along, column) for column in points.T], axis=1)


def smooth(points: Floats, sigma: float) -> Floats:
    """Without the pixel grid's steps, which lengthen a slanted line by up to 8%. `sigma` is in points.

    What a Gaussian takes off a bend is smoothed and put back, so that bends keep their depth.
    """
    margin = round(6 * sigma)
    padded = np.pad(points, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    blurred = cv2.GaussianBlur(padded, (1, 0), 0, sigmaY=sigma)
    restored: Floats = blurred + cv2.GaussianBlur(padded - blurred, (1, 0), 0, sigmaY=sigma)
    return restored[margin:-margin]


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.hypot(vectors[..., :1], vectors[..., 1:]), 1e-9)
    return scaled


def normals(points: Floats) -> Floats:
    across: Floats = unit(np.gradient(points, axis=0))[:, ::-1] * (1, -1)
    return across


def draw(plane: Pixels, points: Floats, value: int, thickness: float = 1) -> None:
    line = (points * 2**SUBPIXEL_BITS).round().astype(np.int32)
    cv2.polylines(plane, [line], False, value, max(round(thickness), 1), shift=SUBPIXEL_BITS)

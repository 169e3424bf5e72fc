"""The last fraction of a pixel of a registration, from the picture itself: a network's maps jitter with noise."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels

SAMPLES = 5000
SURROUND_PX = 15
GLINT_CONTRAST = 0.2  # anything this much brighter than its surround is a reflection


def contrast_of(luma: Pixels | Floats) -> Floats:
    """Each pixel against its surround, which flicker and uneven light leave alone."""
    fine = cv2.GaussianBlur(luma.astype(np.float32), (5, 5), 1)
    surround = cv2.blur(fine, (SURROUND_PX, SURROUND_PX))
    return cv2.divide(fine - surround, surround + 8)


def clear_of_glints(contrast: Floats) -> Mask:
    glints = cv2.dilate((contrast > GLINT_CONTRAST).view(np.uint8), np.ones((SURROUND_PX, SURROUND_PX), np.uint8))
    return np.asarray(glints == 0)


class Template:
    """The vessels' walls in a mean of registered frames."""

    def __init__(self, contrast: Floats, vessels: Pixels) -> None:
        slope_y, slope_x = np.gradient(contrast)
        rows, columns = np.nonzero((cv2.dilate(vessels, np.ones((5, 5), np.uint8)) > 100) & clear_of_glints(contrast))
        chosen = slice(None, None, len(rows) // SAMPLES + 1)
        rows, columns = rows[chosen], columns[chosen]
        self._places = np.column_stack([columns, rows]).astype(np.float32)[None]
        across, down, self._values = (plane[rows, columns] for plane in (slope_x, slope_y, contrast))
        growth, turn = across * columns + down * rows, down * columns - across * rows
        self._effects = np.stack([growth, turn, across, down, self._values, np.ones(len(rows))])

    def fit(self, contrast: Floats, steps: int) -> Floats:
        """The small similarity that brings `contrast` onto the template, by robust Gauss-Newton steps."""
        total, gain = np.eye(3), 1.0
        for _ in range(steps if len(self._values) else 0):
            places = cv2.transform(self._places, np.linalg.inv(total)[:2])
            misfit = cv2.remap(contrast, places, None, cv2.INTER_LINEAR)[0] / gain - self._values
            weighted = self._effects / (1 + (misfit / (2.5 * np.median(np.abs(misfit)) + 1e-6)) ** 2) ** 2
            growth, turn, x, y, extra, _ = np.linalg.lstsq(weighted @ self._effects.T, weighted @ misfit, 1e-14)[0]
            total = np.array([[1 + growth, -turn, x], [turn, 1 + growth, y], [0, 0, 1]]) @ total
            gain *= max(1 + extra, 0.3)
        return total

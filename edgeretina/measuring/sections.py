"""Cuts across a vessel, read to a fraction of a pixel."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels

ROWS_AT_ONCE = 16_000  # OpenCV's remap stops at 2**15


def sample(plane: Pixels, places: Floats) -> Pixels:
    """Bilinear, at (rows, columns, 2) places given as (x, y) indices; 0 outside."""
    xs, ys = np.moveaxis(places.astype(np.float32, copy=False), 2, 0)
    parts = (slice(start, start + ROWS_AT_ONCE) for start in range(0, len(places), ROWS_AT_ONCE))
    return np.concatenate([cv2.remap(plane, xs[part], ys[part], cv2.INTER_LINEAR) for part in parts])


def distances_to_wall(plane: Pixels, points: Floats, directions: Floats, reach: float) -> Floats:
    """Through a 0/255 mask. NaN where the wall is past `reach`, or is the picture's edge.

    Each is the integral of the interpolated mask, so along a slanted wall the pixels' steps average out.
    """
    step = max(reach / 48, 0.5)
    offsets = np.arange(step / 2, reach + step, step)
    profiles = sample(plane, points[:, None] + offsets[:, None] * directions[:, None])
    lowest = np.minimum.accumulate(profiles, axis=1)
    # Once the mask has fallen by half, whatever rises again is a neighbour.
    beyond = np.logical_or.accumulate((lowest == 0) | ((lowest < 128) & (profiles > lowest)), axis=1)
    distances = profiles.sum(axis=1, where=~beyond) * (step / 255)
    walls = points + directions * (distances[:, None] + 0.5)
    in_picture = ((walls > -0.5) & (walls < np.array(plane.shape[::-1]) - 0.5)).all(axis=1)
    return np.where(beyond[:, -1] & in_picture, distances, np.nan)


def typical_width(widths: Floats) -> float:
    """The mean of those near the median, which alone would stick to whole pixels. NaN if there are none."""
    known = np.sort(widths[np.isfinite(widths)])
    if not known.size:
        return np.nan
    median = known[len(known) // 2]
    return float(known[abs(known - median) <= max(1.5, 0.25 * median)].mean())

"""Cuts across a vessel, read to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels

ROWS_AT_ONCE = 16_000  # OpenCV's remap stops at 2**15


@dataclass(frozen=True)
class Rays:
    """What lies between each point and the vessel's wall, in one direction."""

    length: Floats  # NaN where the wall was not reached, or is the picture's edge
    artery: Floats  # how much of the way is artery and not vein
    vein: Floats


def cast(planes: Pixels, points: Floats, directions: Floats, reach: float) -> Rays:
    """`planes` are vessel, artery only and vein only, each 0/255.

    A length is the integral of the interpolated mask, so along a slanted wall the pixels' steps average out.
    """
    step = max(reach / 48, 0.5)
    offsets = np.arange(step / 2, reach + step, step, dtype=np.float32)
    places = points[:, None].astype(np.float32) + offsets[:, None] * directions[:, None].astype(np.float32)
    parts = np.split(places, range(ROWS_AT_ONCE, len(places), ROWS_AT_ONCE))
    samples = np.concatenate([cv2.remap(planes, part, None, cv2.INTER_LINEAR) for part in parts])  # type: ignore[call-overload]
    vessel = samples[..., 0]
    lowest = np.minimum.accumulate(vessel, axis=1)
    # Once the mask has fallen by half, whatever rises again is a neighbour.
    beyond = np.logical_or.accumulate((lowest == 0) | ((lowest < 128) & (vessel > lowest)), axis=1)
    length, artery, vein = np.einsum("ns,nsc->cn", ~beyond * np.float32(step / 255), samples)
    walls = points + directions * (length[:, None] + 0.5)
    in_picture = ((walls > -0.5) & (walls < np.array(planes.shape[1::-1]) - 0.5)).all(axis=1)
    return Rays(np.where(beyond[:, -1] & in_picture, length, np.nan), artery, vein)


def typical_width(widths: Floats) -> float:
    """The mean of those near the median, which alone would stick to whole pixels. NaN if there are none."""
    known = np.sort(widths[np.isfinite(widths)])
    if not known.size:
        return np.nan
    median = known[len(known) // 2]
    return float(known[abs(known - median) <= max(1.5, 0.25 * median)].mean())

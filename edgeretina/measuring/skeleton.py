"""Centrelines, by Guo and Hall's two-pass thinning (1989). scikit-image has it too, but is not in the base install."""

import cv2
import numpy as np

from edgeretina.arrays import Mask, Pixels

# Each neighbour is one bit of a pixel's code, anticlockwise from the east.
_NEIGHBOUR_BITS = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)


def _kept_codes(first_neighbour: int) -> Pixels:
    """For each of the 256 codes, 1 if the pixel survives the pass that peels from this neighbour's side."""
    around = np.roll((np.arange(256) >> np.arange(8)[:, None]) & 1, -first_neighbour, axis=0).astype(bool)
    sides, corners = around[::2], around[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    joins_nothing = (~sides & (corners | next_sides)).sum(0) == 1
    neighbours = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    exposed = ~((around[1] | around[2] | ~around[7]) & around[0])
    kept: Pixels = ~(joins_nothing & (neighbours >= 2) & (neighbours <= 3) & exposed)
    return kept.astype(np.uint8)


_PASSES = _kept_codes(0), _kept_codes(4)


def skeleton(mask: Mask) -> Mask:
    """`mask` thinned to lines one pixel wide, with its connections and ends kept."""
    lines: Pixels = mask.astype(np.uint8)
    before = -1
    while (remaining := cv2.countNonZero(lines)) != before:
        before = remaining
        for kept in _PASSES:
            lines &= cv2.LUT(cv2.filter2D(lines, -1, _NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT), kept)
    return lines.view(bool)

"""Both kinds of vessel in one uint8 plane."""

from __future__ import annotations

import numpy as np

from edgeretina.arrays import Floats, Pixels

ARTERY, VEIN = 1, 2  # as in RVD's labels. They are bits, so a crossing is 3

_LEANINGS = np.array([0.0, 1.0, -1.0, 0.0])


def labels_at(labels: Pixels, places: Floats) -> Pixels:
    """At the pixels nearest to (..., 2) places given as (x, y) indices."""
    nearest = places.round().astype(int).clip(0, np.array(labels.shape[::-1]) - 1)
    found: Pixels = labels[nearest[..., 1], nearest[..., 0]]
    return found


def leanings(labels: Pixels, places: Floats) -> Floats:
    """1 on an artery, -1 on a vein, and 0 on both or neither."""
    return _LEANINGS[labels_at(labels, places)]

"""The measuring zone, from the disc's mask."""

from __future__ import annotations

import math

import cv2
import numpy as np

from edgeretina.arrays import Mask
from edgeretina.measuring.figures import Unmeasurable, Zone

INNER_RADII, OUTER_RADII = 2, 3  # Knudtson et al. 2003
MIN_ROUNDNESS = 0.45  # of its enclosing circle; an ellipse twice as long as it is wide fills 0.5


def find_zone(disc: Mask | None, lit: Mask | None) -> Zone:
    """Around the mask's largest piece, taken as a circle of the same area."""
    if disc is None or not disc.any():
        raise Unmeasurable("No optic disc was found.")
    outlines, _ = cv2.findContours(disc.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea)
    left, top, columns, rows = cv2.boundingRect(outline)
    if min(left, top) == 0 or left + columns == disc.shape[1] or top + rows == disc.shape[0]:
        raise Unmeasurable("The picture's edge cuts the optic disc, so its size is unknown.")
    moments = cv2.moments(cv2.fillPoly(np.zeros((rows, columns), np.uint8), [outline], 1, offset=(-left, -top)))
    radius = math.sqrt(moments["m00"] / math.pi)
    if radius**2 < MIN_ROUNDNESS * cv2.minEnclosingCircle(outline)[1] ** 2:
        raise Unmeasurable("The disc's mask is not round enough to be an optic disc.")
    x, y = left + moments["m10"] / moments["m00"] + 0.5, top + moments["m01"] / moments["m00"] + 0.5

    radii = radius * np.sqrt(np.linspace(INNER_RADII**2, OUTER_RADII**2, 24))  # rings of equal area
    places = complex(x, y) + radii[:, None] * np.exp(1j * np.radians(np.arange(0, 360, 0.5)))
    xs, ys = np.floor([places.real, places.imag]).astype(int)
    seen = (xs >= 0) & (ys >= 0) & (xs < disc.shape[1]) & (ys < disc.shape[0])
    in_view = (seen if lit is None else lit[ys[seen], xs[seen]]).sum() / seen.size
    return Zone(x, y, radius, INNER_RADII * radius, OUTER_RADII * radius, float(in_view))

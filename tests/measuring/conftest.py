"""Vessels of known shape, drawn afresh at each angle so that no resampling comes between them and the truth."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

DISC_RADIUS = 50
ARTERY_WIDTHS = (11.3, 10.2, 9.4, 8.1, 7.5, 6.3)
VEIN_WIDTHS = (15.2, 13.6, 12.1, 10.7, 9.3, 7.4)


@dataclass
class Easel:
    """Points are complex numbers from the middle of the picture, in pixels before `scale`."""

    degrees: float = 0
    scale: float = 1
    side: int = 480

    def stroke(self, points, width):
        """Every pixel whose centre is within half the width of the line through `points`."""
        side, radius = round(self.side * self.scale), width * self.scale / 2
        points = np.asarray(points) * self.scale * np.exp(1j * np.radians(self.degrees)) + side / 2 * (1 + 1j) + 0.3
        mask = np.zeros((side, side), bool)
        for start, end in pairwise(points):
            left, top = (max(int(min(part(start), part(end)) - radius), 0) for part in (np.real, np.imag))
            right, bottom = (min(int(max(part(start), part(end)) + radius) + 2, side) for part in (np.real, np.imag))
            offsets = np.arange(left, right) + 1j * np.arange(top, bottom)[:, None] - start
            along = (offsets / (end - start)).real.clip(0, 1)
            mask[top:bottom, left:right] |= abs(offsets - along * (end - start)) <= radius
        return mask

    def circle(self, radius=DISC_RADIUS, centre=0):
        return self.stroke([centre, centre + 1e-6], 2 * radius)

    def spokes(self, widths, first_degrees):
        """Gently curved, as a straight edge along the pixel grid can only be a whole number of pixels wide."""
        radii = np.linspace(40, 225, 38)
        turns = [np.radians(first_degrees + 360 / 6 * number + radii / 9) for number in range(len(widths))]
        return np.any([self.stroke(radii * np.exp(1j * turn), w) for turn, w in zip(turns, widths, strict=True)], 0)

    def eye(self, artery_widths=ARTERY_WIDTHS, vein_widths=VEIN_WIDTHS):
        return self.spokes(artery_widths, 0), self.spokes(vein_widths, 30), self.circle()


@pytest.fixture
def easel():
    return Easel


@pytest.fixture
def widths():
    return ARTERY_WIDTHS, VEIN_WIDTHS

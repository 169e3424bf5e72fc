"""Places in a frame. Coordinates are continuous: pixel (column, row) covers [column, column + 1) × [row, row + 1)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgeretina.arrays import Pixels

SUBPIXEL_BITS = 4


class Box(NamedTuple):
    """Whole pixels; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, size_wh: tuple[int, int]) -> Box:
        return cls(0, 0, *size_wh)

    @classmethod
    def around(cls, mask: Pixels) -> Box:
        """The smallest box that holds every non-zero pixel of a bool or uint8 plane."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float, size_wh: tuple[int, int]) -> Box:
        """The pixels of a frame of `size_wh` that these edges touch; never empty."""
        width, height = size_wh
        x, y = min(max(math.floor(left), 0), width - 1), min(max(math.floor(top), 0), height - 1)
        return cls(x, y, min(max(math.ceil(right), x + 1), width), min(max(math.ceil(bottom), y + 1), height))

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True)
class Field:
    """The circle in which the fundus is seen, in the frame's pixels. It may reach past the frame's edges."""

    x: float
    y: float
    radius: float

    def fill(self, box: Box) -> Pixels:
        """The pixels of `box`: 1 inside the circle and 0 outside."""
        inside = np.zeros(box.size_wh[::-1], np.uint8)
        # OpenCV counts from pixel centres and paints the outline too, hence the half and the whole pixel.
        circle = self.x - box.left - 0.5, self.y - box.top - 0.5, max(self.radius - 1, 0)
        x, y, radius = (round(value * 2**SUBPIXEL_BITS) for value in circle)
        cv2.ellipse(inside, (x, y), (radius, radius), 0, 0, 360, 1, cv2.FILLED, cv2.LINE_8, SUBPIXEL_BITS)
        return inside


@dataclass(frozen=True)
class Transform:
    """`box` of the input frame, resized to a network's `size_wh`."""

    box: Box
    size_wh: tuple[int, int]

    @property
    def scale_xy(self) -> tuple[float, float]:
        """Input pixels per network pixel."""
        width, height = self.box.size_wh
        return width / self.size_wh[0], height / self.size_wh[1]

    def to_input(self, x: float, y: float) -> tuple[float, float]:
        scale_x, scale_y = self.scale_xy
        return self.box.left + x * scale_x, self.box.top + y * scale_y

    def to_network(self, x: float, y: float) -> tuple[float, float]:
        scale_x, scale_y = self.scale_xy
        return (x - self.box.left) / scale_x, (y - self.box.top) / scale_y

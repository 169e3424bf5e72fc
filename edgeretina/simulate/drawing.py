"""Drawing in lens radii on a canvas in pixels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgeretina.arrays import Pixels
from edgeretina.geometry import SUBPIXEL_BITS, Field


@dataclass(frozen=True)
class Pen:
    canvas: Pixels
    lens: Field

    def _fixed_point(self, points: ArrayLike) -> Pixels:
        pixels = np.asarray(points) * self.lens.radius + (self.lens.x - 0.5, self.lens.y - 0.5)
        fixed: Pixels = (pixels * 2**SUBPIXEL_BITS).round().astype(np.int32)
        return fixed

    def polygon(self, corners: ArrayLike, colour: ArrayLike) -> None:
        cv2.fillPoly(self.canvas, [self._fixed_point(corners)], np.ravel(colour).tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def stroke(self, points: ArrayLike, width: float, colour: ArrayLike) -> None:
        """A line with round ends. One thinner than a pixel is drawn fainter instead."""
        width_px = width * self.lens.radius
        shade = (np.ravel(colour) * min(width_px, 1)).tolist()
        path = [self._fixed_point(points)]
        cv2.polylines(self.canvas, path, False, shade, max(round(width_px), 1), cv2.LINE_AA, SUBPIXEL_BITS)

    def disc(self, centre: ArrayLike, radius: float, colour: ArrayLike) -> None:
        self.polygon(arc(radius) + np.asarray(centre), colour)


def arc(radius: float, start: float = 0, sweep: float = 2 * np.pi) -> Pixels:
    angles = np.linspace(start, start + sweep, 72 if radius > 0.3 else 14)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def rectangle(centre: ArrayLike, half_width: float, half_height: float, angle: float) -> Pixels:
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners: Pixels = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (half_width, half_height) @ turn + centre
    return corners

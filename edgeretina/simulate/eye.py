"""A table-top photograph with its labels: what the simulator and the trainer both start from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.geometry import Box, Field

LABELS = ("vessels", "artery", "vein", "disc")


@dataclass(frozen=True)
class Eye:
    image: Pixels
    labels: Pixels  # (height, width, 4) in the order of LABELS; 0 to 255, so they may be soft
    inside: Pixels  # 255 where the picture shows the fundus
    field: Field

    @classmethod
    def cut_out(cls, image: Pixels, labels: Pixels, inside: Mask, max_side: int) -> Eye:
        """Crop to the field, and shrink to at most `max_side`."""
        box = Box.around(inside)
        (width, height), scale = box.size_wh, min(1, max_side / max(box.size_wh))
        size_wh = round(width * scale), round(height * scale)
        image, labels, lit = (
            cv2.resize(planes[box.slices], size_wh, interpolation=cv2.INTER_AREA)
            for planes in (image, labels, inside * np.uint8(255))
        )
        return cls(image, labels, lit, enclosing_field(lit > 127))

    @classmethod
    def unlabelled(cls, image: Pixels, max_side: int = 1024) -> Eye:
        return cls.cut_out(image, np.zeros((*image.shape[:2], len(LABELS)), np.uint8), find_lit_region(image), max_side)

    @cached_property
    def mean_rgb(self) -> Floats:
        return np.array(cv2.mean(self.image, self.inside)[:3], np.float32)


def enclosing_field(inside: Mask) -> Field:
    outlines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    (x, y), radius = cv2.minEnclosingCircle(np.concatenate(outlines))
    return Field(x + 0.5, y + 0.5, radius + 0.5)


def find_lit_region(image: Pixels) -> Mask:
    """The field of a table-top photograph that comes without a mask: whatever stands out from its black border."""
    brightness = cv2.medianBlur(image.max(axis=2), 5)
    corner = max(min(brightness.shape) // 25, 1)
    corners = [brightness[::down, ::right][:corner, :corner] for down in (1, -1) for right in (1, -1)]
    border, typical = float(np.median(corners)), float(np.percentile(brightness, 70))
    lit = (brightness > border + max(3, 0.06 * (typical - border))).view(np.uint8)
    if border > 0.5 * typical:
        return np.ones(lit.shape, bool)
    # Opening drops the orientation notch and any printed text.
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (corner | 1,) * 2))
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return np.ones(lit.shape, bool)
    return cv2.fillConvexPoly(np.zeros_like(lit), cv2.convexHull(max(outlines, key=cv2.contourArea)), 1) > 0

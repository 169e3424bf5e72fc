"""Where in a picture the retina can be seen."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Mask, Pixels
from edgeretina.geometry import Box, Field
from edgeretina.media.resize import resize

WORKING_SIDE_PX = 512
BLACK_LEVEL = 12  # a camera's black border, with its noise
SHADOW_SHARE = 0.4  # of the field's bright quartile
GLARE_LEVEL = 235  # in all three colours

_WIDER_THAN_A_VESSEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))


def lit_retina(picture: Pixels, field: Field | None = None) -> Mask:
    """The part of `field`, or of the whole RGB `picture`, that is neither in shadow nor whitened by a reflection."""
    whole = Box.whole((picture.shape[1], picture.shape[0]))
    inside = field.fill(whole) if field else np.ones(picture.shape[:2], np.uint8)
    lit = np.zeros(inside.shape, bool)
    if not inside.any():
        return lit
    box = Box.around(inside)
    shrink = max(max(box.size_wh) / WORKING_SIDE_PX, 1)
    size_wh = max(round(box.size_wh[0] / shrink), 1), max(round(box.size_wh[1] / shrink), 1)
    small = cv2.GaussianBlur(resize(picture[box.slices], size_wh), (0, 0), 1)
    # The retina is red, and the haze that fills a shadow is not. Closing keeps dark vessels from passing for shadows.
    brightness = cv2.morphologyEx(small[..., 0], cv2.MORPH_CLOSE, _WIDER_THAN_A_VESSEL)
    usual = brightness[(resize(inside[box.slices], size_wh) > 0) & (brightness > BLACK_LEVEL)]
    if usual.size:
        seen = (brightness > max(BLACK_LEVEL, SHADOW_SHARE * np.percentile(usual, 75))) & (small.min(2) < GLARE_LEVEL)
        lit[box.slices] = (resize(seen * np.uint8(255), box.size_wh) > 127) & inside[box.slices].view(bool)
    return lit

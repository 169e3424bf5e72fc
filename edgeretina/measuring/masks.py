"""Masks as callers have them, checked once."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from edgeretina.arrays import Mask, Pixels
from edgeretina.errors import InputError
from edgeretina.measuring.labels import ARTERY, VEIN

MAX_SIDE_PX = 32_000  # OpenCV's remap stops at 2**15
MAX_PIXELS = 250_000_000


def as_labels(arteries: ArrayLike | None, veins: ArrayLike | None) -> Pixels:
    labels = as_mask("arteries", arteries) * np.uint8(ARTERY)
    return labels | as_mask("veins", veins, labels) * np.uint8(VEIN)


def as_mask(name: str, given: ArrayLike | None, like: Pixels | None = None) -> Mask:
    """`like` has the shape of the artery mask, which the others must share."""
    if given is None:
        raise InputError(f"{name} is None, as after a rejected frame. Pass a mask, or the Result to measure_result.")
    values = np.asarray(given)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise InputError(f"{name} has shape {values.shape} and type {values.dtype}. Pass a (height, width) bool array.")
    if max(values.shape) > MAX_SIDE_PX or values.size > MAX_PIXELS:
        limit = f"{MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"{name} has shape {values.shape}, past the limit of {limit}. Reduce it.")
    if like is not None and values.shape != like.shape:
        raise InputError(f"{name} has shape {values.shape}, but arteries has {like.shape}. Pass masks of one size.")
    if values.dtype == bool:
        return np.ascontiguousarray(values)
    brightest = values.max()
    if values.dtype == np.uint8 and brightest > 127:  # a picture of a mask, perhaps with smoothed edges
        return np.ascontiguousarray(values > 127)
    mask = np.ascontiguousarray(values > 0)
    if brightest not in (0, 1, 255) or (values != mask * brightest).any():
        raise InputError(
            f"{name} holds values from {values.min()} to {brightest}, so it is not a mask. "
            f"Pass 0/1, 0/255 or a comparison such as `{name} > 0.5`."
        )
    return mask

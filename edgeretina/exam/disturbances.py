"""What changes a registered picture though no vessel has changed."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats

DEFOCUS_PX = np.array([1, 2, 3.5])
DEFOCUS = slice(1, 1 + len(DEFOCUS_PX))  # their places among the camera's effects
DRIFT_S = 0.5  # what is slower than this is taken out; that costs a pulse of 50 beats/min 3% of its size


def without_drift(values: Floats, times_s: Floats) -> Floats:
    """The last axis of `values` is time."""
    nearness = np.exp(-0.5 * ((times_s[:, None] - times_s) / DRIFT_S) ** 2)
    return np.asarray(values @ (np.eye(len(times_s)) - nearness / nearness.sum(axis=0)).astype(np.float32))


def camera_effects(mean: Floats) -> Floats:
    """How the picture changes with the light, with defocus of three sizes, and with smear in two directions."""
    soft, *softer = (cv2.GaussianBlur(mean, (0, 0), sigma) for sigma in DEFOCUS_PX)
    slope_y, slope_x = np.gradient(soft)
    (xy, xx), yy = np.gradient(slope_x), np.gradient(slope_y, axis=0)
    return np.stack([mean, *(each - mean for each in (soft, *softer)), xx - yy, xy])


def fit_amounts(effects: Floats, changes: Floats, weights: Floats, damping: float) -> Floats:
    """(effects, frames), by weighted least squares from (samples, effects) and (samples, frames)."""
    weighted = effects.T * weights
    normal = weighted @ effects
    return np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-12), weighted @ changes)

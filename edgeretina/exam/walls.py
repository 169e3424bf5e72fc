"""How far the vessels' walls move outward at each spot of the disc, frame by frame.

Vessels crowd and cross there, so no single valley fits them. But a wall that moves outward darkens its pixels by
its slope, whatever lies beside it.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.exam.disturbances import DEFOCUS, camera_effects, fit_amounts, without_drift
from edgeretina.exam.tracking import Disc

SIDE_PX = 120  # of the square that is read, around the disc
SPOT_PX, SPOT_SPACING_PX = 7, 6  # the first is a Gaussian's sigma, as are the next
FINEST_PX, COARSEST_PX, UNREST_PX = 0.7, 4, 1.5
REACH_RADII = 1.2
MIN_VEIN_SHARE = 0.25  # low, since on the disc the segmenter often takes a vein for an artery
UNREST_PAST = 4.0  # times the usual, at which a pixel counts half: a reflection is passing
SHIFT_DAMPING = 0.3  # a lone wall cannot tell a shift from a widening

_SPOTS_PX = np.arange(SPOT_SPACING_PX, SIDE_PX, SPOT_SPACING_PX)
_SPOT_WEIGHTS = np.exp(-0.5 * ((_SPOTS_PX[:, None] - np.arange(SIDE_PX)) / SPOT_PX) ** 2, dtype=np.float32)


@dataclass(frozen=True)
class Walls:
    places: Floats  # (spots, 2), in the patch
    outward_px: Floats  # (spots, frames)
    blur: Floats  # (sizes, frames): the change in the whole disc's defocus


def read_walls(patches: Pixels, times_s: Floats, vessels: Pixels, arteries: Pixels, disc: Disc) -> Walls:
    """`patches` are registered luma, and the maps are probabilities over them."""
    left, top = (disc.centre - SIDE_PX / 2).round().clip(0, len(vessels) - SIDE_PX).astype(int)
    patches, vessels, arteries = (
        each[..., top : top + SIDE_PX, left : left + SIDE_PX] for each in (patches, vessels, arteries)
    )
    mean = patches.mean(axis=0, dtype=np.float32)
    slope_y, slope_x = np.gradient(_blurred(mean, 0.8))
    near_vessels = _blurred(cv2.dilate(vessels, np.ones((5, 5), np.uint8)) / np.float32(255), 1)
    widening = -np.hypot(slope_x, slope_y) * near_vessels
    shapes = np.stack([_detail(each) for each in (widening, slope_x, slope_y)])

    changes, blur = _unexplained_changes(patches, times_s, mean, slope_x, slope_y)
    trust = np.stack([_blurred(each**2, UNREST_PX) for each in changes])
    usual = np.median(trust[::5]) + 1e-6
    trust = 1 / (1 + (trust / (UNREST_PAST * usual)) ** 2)
    mean_trust = trust.mean(axis=0)
    weighted = shapes / (
        _blurred(np.einsum("tyx,tyx,tyx->yx", changes, changes, trust) / len(trust), 2) / mean_trust + usual
    )
    changes *= trust

    normal = _by_spot(weighted[:, None] * shapes * mean_trust).T * (1 + np.diag([0, SHIFT_DAMPING, SHIFT_DAMPING]))
    found = np.stack([_by_spot(changes * each).T for each in weighted], axis=1)
    outward_px = np.linalg.solve(normal + 1e-4 * np.eye(3), found)[:, 0]

    places = np.stack(np.meshgrid(left + _SPOTS_PX, top + _SPOTS_PX), axis=-1).reshape(-1, 2)
    veined = _by_spot(-widening * arteries) < (1 - MIN_VEIN_SHARE) * _by_spot(-widening * vessels)
    chosen = veined & (np.linalg.norm(places - disc.centre, axis=1) < REACH_RADII * disc.radius)
    return Walls(places[chosen], outward_px[chosen], blur)


def _unexplained_changes(
    patches: Pixels, times_s: Floats, mean: Floats, slope_x: Floats, slope_y: Floats
) -> tuple[Floats, Floats]:
    """What the light, the tone curve, the focus and an error in registration leave of each patch; and the focus."""
    changes = without_drift(np.stack([_detail(patch - mean).ravel() for patch in patches]).T, times_s)
    rows, columns = np.indices(mean.shape, np.float32) - SIDE_PX / 2
    tone = (mean - mean.mean()) / (mean.std() + 1)
    moves = slope_x, slope_y, slope_x * columns + slope_y * rows, slope_x * rows - slope_y * columns
    effects = np.stack([_detail(each).ravel() for each in (*camera_effects(mean), tone**2, tone**3, *moves)], axis=1)
    unrest = _blurred(changes.var(axis=1).reshape(mean.shape), UNREST_PX).ravel() + 1e-6
    amounts = fit_amounts(effects, changes, (unrest + np.median(unrest)) ** -2, damping=0.001)
    changes -= effects @ amounts.astype(np.float32)
    return np.ascontiguousarray(changes.T).reshape(patches.shape), amounts[DEFOCUS]


def _by_spot(planes: Floats) -> Floats:
    """Weighted sums around each spot, in place of the last two axes."""
    return np.asarray((_SPOT_WEIGHTS @ planes @ _SPOT_WEIGHTS.T).reshape(*planes.shape[:-2], -1))


def _blurred(picture: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma_px))


def _detail(picture: Floats) -> Floats:
    return _blurred(picture, FINEST_PX) - _blurred(picture, COARSEST_PX)

"""How far the vessels' walls move outward at each spot of the disc, frame by frame.

Vessels crowd and cross there, so no single valley fits them. But a wall that moves outward darkens its pixels by
its slope, whatever lies beside it.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.exam.disturbances import DEFOCUS, camera_effects, fit_amounts, without_drift
from edgeretina.exam.fitting import clear_of_glints, contrast_of
from edgeretina.exam.spectra import row_shares
from edgeretina.exam.tracking import Disc

SIDE_PX = 120  # of the square that is read, around the disc
SPOT_SPACING_PX = 6
SPOT_PX, FINEST_PX, COARSEST_PX, UNREST_PX = 7, 0.7, 4, 1.5  # Gaussians' sigmas
REACH_RADII, PULSELESS_PAST_RADII = 1.2, 1.1
MIN_VEIN_SHARE = 0.25  # low, since on the disc the segmenter often takes a vein for an artery
MIN_SLOPE = 0.03  # grey levels a pixel; a spot with less is quiet because it is blank
UNCLIPPED_LEVELS = np.array([[4.0], [250.0]])
UNREST_PAST = 4.0  # times the usual, at which a pixel counts half: a reflection is passing
SHIFT_DAMPING = 0.3  # a lone wall cannot tell a shift from a widening

_SPOTS_PX = np.arange(SPOT_SPACING_PX, SIDE_PX, SPOT_SPACING_PX)
_SPOT_WEIGHTS = np.exp(-0.5 * ((_SPOTS_PX[:, None] - np.arange(SIDE_PX)) / SPOT_PX) ** 2, dtype=np.float32)
_ROWS, _COLUMNS = np.indices((SIDE_PX, SIDE_PX), np.float32) - SIDE_PX / 2


@dataclass(frozen=True)
class Walls:
    places: Floats  # (spots, 2), in the patch
    outward_px: Floats  # (spots, frames)
    background: Floats  # (pixels, frames): the changes beside the vessels, in grey levels
    nearness: Floats  # (spots, pixels): turns the power of `background` into that of a wall's motion
    defocus: Floats  # (sizes, frames): how much of each is in the picture, as all but the disc's vessels show it


def read_walls(patches: Pixels, times_s: Floats, vessels: Pixels, arteries: Pixels, disc: Disc) -> Walls:
    """`patches` are registered luma, and the maps are probabilities over them."""
    left, top = (disc.centre - SIDE_PX / 2).round().clip(0, len(vessels) - SIDE_PX).astype(int)
    patches, vessels, arteries = (
        each[..., top : top + SIDE_PX, left : left + SIDE_PX] for each in (patches, vessels, arteries)
    )
    mean = patches.mean(axis=0, dtype=np.float32)
    slope_y, slope_x = np.gradient(_blurred(mean, 0.8))
    unclipped = cv2.erode(cv2.inRange(mean, *UNCLIPPED_LEVELS), np.ones((9, 9), np.uint8)) > 0
    walled = cv2.dilate(vessels, np.ones((5, 5), np.uint8)) * (unclipped & clear_of_glints(contrast_of(mean)))
    widening = -np.hypot(slope_x, slope_y) * _blurred(walled / np.float32(255), 1)
    shapes = np.stack([_detail(each) for each in (widening, slope_x, slope_y)])
    beside = cv2.dilate(vessels, np.ones((9, 9), np.uint8)) < 100
    pulseless = beside | (np.hypot(_ROWS, _COLUMNS) > PULSELESS_PAST_RADII * disc.radius)
    changes, defocus = _unexplained_changes(patches, times_s, mean, slope_x, slope_y, pulseless)

    spots = np.stack(np.meshgrid(_SPOTS_PX, _SPOTS_PX), axis=-1).reshape(-1, 2)
    places = spots + np.array([left, top])
    slopes_squared = _by_spot(shapes[0] ** 2) / _by_spot(np.ones_like(mean))
    chosen = (
        (np.linalg.norm(places - disc.centre, axis=1) < REACH_RADII * disc.radius)
        & (_by_spot(-widening * arteries) < (1 - MIN_VEIN_SHARE) * _by_spot(-widening * vessels))
        & (slopes_squared > MIN_SLOPE**2)
        & unclipped[spots[:, 1], spots[:, 0]]
    )
    background, nearness = _read_background(patches, times_s, beside, spots[chosen])
    outward_px = _fit_by_spot(shapes, changes)[chosen]
    return Walls(places[chosen], outward_px, background, nearness / slopes_squared[chosen, None], defocus)


def _fit_by_spot(shapes: Floats, changes: Floats) -> Floats:
    """(spots, frames): how much of the first shape is in `changes`, which this spoils. The others are the shifts."""
    trust, noise = _discount_reflections(changes)
    gauges = shapes / noise
    overlaps = _by_spot(gauges[:, None] * shapes * trust).T * (1 + np.diag([0, SHIFT_DAMPING, SHIFT_DAMPING]))
    found = np.stack([_by_spot(changes * each).T for each in gauges], axis=1)
    return np.linalg.solve(overlaps + 1e-4 * np.eye(3), found)[:, 0]


def _read_background(patches: Pixels, times_s: Floats, beside: Mask, spots: Floats) -> tuple[Floats, Floats]:
    """The changes at some pixels `beside` the vessels, but for flicker; and each one's share of each spot."""
    rows, columns = 2 * np.argwhere(beside[::2, ::2]).T
    levels = np.stack([_blurred(patch.astype(np.float32), 1)[rows, columns] for patch in patches], axis=1)
    lights = levels.sum(axis=0) + 1
    nearness = np.exp(-np.hypot(spots[:, :1] - columns, spots[:, 1:] - rows) / SPOT_PX)
    return without_drift(levels * lights.mean() / lights, times_s), row_shares(nearness)


def _unexplained_changes(
    patches: Pixels, times_s: Floats, mean: Floats, slope_x: Floats, slope_y: Floats, pulseless: Mask
) -> tuple[Floats, Floats]:
    """What the light, the tone curve, the focus and an error in registration leave of each patch; and the focus."""
    changes = without_drift(np.stack([_detail(patch - mean).ravel() for patch in patches]).T, times_s)
    tone = (mean - mean.mean()) / (mean.std() + 1)
    moves = slope_x, slope_y, slope_x * _COLUMNS + slope_y * _ROWS, slope_x * _ROWS - slope_y * _COLUMNS
    effects = np.stack([_detail(each).ravel() for each in (*camera_effects(mean), tone**2, tone**3, *moves)], axis=1)
    unrest = _blurred(changes.var(axis=1).reshape(mean.shape), UNREST_PX).ravel() + 1e-6
    weights = (unrest + np.median(unrest)) ** -2
    defocus = fit_amounts(effects, changes, weights * pulseless.ravel(), damping=0.001)[DEFOCUS]
    changes -= effects @ fit_amounts(effects, changes, weights, damping=0.001).astype(np.float32)
    return np.ascontiguousarray(changes.T).reshape(patches.shape), defocus


def _discount_reflections(changes: Floats) -> tuple[Floats, Floats]:
    """Fade `changes` in place where they are too large. Gives each pixel's mean trust, and its noise as a variance."""
    usual_unrest = np.median([_blurred(each**2, UNREST_PX) for each in changes[::5]]) + 1e-6
    total_trust, total_square = np.zeros((2, SIDE_PX, SIDE_PX), np.float32)
    for change in changes:
        trust = 1 / (1 + (_blurred(change**2, UNREST_PX) / (UNREST_PAST * usual_unrest)) ** 2)
        total_trust += trust
        total_square += trust * change**2
        change *= trust
    return total_trust / len(changes), _blurred(total_square, 2) / total_trust + usual_unrest


def _by_spot(planes: Floats) -> Floats:
    """Weighted sums around each spot, in place of the last two axes."""
    return np.asarray((_SPOT_WEIGHTS @ planes @ _SPOT_WEIGHTS.T).reshape(*planes.shape[:-2], -1))


def _blurred(picture: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma_px))


def _detail(picture: Floats) -> Floats:
    return _blurred(picture, FINEST_PX) - _blurred(picture, COARSEST_PX)

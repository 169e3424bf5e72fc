"""The calibre of each short piece of vessel around the disc, frame by frame, read from the pictures themselves."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.exam.disturbances import DEFOCUS, DEFOCUS_PX, camera_effects, fit_amounts, without_drift

PATCH_PX, DISC_RADIUS_PX = 216, 36  # a patch is scaled to its disc, which makes a main vein about 7 px wide
SPACING_PX = 5  # between stations, and the length of vessel that each one averages
REACH_PX = 10
ACROSS_PX = np.arange(-REACH_PX, REACH_PX + 1.0)
RIDGE_SIGMA_PX = 2.2
WIDTHS_PX = np.arange(3.0, 14.1, 0.5)  # the first stands for any thinner vessel, which is not read
MIN_DEPTH = 1.0  # grey levels
DEEPENING = 0.5  # seen through blur, a vessel that widens also darkens by about this share of the change
UNBLURRED = 0.8  # of the fitted width, which includes the blur; a gauge that is too wide reads next to nothing
SPOILT_PAST = 3.0  # times the usual frame's unrest: the edge of a blink, or a flare
MISFIT_PAST = 4.0  # times the usual misfit, at which a reading counts half
ARTERY_BELOW = 0.4  # probability of being a vein


@dataclass(frozen=True)
class Stations:
    """Readings are changes as a share of the mean calibre. Their last axis is `frames`."""

    places: Floats  # (stations, 2), in the patch
    normals: Floats
    vein: Floats  # the probability of being one
    trust: Floats  # 0 to 1: for how much of the time no reflection is in the way
    frames: Mask  # those of the patches that were read
    calibre: Floats
    plain: Floats  # the same by a fixed gauge: noisier, but true in size, which the adaptive one is not
    camera: Floats  # what the light and the focus, as the arteries show them, may have added to `calibre`
    misfit: Floats  # (stations, across, frames): change of a shape that no vessel makes, scaled as if it were read
    light: Floats  # (frames,): the change in brightness, as a share
    blur: Floats  # (frames,): the change in defocus, as a variance in square pixels


def read_stations(patches: Pixels, times_s: Floats, vessels: Pixels, arteries: Pixels) -> Stations | None:
    """`patches` are registered luma, and the maps are probabilities over them. None if no vessel is wide enough."""
    mean = patches.mean(axis=0, dtype=np.float32)
    places, normals = _find_stations(mean, vessels)
    if not len(places):
        return None
    widths, depths = _fit_valleys(_profiles(mean, _lines(places, normals)))
    usable = (depths > MIN_DEPTH) & (widths > WIDTHS_PX[0])
    if not usable.any():
        return None
    places, normals, widths, depths = places[usable], normals[usable], widths[usable], depths[usable, None]
    lines, (columns, rows) = _lines(places, normals), places.round().astype(int).T
    artery, vessel = (
        cv2.GaussianBlur(each.astype(np.float32), (0, 0), 2)[rows, columns] for each in (arteries, vessels)
    )
    vein = 1 - artery / vessel

    usual = _profiles(mean, lines)
    changes = np.stack([_profiles(patch - mean, lines) for patch in patches], axis=-1)
    unrest = np.median(changes.var(axis=1), axis=0)
    frames = unrest <= SPOILT_PAST * np.median(unrest)
    changes = without_drift(changes[..., frames], times_s[frames])

    valley, shift, widening, taper = _shapes(widths)
    true_valley, _, true_widening, _ = _shapes(UNBLURRED * widths)
    pulse = (true_widening + DEEPENING * true_valley) / (1 + DEEPENING)
    gauges = _gauges(pulse, shift, changes) / depths
    fixed = np.einsum("sab,sb->sa", _leftover([shift], taper), pulse) * taper
    plain = np.einsum("sa,sat->st", fixed / (fixed * pulse).sum(axis=1, keepdims=True) / depths, changes)
    misfit = _leftover([shift, valley, widening], taper) @ changes / np.linalg.norm(taper, axis=1)[:, None, None]
    energy = (misfit**2).sum(axis=1)
    trust = 1 / (1 + (energy / (MISFIT_PAST * np.median(energy) + 1e-9)) ** 2)

    effects = np.stack([_profiles(each, lines) for each in camera_effects(mean)], axis=-1)
    controls = (vein < ARTERY_BELOW) / (energy.mean(axis=1) + np.median(energy) + 1e-9) ** 2
    unshifted = _leftover([np.gradient(usual, axis=1)], taper)
    shapes, samples = (np.concatenate(unshifted @ each) for each in (effects, changes))
    amounts = fit_amounts(shapes, samples, controls.repeat(len(ACROSS_PX)), damping=0.01)
    calibre, camera = (np.einsum("sa,sat->st", gauges, each) for each in (changes, effects))
    misfit *= (np.linalg.norm(gauges, axis=1, keepdims=True) * trust)[:, None]
    light = np.median(changes.mean(axis=1) / usual.mean(axis=1, keepdims=True), axis=0)
    blur = DEFOCUS_PX**2 @ amounts[DEFOCUS]
    calibre, camera = calibre * trust, camera @ amounts * trust
    return Stations(places, normals, vein, trust.mean(axis=1), frames, calibre, plain, camera, misfit, light, blur)


def _find_stations(mean: Floats, vessels: Pixels) -> tuple[Floats, Floats]:
    """Evenly spaced points on the floors of the picture's valleys, and the direction across each."""
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(mean, (0, 0), RIDGE_SIGMA_PX))
    (xy, xx), yy = np.gradient(slope_x), np.gradient(slope_y, axis=0)
    bend, angle = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy), np.arctan2(2 * xy, xx - yy) / 2
    to_floor = -(slope_x * np.cos(angle) + slope_y * np.sin(angle)) / np.maximum(bend, 1e-6)
    free = np.pad(np.ones(np.subtract(mean.shape, 2 * REACH_PX), np.uint8), REACH_PX)
    rows, columns = np.nonzero((vessels > 100) & (bend > 0) & (np.abs(to_floor) < 0.7))
    chosen = []
    for at in np.argsort(-bend[rows, columns]):
        if free[rows[at], columns[at]]:
            cv2.circle(free, (columns[at], rows[at]), SPACING_PX - 1, 0, cv2.FILLED)
            chosen.append(at)
    rows, columns = rows[chosen], columns[chosen]
    normals = np.column_stack([np.cos(angle[rows, columns]), np.sin(angle[rows, columns])])
    return np.column_stack([columns, rows]) + to_floor[rows, columns, None] * normals, normals


def _lines(places: Floats, normals: Floats) -> Floats:
    """(stations × along, across, 2): where each station samples the patch."""
    along = (np.arange(SPACING_PX) - SPACING_PX // 2)[:, None, None] * (normals[:, ::-1] * (1, -1))[:, None, None]
    lines = places[:, None, None] + along + ACROSS_PX[:, None] * normals[:, None, None]
    return np.asarray(lines.reshape(-1, len(ACROSS_PX), 2), np.float32)


def _profiles(picture: Floats, lines: Floats) -> Floats:
    sampled = cv2.remap(picture, lines[..., 0], lines[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(sampled.reshape(-1, SPACING_PX, len(ACROSS_PX)).mean(axis=1))


def _shapes(widths: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For each width at half depth: a valley, how it changes as it shifts and as it widens, and how far it reaches."""
    valley = -np.exp(-np.log(2) * np.abs(2 * ACROSS_PX / widths[:, None]) ** 2.5)
    shift = np.gradient(valley, axis=1)
    return valley, shift, -ACROSS_PX * shift, np.clip(1.5 * widths[:, None] + 1.5 - np.abs(ACROSS_PX), 0, 1)


def _leftover(shapes: list[Floats], taper: Floats) -> Floats:
    """Matrices that leave of a profile what neither `shapes` nor a sloping background explains."""
    basis = np.stack(np.broadcast_arrays(1, ACROSS_PX, *shapes), axis=-1) * taper[..., None]
    return np.asarray((np.eye(len(ACROSS_PX)) - basis @ np.linalg.pinv(basis)) * taper[:, None], np.float32)


def _fit_valleys(profiles: Floats) -> tuple[Floats, Floats]:
    """The width and depth of the valley that explains the most of each profile."""
    valley, _, _, taper = _shapes(WIDTHS_PX)
    bare = np.einsum("wab,wb->wa", _leftover([], taper), valley)
    sizes = np.linalg.norm(bare, axis=1)
    explained = profiles @ (bare * taper).T / sizes
    best = explained.argmax(axis=1)
    return WIDTHS_PX[best], explained.max(axis=1) / sizes[best]


def _gauges(pulse: Floats, shift: Floats, changes: Floats) -> Floats:
    """Weights that read how much of `pulse` a change holds, and the least of everything else (Capon's filter).

    Everything else is the noise that all stations share, the station's own reflections, the background and a shift.
    """
    own = changes @ changes.transpose(0, 2, 1) / changes.shape[-1]
    sizes = np.trace(own, axis1=1, axis2=2) + 1e-6
    shared = np.average(own, axis=0, weights=1 / (sizes + np.median(sizes)) ** 2)
    background = 10 * (1 + np.outer(ACROSS_PX, ACROSS_PX) / REACH_PX**2)
    ignored = 0.1 * np.eye(len(ACROSS_PX)) + background + 30 * shift[:, :, None] * shift[:, None]
    # Only a part of a station's own changes counts, since a pulse is among them and would cancel itself.
    noise = shared + 0.1 * own + (shared.diagonal().mean() + 1e-6) * ignored
    gauges = np.linalg.solve(noise, pulse[..., None])[..., 0]
    return np.asarray(gauges / (gauges * pulse).sum(axis=1, keepdims=True), np.float32)

"""Where a pulse may show: trees of vein and spots of the disc, each with its trace and its noise at every rate.

The noise at a rate is what the trace shows at other rates, raised by whatever the arteries and its own controls show
at that very rate. The constants were set on clips made from training photographs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask
from edgeretina.exam.calibre import ARTERY_BELOW, Stations
from edgeretina.exam.spectra import RATES_BPM, nearby_rates, row_shares, waves
from edgeretina.exam.tracking import Disc
from edgeretina.exam.walls import SPOT_PX, Walls

STRETCH_PX, MIN_STRETCH_STATIONS = 12, 2.2
MAIN_VEIN_PX = 7  # its width in a patch
TREE_RADII = (np.inf, 1.5, 1.1)  # in disc radii: all the veins, those near the disc, and those on it
CENTRAL_RADII = 0.6  # only a clear view this near the disc's centre shows that there is no pulse
SPOTS_SHARE = 0.4  # of pulses, that show at one spot of the disc alone
EVEN_WITHIN = 0.015  # stations with less noise than this count alike, since some of the clearest do not pulse
CLEAR_WITHIN = 0.035  # and so do spots
# How much of each control's rhythm can leak into a reading.
ARTERY_LEAK, MISFIT_LEAK, CAMERA_LEAK, LIGHT_LEAK, FLOOR = 0.12, 1.2, 0.12, 0.025, 0.0006
BACKGROUND_LEAK, BACKGROUND_FROM = 0.03, 4  # the second is a multiple of the power at the usual rate
TREE_SWING = 0.002  # the share of that which counts against a tree; small, since a tree has its misfit too


@dataclass(frozen=True)
class Candidates:
    """The trees come first. Traces are changes as a share of the calibre; a spot is taken to hold a main vein."""

    traces: Floats  # (candidates, frames)
    plain: Floats  # the same places by the stations' fixed gauge
    noise: Floats  # (candidates, rates), as power
    prior: Floats  # of a pulse's showing in each
    is_tree: Mask
    central: Mask  # the spots in the middle of the disc
    arteries: Floats  # (frames,): the trace of them all


def find_candidates(stations: Stations, walls: Walls, times_s: Floats, disc: Disc) -> Candidates | None:
    """None if there is no vein to read."""
    to_rates, nearby = waves(times_s, RATES_BPM), nearby_rates(times_s[-1] - times_s[0])
    misfit = np.abs(stations.misfit.reshape(-1, len(times_s)) @ to_rates) ** 2
    misfit = misfit.reshape(len(stations.vein), -1, len(RATES_BPM)).sum(axis=1)
    unrest = np.median(np.abs(stations.calibre @ to_rates) ** 2, axis=1) + misfit.mean(axis=1) / 2
    weights = stations.trust / (unrest / stations.trust**2 + EVEN_WITHIN**2)
    radii = np.linalg.norm(stations.places - disc.centre, axis=1) / disc.radius
    trees, arteries = (row_shares(each * weights) for each in _groups(stations, radii))
    if not len(trees):
        return None

    shared = np.ones(len(RATES_BPM))
    if len(arteries):
        control = np.abs(arteries @ (stations.calibre - stations.camera) @ to_rates) ** 2 + 1e-12
        shared += ARTERY_LEAK * np.maximum(_mean_by_median(control / (control @ nearby), axis=0) - 1.5, 0)
    tree_traces, tree_noise = _read_trees(stations, trees, trees**2 @ misfit + 1e-12, shared, to_rates, nearby)
    spot_traces, swinging = 2 * walls.outward_px / MAIN_VEIN_PX, _swinging(walls, to_rates)
    spot_noise = shared * (np.abs(spot_traces @ to_rates) ** 2 @ nearby) + swinging
    near_spots = np.exp(-np.linalg.norm(stations.places - walls.places[:, None], axis=2) / SPOT_PX)
    tree_noise += TREE_SWING * (trees @ (near_spots / (near_spots.sum(axis=0) + 1)).T @ np.sqrt(swinging)) ** 2

    clearness = 1 / (spot_noise.mean(axis=1) + CLEAR_WITHIN**2)  # a spot with hardly a wall is all noise
    central = np.linalg.norm(walls.places - disc.centre, axis=1) < CENTRAL_RADII * disc.radius
    controls = (stations.vein < ARTERY_BELOW) * weights
    return Candidates(
        traces=np.vstack([tree_traces, spot_traces]),
        plain=np.vstack([trees, row_shares(near_spots * weights)]) @ stations.plain,
        noise=np.vstack([tree_noise, spot_noise]) + FLOOR**2,
        prior=np.r_[np.full(len(trees), (1 - SPOTS_SHARE) / len(trees)), SPOTS_SHARE * clearness / clearness.sum()],
        is_tree=np.arange(len(trees) + len(spot_traces)) < len(trees),
        central=np.r_[np.zeros(len(trees), bool), central],
        arteries=controls @ (stations.calibre - stations.camera) / (controls.sum() or 1),
    )


def _read_trees(
    stations: Stations, trees: Floats, misfit: Floats, shared: Floats, to_rates: Floats, nearby: Floats
) -> tuple[Floats, Floats]:
    """Each tree's calibre by frame, and its noise by rate. `shared` is the factor for a rhythm in the arteries."""
    camera, traces = trees @ stations.camera, trees @ stations.calibre
    traces -= _blame(traces, camera, to_rates, usual=1, doubt=0.1).clip(0, 1.2) * camera
    traces -= _blame(traces, stations.light, to_rates, usual=0, doubt=0.3) * stations.light
    power = np.abs(traces @ to_rates) ** 2

    shaped_as_misfit = misfit @ nearby * _mean_by_median(power / (misfit @ nearby), axis=1)[:, None]
    noise = shared * (2 * power @ nearby + shaped_as_misfit) / 3
    leaked = np.abs(CAMERA_LEAK * camera @ to_rates) ** 2
    noise += np.maximum(leaked - 2 * leaked @ nearby, 0)
    return traces, noise + MISFIT_LEAK * misfit + np.abs(LIGHT_LEAK * stations.light @ to_rates) ** 2


def _swinging(walls: Walls, to_rates: Floats) -> Floats:
    """(spots, rates): noise from a reflection or shadow that keeps a rhythm, which shows beside the vessels too."""
    beside = walls.nearness @ np.abs(walls.background @ to_rates * 2 / MAIN_VEIN_PX) ** 2
    excess = beside - BACKGROUND_FROM * np.median(beside, axis=1, keepdims=True)
    return np.asarray(BACKGROUND_LEAK * np.maximum(excess, 0))


def _groups(stations: Stations, radii: Floats) -> tuple[Floats, Floats]:
    """Sets of stations as rows of weights: trees of vein that may pulse, and stretches of artery."""
    between = stations.places - stations.places[:, None]
    along, aside = np.linalg.norm(between, axis=2), np.abs((between * stations.normals[:, None]).sum(axis=2))
    in_line = (aside < 2.5 + 0.35 * along) & (np.abs(stations.normals @ stations.normals.T) > 0.7)
    stretches = np.exp(-0.5 * (along / STRETCH_PX) ** 2) * in_line
    long = stretches.sum(axis=1) > MIN_STRETCH_STATIONS

    trees = (stations.vein > 0.5) & (radii < np.array(TREE_RADII)[:, None])
    return trees[trees.any(axis=1)], stretches[(stations.vein < ARTERY_BELOW) & (radii > 0.8) & long]


def _blame(traces: Floats, cause: Floats, to_rates: Floats, usual: float, doubt: float) -> Floats:
    """How much of `cause` each trace holds. A cause is itself noisy, so for a faint one the answer tends to `usual`."""
    read, blamed = traces @ to_rates, cause @ to_rates
    pull = doubt * (np.abs(read) ** 2).sum(axis=1) + 1e-12
    amounts = ((read * blamed.conj()).real.sum(axis=1) + usual * pull) / ((np.abs(blamed) ** 2).sum(axis=-1) + pull)
    return np.asarray(amounts[:, None])


def _mean_by_median(powers: Floats, axis: int) -> Floats:
    return np.asarray(np.median(powers, axis=axis) / np.log(2))

"""Whether some seconds of calibre readings hold a pulse: a rhythm in the veins that nothing else shares.

The tree of veins and each spot of the disc is weighed at each rate, as a pulse against noise. The noise at a rate is
what the trace shows at other rates, raised by whatever the arteries and its own controls show at that very rate.
The constants were set on clips made from training photographs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats
from edgeretina.exam.calibre import ARTERY_BELOW, Stations
from edgeretina.exam.tracking import Disc
from edgeretina.exam.walls import SPOT_PX, Walls

RATES_BPM = np.arange(36.0, 200, 2)
SLOWEST_BPM, USUAL_UP_TO_BPM, FASTEST_BPM = 44, 130, 180
RATE_PRIOR = np.select([RATES_BPM < SLOWEST_BPM, RATES_BPM <= USUAL_UP_TO_BPM, RATES_BPM <= FASTEST_BPM], [0, 1, 0.1])
MAX_INTERVAL_S = 1 / 8  # more between two frames is a gap, in which a good part of a beat goes unseen
NEARBY_BPM = 50  # the rates that say most about the noise at another
STRETCH_PX, MIN_STRETCH_STATIONS = 12, 2.2
MAIN_VEIN_PX = 7  # its width in a patch
TREE_RADII = (np.inf, 1.5, 1.1)  # in disc radii: all the veins, those near the disc, and those on it
SPOTS_SHARE = 0.4  # of pulses, that show at one spot of the disc alone
USUAL_PULSE = 0.1  # trough to peak
# The noise is itself an estimate, so its tails are long; longer for a spot, which one reflection can cover.
TREE_FREEDOM, SPOT_FREEDOM = 50, 15
FREEDOM_IN_S = 6  # a shorter time has fewer independent rates to estimate it from
RHYTHMIC_FROM, SUSPICION, MAX_SUSPICION = 8, 0.003, 0.4  # the first is a multiple of the power at the usual rate
# Causes are measured in these. In a clean clip, a pulse itself stirs the light by about that much.
SLIGHT_LIGHT, SLIGHT_BLUR, SLIGHT_PX = 0.001, 0.003, 0.001
EVEN_WITHIN = 0.015  # stations with less noise than this count alike, since some of the clearest do not pulse
CLEAR_WITHIN = 0.035  # and so do spots
CENTRAL_RADII = 0.6  # only a clear view this near the disc's centre shows that there is no pulse
MAX_GAIN = 3  # by which a trace is brought up to the size that the fixed gauge reads
# How much of each control's rhythm can leak into a reading.
ARTERY_LEAK, MISFIT_LEAK, CAMERA_LEAK, LIGHT_LEAK, FLOOR = 0.12, 1.2, 0.12, 0.025, 0.0006
BACKGROUND_LEAK, BACKGROUND_FROM = 0.03, 4  # the second is a multiple of the power at the usual rate
TREE_SWING = 0.002  # the share of that which counts against a tree; small, since a tree has its misfit too


@dataclass(frozen=True)
class Reading:
    log_odds: float  # the natural logarithm of the evidence for a pulse over that for none
    rate_bpm: float  # of the likeliest pulse, as is the next
    vein: Floats  # its calibre in each frame
    arteries: Floats
    least_noise: float  # of the clearest central spot, which says how faint a pulse would have shown


def frame_shares(times_s: Floats) -> Floats:
    """The seconds that each frame stands for. A gap belongs to none."""
    intervals_s = np.diff(times_s)
    intervals_s[intervals_s > MAX_INTERVAL_S] = np.median(intervals_s)
    return np.convolve(np.pad(intervals_s, 1, "edge"), [0.5, 0.5], "valid")


def waves(times_s: Floats, rates_bpm: Floats) -> Floats:
    """(frames, rates): multiplying by it gives each rate's phase and its size from trough to peak."""
    shares = frame_shares(times_s)[:, None]
    return np.asarray(np.exp(-2j * np.pi * times_s[:, None] * rates_bpm / 60) * 4 * shares / shares.sum(), np.complex64)


def read_rhythm(stations: Stations, walls: Walls, times_s: Floats, path: Floats, disc: Disc) -> Reading | None:
    """`path` is the disc's place in each frame. None if there is no vein to read."""
    to_rates, nearby = waves(times_s, RATES_BPM), _nearby(times_s[-1] - times_s[0])
    misfit = np.abs(stations.misfit.reshape(-1, len(times_s)) @ to_rates) ** 2
    misfit = misfit.reshape(len(stations.vein), -1, len(RATES_BPM)).sum(axis=1)
    unrest = np.median(np.abs(stations.calibre @ to_rates) ** 2, axis=1) + misfit.mean(axis=1) / 2
    weights = stations.trust / (unrest / stations.trust**2 + EVEN_WITHIN**2)
    radii = np.linalg.norm(stations.places - disc.centre, axis=1) / disc.radius
    trees, arteries = (_shares(each * weights) for each in _groups(stations, radii))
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
    traces, noise = np.vstack([tree_traces, spot_traces]), np.vstack([tree_noise, spot_noise]) + FLOOR**2
    power = np.abs(traces @ to_rates) ** 2

    clearness = 1 / (spot_noise.mean(axis=1) + CLEAR_WITHIN**2)  # a spot with hardly a wall is all noise
    prior = np.r_[np.full(len(trees), (1 - SPOTS_SHARE) / len(trees)), SPOTS_SHARE * clearness / clearness.sum()]
    is_tree = np.arange(len(traces))[:, None] < len(trees)
    brevity = max(FREEDOM_IN_S / frame_shares(times_s).sum(), 1)
    causes = _causes(stations, path)
    # The disc's defocus is held against the spots alone, since a whole tree's pulse would pass for it.
    suspicion = np.where(
        is_tree, _suspicion(causes, to_rates), _suspicion(np.vstack([causes, walls.defocus / SLIGHT_BLUR]), to_rates)
    )
    freedom = 1 / (brevity / np.where(is_tree, TREE_FREEDOM, SPOT_FREEDOM) + suspicion)
    odds = _likelihood(power, noise + USUAL_PULSE**2, freedom) / _likelihood(power, noise, freedom)
    odds *= prior[:, None] * RATE_PRIOR / RATE_PRIOR.sum()
    best, at = np.unravel_index(odds.argmax(), odds.shape)
    rate_bpm = _refined_rate(traces[best], times_s, RATES_BPM[at])
    at_rate = waves(times_s, np.array([rate_bpm]))[:, 0]
    plain = np.vstack([trees, _shares(near_spots * weights)])[best] @ stations.plain
    gain = ((plain @ at_rate) / (traces[best] @ at_rate + 1e-9)).real
    central = np.linalg.norm(walls.places - disc.centre, axis=1) < CENTRAL_RADII * disc.radius
    controls = (stations.vein < ARTERY_BELOW) * weights
    return Reading(
        log_odds=float(np.log(odds.sum())),
        rate_bpm=rate_bpm,
        vein=np.clip(gain, 1, MAX_GAIN) * traces[best],
        arteries=controls @ (stations.calibre - stations.camera) / (controls.sum() or 1),
        least_noise=float(np.sqrt(np.median(spot_noise[central][:, RATE_PRIOR == 1], axis=1).min(initial=np.inf))),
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
    return BACKGROUND_LEAK * np.maximum(beside - BACKGROUND_FROM * np.median(beside, axis=1, keepdims=True), 0)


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


def _causes(stations: Stations, path: Floats) -> Floats:
    """The light, the focus and the shake in each frame.

    Clipping and compression are not linear, so the products count too: they beat at doubles, sums and differences.
    """
    light, blur = stations.light / SLIGHT_LIGHT, stations.blur / SLIGHT_BLUR
    return np.array([light, blur, light**2, light * blur, *np.gradient(path, axis=0).T / SLIGHT_PX])


def _suspicion(causes: Floats, to_rates: Floats) -> Floats:
    """For each rate, how much longer the noise's tails are since one of `causes` keeps that rhythm."""
    power = np.abs((causes - causes.mean(axis=1, keepdims=True)) @ to_rates) ** 2
    excess = np.maximum(power / (np.median(power, axis=1, keepdims=True) + 1) - RHYTHMIC_FROM, 0).sum(axis=0)
    return np.asarray(np.minimum(SUSPICION * excess, MAX_SUSPICION))


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _nearby(seconds: float) -> Floats:
    """(rates, rates): averages the rates around each one, but for those that a pulse at that rate would fill itself."""
    others, peak_bpm = RATES_BPM[:, None], 0.7 * 60 / seconds
    apart = (np.abs(others - RATES_BPM) > peak_bpm) & (np.abs(others - 2 * RATES_BPM) > peak_bpm)
    return _shares((np.exp(-0.5 * ((others - RATES_BPM) / NEARBY_BPM) ** 2) * apart).T).T


def _mean_by_median(powers: Floats, axis: int) -> Floats:
    return np.asarray(np.median(powers, axis=axis) / np.log(2))


def _likelihood(power: Floats, expected: Floats, freedom: Floats) -> Floats:
    return np.asarray((1 + power / expected / freedom) ** -(freedom + 1.0) / expected, np.float64)


def _refined_rate(vein: Floats, times_s: Floats, rough_bpm: float) -> float:
    """A sharp pulse may stand out more at twice its rate, where there is less noise, but it is larger at its own."""
    steps = np.arange(-4, 4.1, 0.1)
    rates = np.concatenate([rough_bpm + steps, rough_bpm / 2 + steps / 2])
    rates = rates[rates >= SLOWEST_BPM - 2]
    return float(rates[np.abs(vein @ waves(times_s, rates)).argmax()])

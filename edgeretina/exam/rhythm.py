"""Whether some seconds of readings hold a pulse: a rhythm in the veins that nothing else shares.

Each candidate is weighed at each rate, as a pulse against noise. The constants were set on clips made from training
photographs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask
from edgeretina.exam.calibre import Stations
from edgeretina.exam.spectra import RATES_BPM, frame_shares, waves
from edgeretina.exam.traces import find_candidates
from edgeretina.exam.tracking import Disc
from edgeretina.exam.walls import Walls

SLOWEST_BPM, USUAL_UP_TO_BPM, FASTEST_BPM = 44, 130, 180
RATE_PRIOR = np.select([RATES_BPM < SLOWEST_BPM, RATES_BPM <= USUAL_UP_TO_BPM, RATES_BPM <= FASTEST_BPM], [0, 1, 0.1])
USUAL_PULSE = 0.1  # trough to peak
# The noise is itself an estimate, so its tails are long; longer for a spot, which one reflection can cover.
TREE_FREEDOM, SPOT_FREEDOM = 50, 15
FREEDOM_IN_S = 6  # a shorter time has fewer independent rates to estimate it from
RHYTHMIC_FROM, SUSPICION, MAX_SUSPICION = 8, 0.003, 0.4  # the first is a multiple of the power at the usual rate
# Causes are measured in these. In a clean clip, a pulse itself stirs the light by about that much.
SLIGHT_LIGHT, SLIGHT_BLUR, SLIGHT_PX = 0.001, 0.003, 0.001
MAX_GAIN = 3  # by which a trace is brought up to the size that the fixed gauge reads


@dataclass(frozen=True)
class Reading:
    log_odds: float  # the natural logarithm of the evidence for a pulse over that for none
    rate_bpm: float  # of the likeliest pulse, as is the next
    vein: Floats  # its calibre in each frame
    arteries: Floats
    least_noise: float  # of the clearest central spot, which says how faint a pulse would have shown


def read_rhythm(stations: Stations, walls: Walls, times_s: Floats, path: Floats, disc: Disc) -> Reading | None:
    """`path` is the disc's place in each frame. None if there is no vein to read."""
    found = find_candidates(stations, walls, times_s, disc)
    if not found:
        return None
    power = np.abs(found.traces @ waves(times_s, RATES_BPM)) ** 2
    freedom = _freedom(found.is_tree, _causes(stations, path), walls.defocus / SLIGHT_BLUR, times_s)
    odds = _likelihood(power, found.noise + USUAL_PULSE**2, freedom) / _likelihood(power, found.noise, freedom)
    odds *= found.prior[:, None] * RATE_PRIOR / RATE_PRIOR.sum()
    best, at = np.unravel_index(odds.argmax(), odds.shape)
    rate_bpm = _refined_rate(found.traces[best], times_s, RATES_BPM[at])
    at_rate = waves(times_s, np.array([rate_bpm]))[:, 0]
    gain = ((found.plain[best] @ at_rate) / (found.traces[best] @ at_rate + 1e-9)).real
    central_noise = np.median(found.noise[found.central][:, RATE_PRIOR == 1], axis=1)
    return Reading(
        log_odds=float(np.log(odds.sum())),
        rate_bpm=rate_bpm,
        vein=np.clip(gain, 1, MAX_GAIN) * found.traces[best],
        arteries=found.arteries,
        least_noise=float(np.sqrt(central_noise.min(initial=np.inf))),
    )


def _freedom(is_tree: Mask, causes: Floats, defocus: Floats, times_s: Floats) -> Floats:
    """(candidates, rates). The disc's `defocus` counts against spots alone: a whole tree's pulse passes for it."""
    to_rates, brevity = waves(times_s, RATES_BPM), max(FREEDOM_IN_S / frame_shares(times_s).sum(), 1)
    of_tree = brevity / TREE_FREEDOM + _suspicion(causes, to_rates)
    of_spot = brevity / SPOT_FREEDOM + _suspicion(np.vstack([causes, defocus]), to_rates)
    return 1 / np.where(is_tree[:, None], of_tree, of_spot)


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


def _likelihood(power: Floats, expected: Floats, freedom: Floats) -> Floats:
    return np.asarray((1 + power / expected / freedom) ** -(freedom + 1.0) / expected, np.float64)


def _refined_rate(vein: Floats, times_s: Floats, rough_bpm: float) -> float:
    """A sharp pulse may stand out more at twice its rate, where there is less noise, but it is larger at its own."""
    steps = np.arange(-4, 4.1, 0.1)
    rates = np.concatenate([rough_bpm + steps, rough_bpm / 2 + steps / 2])
    rates = rates[rates >= SLOWEST_BPM - 2]
    return float(rates[np.abs(vein @ waves(times_s, rates)).argmax()])

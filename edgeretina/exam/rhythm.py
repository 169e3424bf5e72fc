"""Whether some seconds of calibre readings hold a pulse: a rhythm in the veins that nothing else shares.

Each stretch of vein and each rate is weighed as a pulse against noise. The noise at a rate is what the stretch shows
at other rates, raised by whatever the arteries, the light, the focus and the misfit show at that very rate. The
constants were set on clips made from training photographs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask
from edgeretina.exam.calibre import ARTERY_BELOW, Stations
from edgeretina.exam.tracking import Disc

RATES_BPM = np.arange(36.0, 200, 2)
SOUGHT = (RATES_BPM >= 44) & (RATES_BPM <= 130)
MAX_INTERVAL_S = 1 / 8  # more between two frames is a gap, in which a good part of a beat goes unseen
NEARBY_BPM = 40  # the rates that say most about the noise at another
STRETCH_PX, MIN_STRETCH_STATIONS, MIN_STRETCH_WIDTH_PX = 12, 2.2, 4.5
USUAL_PULSE = 0.045  # trough to peak, as read after compression
NOISE_FREEDOM = 12  # the noise is itself an estimate, so its tails are long
EVEN_WITHIN = 0.025  # stations with less noise than this count alike, since some of the clearest do not pulse
MAX_GAIN = 3  # by which a trace is brought up to the size that the fixed gauge reads
# How much of each control's rhythm can leak into a reading.
ARTERY_LEAK, MISFIT_LEAK, CAMERA_LEAK, LIGHT_LEAK, FLOOR = 0.2, 2.0, 0.3, 0.12, 0.002


@dataclass(frozen=True)
class Reading:
    log_odds: float  # the natural logarithm of the evidence for a pulse over that for none
    rate_bpm: float  # of the likeliest pulse, as is the next
    vein: Floats  # its calibre in each frame
    arteries: Floats
    least_noise: float  # of the clearest stretch, which says how faint a pulse would have shown


def frame_shares(times_s: Floats) -> Floats:
    """The seconds that each frame stands for. A gap belongs to none."""
    intervals_s = np.diff(times_s)
    intervals_s[intervals_s > MAX_INTERVAL_S] = np.median(intervals_s)
    return np.convolve(np.pad(intervals_s, 1, "edge"), [0.5, 0.5], "valid")


def waves(times_s: Floats, rates_bpm: Floats) -> Floats:
    """(frames, rates): multiplying by it gives each rate's phase and its size from trough to peak."""
    shares = frame_shares(times_s)[:, None]
    return np.asarray(np.exp(-2j * np.pi * times_s[:, None] * rates_bpm / 60) * 4 * shares / shares.sum(), np.complex64)


def read_rhythm(stations: Stations, times_s: Floats, disc: Disc) -> Reading | None:
    """None if there is no vein to read."""
    to_rates, nearby = waves(times_s, RATES_BPM), _nearby(times_s[-1] - times_s[0])
    calibre, camera = stations.calibre @ to_rates, stations.camera @ to_rates
    misfit = (np.abs(stations.misfit.reshape(-1, len(times_s)) @ to_rates) ** 2).reshape(
        len(calibre), -1, len(RATES_BPM)
    )
    misfit = misfit.sum(axis=1)
    unrest = (np.median(np.abs(calibre) ** 2, axis=1) + misfit.mean(axis=1)) / stations.trust**2
    weights = stations.widths * stations.trust / (unrest + EVEN_WITHIN**2)
    veins, prior, arteries = _groups(stations, disc)
    if not len(veins):
        return None
    veins, arteries = (_shares(each * weights) for each in (veins, arteries))

    # The camera's part is an estimate with noise of its own, so it is taken out only as far as that helps.
    read, blamed = veins @ calibre, veins @ camera
    doubt = 0.1 * (np.abs(read) ** 2).sum(axis=1) + 1e-12
    blame = (((read * blamed.conj()).real.sum(axis=1) + doubt) / ((np.abs(blamed) ** 2).sum(axis=1) + doubt)).clip(
        0, 1.2
    )
    power, misfit = np.abs(read - blame[:, None] * blamed) ** 2, veins**2 @ misfit + 1e-12

    shaped_as_misfit = misfit @ nearby * _mean_by_median(power / (misfit @ nearby), axis=1)[:, None]
    noise = (power @ nearby + shaped_as_misfit) / 2
    if len(arteries):
        control = np.abs(arteries @ (calibre - camera)) ** 2 + 1e-12
        noise *= 1 + ARTERY_LEAK * np.maximum(_mean_by_median(control / (control @ nearby), axis=0) - 1.5, 0)
    noise += CAMERA_LEAK**2 * np.maximum(np.abs(blamed) ** 2 - 2 * np.abs(blamed) ** 2 @ nearby, 0)
    noise += MISFIT_LEAK * misfit + np.abs(LIGHT_LEAK * stations.light @ to_rates) ** 2 + FLOOR**2

    odds = (_likelihood(power, noise + USUAL_PULSE**2) / _likelihood(power, noise))[:, SOUGHT] * prior[:, None]
    best, at = np.unravel_index(odds.argmax(), odds.shape)
    vein = veins[best] @ (stations.calibre - blame[best] * stations.camera)
    rate_bpm = _refined_rate(vein, times_s, RATES_BPM[SOUGHT][at])
    at_rate = waves(times_s, np.array([rate_bpm]))[:, 0]
    gain = float(np.clip((veins[best] @ stations.plain @ at_rate / (vein @ at_rate + 1e-9)).real, 1, MAX_GAIN))
    controls = (stations.vein < ARTERY_BELOW) * weights
    return Reading(
        log_odds=float(np.log(odds.sum() / SOUGHT.sum())),
        rate_bpm=rate_bpm,
        vein=gain * vein,
        arteries=controls @ (stations.calibre - stations.camera) / (controls.sum() or 1),
        least_noise=float(np.sqrt(np.median(noise[:, SOUGHT], axis=1).min())),
    )


def _groups(stations: Stations, disc: Disc) -> tuple[Floats, Floats, Floats]:
    """Sets of stations as rows of weights: the veins that may pulse together, how likely each set is, and controls."""
    radii = np.linalg.norm(stations.places - disc.centre, axis=1) / disc.radius
    between = stations.places - stations.places[:, None]
    along, aside = np.linalg.norm(between, axis=2), np.abs((between * stations.normals[:, None]).sum(axis=2))
    in_line = (aside < 2.5 + 0.35 * along) & (np.abs(stations.normals @ stations.normals.T) > 0.7)
    stretches = np.exp(-0.5 * (along / STRETCH_PX) ** 2) * in_line
    long = stretches.sum(axis=1) > MIN_STRETCH_STATIONS

    veins = stations.vein > 0.5
    # On the disc, where vessels crowd, the segmenter often takes a vein for an artery.
    central: Mask = veins & (radii < 1.5) | (stations.vein > 0.15) & (radii < 1.1)
    trees = [
        each for each in (veins, veins & (radii > 1), veins & (radii < 1.5), central & (radii < 1.1)) if each.any()
    ]
    parts = stretches[central & long & (stations.widths >= MIN_STRETCH_WIDTH_PX)]
    prior = np.array([0.6 / len(each) for each in [trees] * len(trees)] + [0.4 / len(parts) for _ in parts])
    return np.vstack([*trees, parts]), prior, stretches[(stations.vein < ARTERY_BELOW) & (radii > 0.8) & long]


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _nearby(seconds: float) -> Floats:
    """(rates, rates): averages the rates around each one, but for those that a pulse at that rate would fill itself."""
    others, resolution_bpm = RATES_BPM[:, None], 60 / seconds
    apart = (np.abs(others - RATES_BPM) > resolution_bpm) & (np.abs(others - 2 * RATES_BPM) > resolution_bpm)
    return _shares((np.exp(-0.5 * ((others - RATES_BPM) / NEARBY_BPM) ** 2) * apart).T).T


def _mean_by_median(powers: Floats, axis: int) -> Floats:
    return np.asarray(np.median(powers, axis=axis) / np.log(2))


def _likelihood(power: Floats, expected: Floats) -> Floats:
    return np.asarray((1 + power / expected / NOISE_FREEDOM) ** -(NOISE_FREEDOM + 1.0) / expected, np.float64)


def _refined_rate(vein: Floats, times_s: Floats, rough_bpm: float) -> float:
    """A sharp pulse may stand out more at twice its rate, where there is less noise, but it is larger at its own."""
    steps = np.arange(-4, 4.1, 0.1)
    rates = np.concatenate([rough_bpm + steps, rough_bpm / 2 + steps / 2])
    rates = rates[rates >= RATES_BPM[SOUGHT][0] - 2]
    return float(rates[np.abs(vein @ waves(times_s, rates)).argmax()])

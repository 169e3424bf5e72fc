"""From unevenly timed frames to rates."""

from __future__ import annotations

import numpy as np

from edgeretina.arrays import Floats

RATES_BPM = np.arange(36.0, 200, 2)
MAX_INTERVAL_S = 1 / 8  # more between two frames is a gap, in which a good part of a beat goes unseen
NEARBY_BPM = 50  # the rates that say most about the noise at another


def frame_shares(times_s: Floats) -> Floats:
    """The seconds that each frame stands for. A gap belongs to none."""
    intervals_s = np.diff(times_s)
    intervals_s[intervals_s > MAX_INTERVAL_S] = np.median(intervals_s)
    return np.convolve(np.pad(intervals_s, 1, "edge"), [0.5, 0.5], "valid")


def waves(times_s: Floats, rates_bpm: Floats) -> Floats:
    """(frames, rates): multiplying by it gives each rate's phase and its size from trough to peak."""
    shares = frame_shares(times_s)[:, None]
    return np.asarray(np.exp(-2j * np.pi * times_s[:, None] * rates_bpm / 60) * 4 * shares / shares.sum(), np.complex64)


def nearby_rates(seconds: float) -> Floats:
    """(rates, rates): averages the rates around each one, but for those that a pulse at that rate would fill itself."""
    others, peak_bpm = RATES_BPM[:, None], 0.7 * 60 / seconds
    apart = (np.abs(others - RATES_BPM) > peak_bpm) & (np.abs(others - 2 * RATES_BPM) > peak_bpm)
    return row_shares((np.exp(-0.5 * ((others - RATES_BPM) / NEARBY_BPM) ** 2) * apart).T).T


def row_shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

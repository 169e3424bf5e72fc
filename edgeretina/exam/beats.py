"""When a pulse shows, and the frames of its peaks and troughs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeretina.arrays import Floats
from edgeretina.exam.rhythm import Reading
from edgeretina.exam.spectra import frame_shares

SPREAD_BEATS = 0.8  # over which the pulse's size and phase are taken
SMOOTHING_BEATS = 0.06
SHOWS_ABOVE = 0.45  # of the size that the pulse has where it is strong
MAX_GAP_S = 0.2  # a longer one, such as a blink, ends an interval


class Beats(NamedTuple):
    intervals: tuple[tuple[int, int], ...]
    peaks: tuple[int, ...]
    troughs: tuple[int, ...]
    amplitude: float


def find_beats(windows: Sequence[tuple[Floats, Floats, Reading]]) -> Beats:
    """Each window is its frames' numbers, their times and what was read in them."""
    followed = [_follow(times_s, reading) for _, times_s, reading in windows]
    frames, times_s = (np.concatenate([window[part] for window in windows]) for part in (0, 1))
    size, shows, peaks, troughs = (np.concatenate(part) for part in zip(*followed, strict=True))
    shown = np.flatnonzero(shows)
    runs = np.split(shown, 1 + np.flatnonzero((np.diff(shown) > 1) | (np.diff(times_s[shown]) > MAX_GAP_S)))
    return Beats(
        tuple((int(frames[run[0]]), int(frames[run[-1]]) + 1) for run in runs),
        tuple(frames[peaks & shows].tolist()),
        tuple(frames[troughs & shows].tolist()),
        float(np.median(size[shows])),
    )


def _follow(times_s: Floats, reading: Reading) -> tuple[Floats, Floats, Floats, Floats]:
    """For each frame: the pulse's size, whether it shows, and whether this is a beat's peak or its trough."""
    beats, shares = times_s * reading.rate_bpm / 60, frame_shares(times_s)

    def smoothed(values: Floats, spread: float) -> Floats:
        weights = np.exp(-0.5 * ((beats[:, None] - beats) / spread) ** 2) * shares
        return np.asarray(weights @ values / weights.sum(axis=1))

    local = 4 * smoothed(reading.vein * np.exp(-2j * np.pi * beats), SPREAD_BEATS)
    phase, calibre = beats + np.unwrap(np.angle(local)) / (2 * np.pi), smoothed(reading.vein, SMOOTHING_BEATS)

    def extremes(values: Floats, offset: float) -> Floats:
        numbers, found = np.round(phase + offset), np.zeros(len(phase), bool)
        for number in np.unique(numbers):
            own = np.flatnonzero(numbers == number)
            at = own[values[own].argmax()]
            # Beside a gap or the window's end, the true extreme may not have been seen.
            flanked = all((np.abs(beats - beats[at] - side) < 0.13).any() for side in (-0.2, 0.2))
            found[at] = flanked and abs(phase[at] + offset - number) < 0.3
        return found

    size = np.abs(local)
    return size, size >= SHOWS_ABOVE * np.percentile(size, 85), extremes(calibre, 0), extremes(-calibre, 0.5)

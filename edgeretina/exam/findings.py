"""What an exam finds. exam.json holds these fields under the same names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["present", "not_seen", "undetermined"]


@dataclass(frozen=True)
class Pulsation:
    """Frames are counted from 0. The rate, amplitude, intervals, peaks and troughs are given only when `present`."""

    verdict: Verdict
    score: float  # for ranking clips: the rhythm's amplitude over that of noise and controls; 0 if nothing was measured
    reason: str | None = None  # why it is undetermined
    rate_bpm: float | None = None
    amplitude_percent: float | None = None  # trough to peak, of the vein's mean calibre
    intervals: tuple[tuple[int, int], ...] = ()  # (first frame, the frame after the last), in which the pulse shows
    peak_frames: tuple[int, ...] = ()  # the vein at its widest, one for each beat
    trough_frames: tuple[int, ...] = ()
    validation: str = "Validated on simulation only."

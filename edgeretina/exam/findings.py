"""What an exam finds. exam.json holds these fields under the same names.

Frames are counted from 0, and a range of them ends before its `stop`. Places are in the upright video's pixels.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from edgeretina.measuring import Measurements

Verdict: TypeAlias = Literal["present", "not_seen", "undetermined"]
Side: TypeAlias = Literal["left", "right"]

FORMAT_VERSION = 1
EXAMINED, OTHER_EYE, NO_DISC = "examined", "other_eye", "no_disc"  # what became of an accepted frame


@dataclass(frozen=True)
class Trace:
    """The calibre of the stretch of vein that gave the score, with slow drift taken out."""

    frames: tuple[int, ...] = ()
    times_s: tuple[float, ...] = ()
    vein_percent: tuple[float, ...] = ()
    artery_percent: tuple[float, ...] = ()  # the control: all arteries around the disc


@dataclass(frozen=True)
class Pulsation:
    """The rate, amplitude, intervals, peaks and troughs are given only when `present`."""

    verdict: Verdict
    score: float  # the log odds of a pulse against none, for ranking clips; 0 where there is no evidence either way
    reason: str | None = None  # why it is undetermined
    rate_bpm: float | None = None
    amplitude_percent: float | None = None  # trough to peak, of the vein's mean calibre
    intervals: tuple[tuple[int, int], ...] = ()  # (start, stop) of the frames in which the pulse shows
    peak_frames: tuple[int, ...] = ()  # the vein at its widest, one for each beat
    trough_frames: tuple[int, ...] = ()
    good_s: float = 0.0  # how much of the clip could be read
    validation: str = "Validated on simulation only."
    trace: Trace = dataclasses.field(default=Trace(), repr=False)


@dataclass(frozen=True)
class Stretch:
    """Consecutive frames that met the same fate."""

    start: int
    stop: int
    start_s: float
    end_s: float
    state: str  # EXAMINED, OTHER_EYE, NO_DISC, or the gate's weightiest reason to reject
    mean_score: float


@dataclass(frozen=True)
class Keyframe:
    role: Literal["most_vessels", "farthest_disc"]
    index: int
    timestamp_s: float
    score: float
    disc_xy: tuple[float, float] | None
    files: Mapping[str, str]  # by kind, relative to the exam's folder


@dataclass(frozen=True)
class Fused:
    """It lies exactly over the first keyframe."""

    frames: tuple[int, ...]
    filled_fraction: float  # of the field: under a reflection in every frame, so painted from its surroundings
    files: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Exam:
    """Of one eye: the one that the clip shows for longest."""

    format_version: int = FORMAT_VERSION
    notice: str = "Research software. Not a medical device and not a diagnosis."
    source: str
    eye: Side | None  # these two are the user's word
    inverted: bool | None
    model: str
    fine_model: str
    gated: bool = True
    frame_count: int
    duration_s: float
    error: str | None  # why the video broke off; the exam is of the frames before that
    spans: tuple[Stretch, ...]  # the usable ones, of either eye
    stabilised: str | None  # the file that holds the examined eye's spans
    keyframes: tuple[Keyframe, ...]
    fused: Fused | None
    measured_on: Literal["fused", "keyframe"] | None
    measurements: Measurements | None
    pulsation: Pulsation
    timeline: tuple[Stretch, ...]

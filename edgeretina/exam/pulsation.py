"""Spontaneous venous pulsation of one eye: its disc is read some seconds at a time, and then judged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.exam.beats import find_beats
from edgeretina.exam.calibre import DISC_RADIUS_PX, PATCH_PX, read_stations
from edgeretina.exam.findings import Pulsation, Trace
from edgeretina.exam.rhythm import Reading, read_rhythm
from edgeretina.exam.spectra import MAX_INTERVAL_S, frame_shares
from edgeretina.exam.tracking import Chart, Maps
from edgeretina.exam.walls import read_walls
from edgeretina.exam.warping import centring, moved, warp

PATCH_WH = (PATCH_PX, PATCH_PX)
WINDOW_S = 6.0  # and up to twice that at a clip's end; over longer, the heart's rate wanders
MIN_WINDOW_S, MIN_WINDOW_FRAMES = 1.5, 12
MIN_GOOD_S = 4.2  # three and a half beats at 50 a minute
MIN_INTERVAL_S = 1 / 70  # slow motion is thinned, which bounds a window's memory
# A repeated frame changes by less than both. The share is of the largest changes.
REPEAT_LEVELS, REPEAT_SHARE = 6, 1 / 15
PRESENT_FROM = 2.0  # log odds; above every pulseless clip that was made from training photographs
DOUBTFUL_FROM = -0.5
SHOWS_FROM = 0.0  # for another window, once there is a pulse
MAX_NOISE = 0.02  # on the disc; past this, a usual pulse would be lost
SAME_RATE_WITHIN = 0.15


@dataclass(frozen=True)
class Window:
    frames: Floats
    times_s: Floats
    reading: Reading


class Glimpse(NamedTuple):
    number: int
    timestamp_s: float
    change: float  # since the frame before
    place: Floats  # of the patch's middle, in the frame
    patch: Pixels


class Watch:
    def __init__(self) -> None:
        self._windows: list[Window] = []
        self._waiting: list[Glimpse] = []
        self._chart: Chart | None = None
        self._to_patch, self._latest_s = np.eye(3), -np.inf
        self._previous: Maps | None = None
        self._saw_grey = False

    def add(self, index: int, timestamp_s: float, maps: Maps, chart: Chart) -> None:
        grey = "artery" not in maps.probabilities
        self._saw_grey |= grey
        if grey or timestamp_s < self._latest_s + MIN_INTERVAL_S:
            return
        change = maps.differs_by(self._previous) if self._previous else 255.0
        self._previous, self._latest_s = maps, timestamp_s
        if self._waiting and timestamp_s > self._waiting[0].timestamp_s + 2 * WINDOW_S:
            self._read(until_s=self._waiting[0].timestamp_s + WINDOW_S)
        disc = chart.disc.moved(self._to_patch)
        astray = (
            np.hypot(*(disc.centre - PATCH_PX / 2)) > DISC_RADIUS_PX or not 0.7 < disc.radius / DISC_RADIUS_PX < 1.4
        )
        if astray or not self._waiting:  # the first frames may have mistaken the disc
            self._read()
            self._chart, self._to_patch = (
                chart,
                centring(chart.disc.centre, PATCH_PX, DISC_RADIUS_PX / chart.disc.radius),
            )
        to_patch = self._to_patch @ chart.latest
        place = moved(np.full(2, PATCH_PX / 2), np.linalg.inv(to_patch))
        self._waiting.append(Glimpse(index, timestamp_s, change, place, maps.luma(to_patch, PATCH_WH, cv2.INTER_CUBIC)))

    def finish(self) -> Pulsation:
        seen_s = _seconds(np.array([each.timestamp_s for each in self._waiting]))
        self._read()
        if self._saw_grey and not self._previous:
            return Pulsation("undetermined", 0.0, "The video is greyscale, and veins are told from arteries by colour.")
        return _judge(self._windows, seen_s)

    def _read(self, until_s: float = np.inf) -> None:
        count = sum(each.timestamp_s < until_s for each in self._waiting)
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        if not self._chart or count < MIN_WINDOW_FRAMES:
            return
        frames, times_s, changes, path, patches = map(np.array, zip(*taken, strict=True))
        # A frozen or padded video repeats its frames, but for what the encoder adds. On a tripod all changes are small.
        new = changes > min(REPEAT_LEVELS, REPEAT_SHARE * np.percentile(changes, 98, method="lower"))
        frames, times_s, path, patches = (each[new] for each in (frames, times_s, path, patches))
        if _seconds(times_s) < MIN_WINDOW_S or np.median(np.diff(times_s)) > MAX_INTERVAL_S:
            return
        vessels, arteries, _ = (warp(each, self._to_patch, PATCH_WH) for each in self._chart.means())
        if stations := read_stations(patches, times_s, vessels, arteries):
            frames, times_s, path = (each[stations.frames] for each in (frames, times_s, path))
            disc = self._chart.disc.moved(self._to_patch)
            walls = read_walls(patches[stations.frames], times_s, vessels, arteries, disc)
            if reading := read_rhythm(stations, walls, times_s, path, disc):
                self._windows.append(Window(frames, times_s, reading))


def _seconds(times_s: Floats) -> float:
    return float(frame_shares(times_s).sum()) if len(times_s) > 1 else 0.0


def _judge(windows: list[Window], seen_s: float) -> Pulsation:
    too_short = "The optic disc is clearly in view for only {:.1f} s. Film it steadily for five seconds or more."
    if not windows:
        unread = "No vein near the optic disc could be followed. Improve the focus and light, at 10 frames/s or more."
        return Pulsation("undetermined", 0.0, too_short.format(seen_s) if seen_s < MIN_GOOD_S else unread)
    lengths_s = np.array([_seconds(each.times_s) for each in windows])
    good_s, log_odds = float(lengths_s.sum()), np.array([each.reading.log_odds for each in windows])
    # The mean of the odds, since a pulse may show in one window alone, and a long clip must not find one by chance.
    score = float(np.logaddexp.reduce(log_odds + np.log(lengths_s / good_s)))
    trace = Trace(
        tuple(int(frame) for each in windows for frame in each.frames),
        tuple(round(float(time_s), 4) for each in windows for time_s in each.times_s),
        tuple(round(100 * float(value), 2) for each in windows for value in each.reading.vein),
        tuple(round(100 * float(value), 2) for each in windows for value in each.reading.arteries),
    )
    if good_s < MIN_GOOD_S:
        return Pulsation("undetermined", score, too_short.format(good_s), good_s=good_s, trace=trace)
    if DOUBTFUL_FROM <= score < PRESENT_FROM:
        reason = "A vein may be pulsing, but too faintly to be sure. Film it for longer, and zoomed in."
        return Pulsation("undetermined", score, reason, good_s=good_s, trace=trace)
    if score < PRESENT_FROM:
        if lengths_s @ [each.reading.least_noise <= MAX_NOISE for each in windows] >= MIN_GOOD_S:
            return Pulsation("not_seen", score, good_s=good_s, trace=trace)
        reason = (
            "The veins are too faint, noisy or covered by reflections for a pulse to show. Improve the focus and light."
        )
        return Pulsation("undetermined", score, reason, good_s=good_s, trace=trace)

    clearest = windows[int(log_odds.argmax())].reading
    pulsing = [
        each
        for each in windows
        if each.reading.log_odds >= SHOWS_FROM
        and abs(each.reading.rate_bpm / clearest.rate_bpm - 1) <= SAME_RATE_WITHIN
    ]
    beats = find_beats([(each.frames, each.times_s, each.reading) for each in pulsing])
    rate_bpm = float(np.median([each.reading.rate_bpm for each in pulsing]))
    return Pulsation(
        "present", score, None, round(rate_bpm, 1), round(100 * beats.amplitude, 1), beats.intervals,
        beats.peaks, beats.troughs, good_s, trace=trace,
    )  # fmt: skip

"""The first pass over a clip. It keeps a few numbers for each frame, and no picture for longer than some seconds."""

from __future__ import annotations

import itertools
import os
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from edgeretina.analyzer import Analyzer
from edgeretina.arrays import Floats
from edgeretina.batch.overlap import read_ahead
from edgeretina.errors import InputError, ModelError
from edgeretina.exam.findings import EXAMINED, NO_DISC, OTHER_EYE, Pulsation, Stretch
from edgeretina.exam.pulsation import Watch
from edgeretina.exam.tracking import Maps, Tracker
from edgeretina.exam.warping import moved
from edgeretina.geometry import Box, Field
from edgeretina.media.frame import Frame
from edgeretina.media.recordings import read_video
from edgeretina.media.sources import is_still
from edgeretina.result import Result

MIN_SPAN_FRAMES = 30  # as in RVD (Khan et al. 2023)
UNTIMED_SUFFIXES = (".mjpeg", ".mjpg")  # FFmpeg makes up 25 frames/s for these


class Sighting(NamedTuple):
    """What is remembered of one frame."""

    number: int
    timestamp_s: float
    score: float
    rejection: str | None
    field: Field | None
    box: Box
    vessel_area: float = 0.0
    chart: int | None = None  # the eye, if the frame registered and has the disc in view
    to_chart: Floats = np.eye(3)
    disc_xy: tuple[float, float] | None = None


@dataclass(frozen=True)
class Survey:
    sightings: list[Sighting]
    chart: int | None  # the eye that is examined
    pulsation: Pulsation
    error: InputError | None  # why the video broke off

    @property
    def end_s(self) -> float:
        first, last = self.sightings[0].timestamp_s, self.sightings[-1].timestamp_s
        return last + (last - first) / max(len(self.sightings) - 1, 1)

    def timeline(self) -> list[Stretch]:
        stretches = []
        for (rejection, chart), run in itertools.groupby(self.sightings, lambda each: (each.rejection, each.chart)):
            frames = list(run)
            state = rejection or (NO_DISC if chart is None else EXAMINED if chart == self.chart else OTHER_EYE)
            start, stop = frames[0].number, frames[-1].number + 1
            end_s = self.sightings[stop].timestamp_s if stop < len(self.sightings) else self.end_s
            mean_score = fmean(each.score for each in frames)
            stretches.append(Stretch(start, stop, frames[0].timestamp_s, end_s, state, mean_score))
        return stretches

    def spans(self) -> list[Stretch]:
        usable = EXAMINED, OTHER_EYE
        return [each for each in self.timeline() if each.state in usable and each.stop - each.start >= MIN_SPAN_FRAMES]

    def in_spans(self) -> list[Sighting]:
        """The examined eye's frames in usable spans."""
        spans = (span for span in self.spans() if span.state == EXAMINED)
        return [each for span in spans for each in self.sightings[span.start : span.stop]]


def find_pulsation(video: str | os.PathLike[str], analyzer: Analyzer | None = None) -> Pulsation:
    """The pulsation alone, in one pass that writes nothing. A video that is unreadable or breaks raises InputError."""
    survey = survey_clip(Path(video), analyzer or Analyzer())
    if survey.error:
        raise survey.error
    return survey.pulsation


def survey_clip(video: Path, analyzer: Analyzer, on_frame: Callable[[], object] = lambda: None) -> Survey:
    if not {"artery", "disc"} <= analyzer.bundle.manifest.segmenter.thresholds.keys():
        raise ModelError(
            f"{analyzer.bundle.manifest.name} does not find veins and the disc, so cannot make an exam. Use live."
        )
    if is_still(video):
        raise InputError(f"{video} is a photograph, and an exam needs a video. `edgeretina run --measure` measures it.")
    tracker, sightings, error = Tracker(), [], None
    watches: dict[int, Watch] = {}
    try:
        with closing(read_ahead(read_video(video))) as frames:
            capture = analyzer.capture()
            for timed in frames:
                (result,) = analyzer.stream([timed], capture)
                sightings.append(_sight(result, timed.frame, tracker, watches))
                on_frame()
    except InputError as breakage:
        if not sightings:
            raise
        error = breakage
    for each in tracker.charts:
        for number, to_chart in each.in_hindsight().items():
            sightings[number] = sightings[number]._replace(to_chart=to_chart)
    counts = Counter(each.chart for each in sightings)
    chart = max(watches, key=counts.__getitem__, default=None)
    if video.suffix.lower() in UNTIMED_SUFFIXES or (len(sightings) > 1 and not sightings[-1].timestamp_s):
        reason = "This kind of file does not record when its frames were taken. Record to MP4, MOV, MKV or WebM."
        return Survey(sightings, chart, Pulsation("undetermined", 0.0, reason), error)
    return Survey(sightings, chart, (Watch() if chart is None else watches[chart]).finish(), error)


def _sight(result: Result, frame: Frame, tracker: Tracker, watches: dict[int, Watch]) -> Sighting:
    quality, timestamp_s, box = result.quality, result.timestamp_s or 0.0, result.transform.box
    sighting = Sighting(result.index, timestamp_s, quality.score, next(iter(quality.reasons), None), result.field, box)
    if not quality.accepted:
        return sighting
    maps = Maps(result, frame)
    vessel_share = cv2.mean(cv2.min(maps.vessels, maps.inside))[0] / 255
    sighting = sighting._replace(vessel_area=vessel_share * maps.side_px**2)
    chart = tracker.follow(maps)
    for forgotten in watches.keys() - {each.number for each in tracker.charts}:
        del watches[forgotten]
    if chart is None:
        return sighting
    disc_xy = moved(chart.disc.centre, np.linalg.inv(chart.latest))
    if not maps.shows(disc_xy):
        return sighting
    watches.setdefault(chart.number, Watch()).add(result.index, timestamp_s, maps, chart)
    x, y = (disc_xy + 0.5).tolist()
    return sighting._replace(chart=chart.number, to_chart=chart.latest, disc_xy=(x, y))

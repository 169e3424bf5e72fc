"""Which eye a frame shows, and where. Frames are registered by their vessel maps, in which a flash spot is nothing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.exam.fitting import Template, contrast_of
from edgeretina.exam.warping import centring, moved, scale_of, to_input, warp
from edgeretina.geometry import Transform
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.zone import find_zone
from edgeretina.media.frame import Frame
from edgeretina.media.overlay import fitted
from edgeretina.result import Result

CHART_PX, CROP_PX = 512, 352  # an eye's chart, and the side that its first frame's crop has there
CHART_WH, MIDDLE = (CHART_PX, CHART_PX), np.full(2, (CHART_PX - 1) / 2)
MAX_LUMA_PX = 1200
MAX_CHARTS = 4  # two eyes, and room for false starts
SETTLED_FRAMES = 15
LEARN_EVERY = 4  # frames; neighbours say much the same
LANDMARKS, MIN_LANDMARKS = 90, 6
STRAY_PX = 1.0  # a landmark this far from the others' motion is a reflection, which stays with the lens
MIN_MATCH = 0.5
MIN_DISC_RADIUS = 0.025  # of the crop's side
ANGLES = 180
FIT_STEPS, HINDSIGHT_STEPS = 4, 12


class Disc(NamedTuple):
    centre: Floats
    radius: float

    def moved(self, matrix: Floats) -> Disc:
        return Disc(moved(self.centre, matrix), self.radius * scale_of(matrix))


def find_disc(probability: Pixels, crop_px: int) -> Disc | None:
    try:
        zone = find_zone(probability > 127, None)
    except Unmeasurable:
        return None
    large = zone.disc_radius >= MIN_DISC_RADIUS * crop_px
    return Disc(np.array([zone.x, zone.y]) - 0.5, zone.disc_radius) if large else None


class Maps:
    """A frame's probabilities, with what the tracker needs to know about them."""

    def __init__(self, result: Result, frame: Frame) -> None:
        self.number = result.index
        self.to_frame, self.probabilities = to_input(result.transform), result.probabilities
        self.vessels = cv2.GaussianBlur(result.probabilities["vessels"], (0, 0), 1.2)
        self.side_px = float(np.sqrt(np.prod(result.transform.box.size_wh)))
        # Luma, because video keeps colour at half the resolution and compresses it far harder.
        crop = Transform(result.transform.box, fitted(result.transform.box.size_wh, MAX_LUMA_PX))
        self._luma = cv2.cvtColor(frame.resized(crop.box, crop.size_wh), cv2.COLOR_RGB2GRAY)
        self._luma_to_frame = to_input(crop)
        self.inside = field_map(result)
        disc = find_disc(cv2.min(result.probabilities["disc"], self.inside), len(self.vessels))
        self.disc = disc.moved(self.to_frame) if disc else None

    def differs_by(self, other: Maps) -> float:
        """The largest change in any pixel, in grey levels."""
        return cv2.norm(self._luma, other._luma, cv2.NORM_INF) if self._luma.shape == other._luma.shape else 255.0

    def shows(self, point: Floats) -> bool:
        column, row = moved(point, np.linalg.inv(self.to_frame)).round().astype(int)
        return bool(0 <= row < self.inside.shape[0] and 0 <= column < self.inside.shape[1] and self.inside[row, column])

    def on_chart(self, plane: Pixels, to_chart: Floats) -> Pixels:
        return cv2.warpAffine(plane, (to_chart @ self.to_frame)[:2], CHART_WH)

    def luma(self, from_frame: Floats, size_wh: tuple[int, int], kernel: int = cv2.INTER_LINEAR) -> Pixels:
        return warp(self._luma, from_frame @ self._luma_to_frame, size_wh, kernel)

    def contrast(self, to_chart: Floats) -> Floats:
        return contrast_of(self.luma(to_chart, CHART_WH))


def field_map(result: Result) -> Pixels:
    """255 inside the field, at the network's size."""
    box, size_wh = result.transform.box, result.transform.size_wh
    inside = result.field.fill(box) if result.field else np.ones((1, 1), np.uint8)
    return cv2.resize(inside, size_wh, interpolation=cv2.INTER_NEAREST) * np.uint8(255)


class Chart:
    """One eye: the mean of its frames' maps, with the disc in the middle."""

    def __init__(self, number: int, maps: Maps, disc: Disc) -> None:
        self.number, self.frame_count = number, 0
        self.latest = centring(disc.centre, CHART_PX, CROP_PX / maps.side_px)  # the last frame's matrix
        self.disc = disc.moved(self.latest)
        self._sums = np.zeros((5, *CHART_WH), np.float32)  # field, vessels, arteries, disc, contrast
        self._early: dict[int, tuple[Floats, Floats]] = {}  # by frame: its contrast, and the matrix that gave it
        self.add(maps, self.latest)

    def add(self, maps: Maps, to_chart: Floats) -> None:
        self.latest, self.frame_count = to_chart, self.frame_count + 1
        if self.frame_count <= SETTLED_FRAMES:
            self._early[maps.number] = maps.contrast(to_chart), to_chart
        learnt, rest = divmod(self.frame_count - 1, LEARN_EVERY)
        if rest:
            return
        undecided = np.full_like(maps.vessels, 128)  # a grey frame has no artery map
        arteries = cv2.multiply(maps.vessels, maps.probabilities.get("artery", undecided), scale=1 / 255)
        planes = maps.inside, maps.vessels, arteries, maps.probabilities["disc"]
        for total, plane in zip(self._sums[:4], planes, strict=True):
            cv2.accumulate(maps.on_chart(cv2.min(plane, maps.inside), to_chart), total)
        cv2.accumulate(maps.contrast(to_chart), self._sums[4], maps.on_chart(maps.inside, to_chart))
        if learnt in (0, 1, 3) or learnt % 8 == 7:
            self._refresh()

    def means(self) -> Pixels:
        """The vessel, artery and disc maps."""
        means: Pixels = (self._sums[1:4] * (255 / np.maximum(self._sums[0], 255))).astype(np.uint8)
        return means

    def register(self, maps: Maps) -> Floats | None:
        """The similarity from the frame to this chart; None if the frame shows something else."""
        for guess in self._guesses(maps):
            found = self._refined(maps, guess)
            if found is not None and self._match(maps, found) >= MIN_MATCH:
                return self._template.fit(maps.contrast(found), FIT_STEPS) @ found
        return None

    def in_hindsight(self) -> dict[int, Floats]:
        """Better matrices for the first frames, which had only each other's noise and reflections to go by."""
        return {
            number: self._template.fit(contrast, HINDSIGHT_STEPS) @ to_chart
            for number, (contrast, to_chart) in self._early.items()
        }

    def _refresh(self) -> None:
        self._vessels, _, disc = self.means()
        self._seen = (self._sums[0] >= 255).view(np.uint8)
        self.disc = find_disc(disc, CROP_PX) or self.disc
        self._template = Template(self._sums[4] * 255 / np.maximum(self._sums[0], 255), self._vessels)
        inner = cv2.erode(self._seen, np.ones((15, 15), np.uint8))
        corners = cv2.goodFeaturesToTrack(self._vessels, LANDMARKS, 0.02, 10, mask=inner, blockSize=9)
        self._landmarks = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def _guesses(self, maps: Maps) -> Iterator[Floats]:
        yield self.latest
        if maps.disc:  # after a saccade or a break, the disc gives the place and the vessels around it give the turn
            scale = CROP_PX / maps.side_px
            upright = centring(maps.disc.centre, CHART_PX, scale)
            mine = _around(self._vessels, self.disc.centre)
            theirs = _around(maps.on_chart(maps.vessels, upright), MIDDLE)
            turn = 2 * np.pi / ANGLES * float(np.fft.irfft((mine * theirs.conj()).sum(axis=1)).argmax())
            guess = centring(maps.disc.centre, CHART_PX, scale, turn)
            guess[:2, 2] += self.disc.centre - MIDDLE
            yield guess

    def _refined(self, maps: Maps, guess: Floats) -> Floats | None:
        if len(self._landmarks) < MIN_LANDMARKS:
            return None
        there, followed, _ = cv2.calcOpticalFlowPyrLK(
            self._vessels, maps.on_chart(maps.vessels, guess), self._landmarks, None, winSize=(21, 21), maxLevel=2
        )
        kept = followed.ravel() > 0
        if kept.sum() < MIN_LANDMARKS:
            return None
        step, agree = cv2.estimateAffinePartial2D(there[kept], self._landmarks[kept], ransacReprojThreshold=STRAY_PX)
        if step is None or agree.sum() < MIN_LANDMARKS or not 0.7 < scale_of(step) < 1.4:
            return None
        return np.asarray(np.vstack([step, (0, 0, 1)]) @ guess)

    def _match(self, maps: Maps, to_chart: Floats) -> float:
        """The correlation of the two vessel maps, where both have seen the retina."""
        both = cv2.min(maps.on_chart(maps.inside, to_chart), self._seen)[::2, ::2] > 0
        if not both.any():
            return 0.0
        mine, theirs = (plane[::2, ::2][both] for plane in (self._vessels, maps.on_chart(maps.vessels, to_chart)))
        mine, theirs = mine - mine.mean(), theirs - theirs.mean()
        return float((mine * theirs).sum() / np.sqrt((mine**2).sum() * (theirs**2).sum() + 1))


def _around(vessels: Pixels, centre: Floats) -> Floats:
    """The spectrum of each ring around `centre`."""
    rings = cv2.warpPolar(vessels, (32, ANGLES), tuple(centre), CROP_PX / 3, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    return np.fft.rfft(cv2.blur(rings, (3, 3))[:, 8:], axis=0)


class Tracker:
    def __init__(self) -> None:
        self.charts: list[Chart] = []
        self._latest: Chart | None = None
        self._numbers = itertools.count()

    def follow(self, maps: Maps) -> Chart | None:
        """The chart of the eye that an accepted frame shows. Its `latest` is then this frame's matrix."""
        # A young chart may be a false start, made by one poor frame, so older ones have the first claim.
        settled = self._latest if self._latest and self._latest.frame_count > SETTLED_FRAMES else None
        self.charts.sort(key=lambda chart: (chart is settled, chart.frame_count), reverse=True)
        for chart in self.charts:
            if (to_chart := chart.register(maps)) is not None:
                chart.add(maps, to_chart)
                self._latest = chart
                return chart
        if not maps.disc:
            return None
        self._latest = Chart(next(self._numbers), maps, maps.disc)
        self.charts[MAX_CHARTS - 1 :] = [self._latest]
        return self._latest

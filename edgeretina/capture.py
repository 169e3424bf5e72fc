"""The capture state machine: what a stream remembers from one frame to the next. Its constants are in the manifest."""

from __future__ import annotations

import math
import threading

import cv2
import numpy as np

from edgeretina.gate import Evidence, find_reasons
from edgeretina.geometry import Transform
from edgeretina.locate import Place
from edgeretina.manifest import Manifest
from edgeretina.media.frame import TimedFrame
from edgeretina.result import Result


class Capture:
    """Belongs to one stream at a time. `best` and `reset` may be used from any thread."""

    def __init__(self, manifest: Manifest, require_disc: bool = False) -> None:
        self.require_disc = require_disc
        self._settings, self._gate = manifest.capture, manifest.gate
        self.stepping = threading.Lock()  # held for a whole frame, so that one in flight cannot outlive a reset
        self.reset()

    def reset(self) -> None:
        """Forget everything, the best frame included. Call it between eyes."""
        with self.stepping:
            self.best: Result | None = None  # the accepted frame with the highest score
            self._last: Evidence | None = None
            self._last_timestamp_s: float | None = None
            self._leeway = 0.0

    def steady(self, place: Place | None, size_wh: tuple[int, int]) -> Place | None:
        """The last crop for as long as it still fits, so that the locator's jitter does not reach the overlay."""
        if place is None or self._last is None:
            return place
        held = self._last.place
        drift = max(abs(new - old) for new, old in zip(place.box, held.box, strict=True))
        in_frame = held.box.right <= size_wh[0] and held.box.bottom <= size_wh[1]
        return held if in_frame and drift <= self._settings.hold_within * 2 * held.field.radius else place

    def judge(self, evidence: Evidence | None, timed: TimedFrame) -> tuple[str, ...]:
        """The reasons to reject. A frame near a limit keeps the verdict of the one before it."""
        moving = bool(evidence and self._last and self._is_moving(self._last, evidence, timed))
        reasons = find_reasons(evidence, self._gate, self._leeway, moving)
        self._leeway = self._settings.hysteresis * (1 if reasons in ((), ("motion",)) else -1)
        self._last, self._last_timestamp_s = evidence, timed.timestamp_s
        return reasons

    def consider(self, result: Result) -> None:
        """Offer a frame that had no reason to be rejected."""
        eligible = result.quality.disc_in_view or not self.require_disc
        if eligible and (self.best is None or result.quality.score > self.best.quality.score):
            self.best = result

    def _is_moving(self, before: Evidence, now: Evidence, timed: TimedFrame) -> bool:
        """Follows the vessels, since the flash spots and the rim stay put while the eye turns."""
        reach, cells = self._settings.search_cells, len(now.pattern)
        matches = cv2.matchTemplate(np.pad(now.pattern, reach), before.pattern, cv2.TM_CCORR)
        overlap = np.sqrt(1 - np.abs(np.arange(-reach, reach + 1)) / cells)  # a long shift leaves less to match
        _, match, _, (column, row) = cv2.minMaxLoc(matches / np.outer(overlap, overlap))
        if match < self._settings.min_match:  # another view altogether, which its own score judges
            return False
        middle = cells / 2
        start = Transform(before.place.box, (cells, cells)).to_input(middle, middle)
        end = Transform(now.place.box, (cells, cells)).to_input(middle + column - reach, middle + row - reach)
        shift = math.dist(start, end) / (2 * now.place.field.radius)
        elapsed_s = (timed.dropped + 1) / self._settings.nominal_rate_hz
        if (
            timed.timestamp_s is not None
            and self._last_timestamp_s is not None
            and timed.timestamp_s > self._last_timestamp_s
        ):
            elapsed_s = timed.timestamp_s - self._last_timestamp_s
        return shift > max(self._settings.min_shift, self._settings.max_speed * elapsed_s)

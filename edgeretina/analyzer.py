"""The road that every frame takes: locate, gate, segment."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from contextlib import closing

from edgeretina.arrays import Pixels
from edgeretina.backends.choice import load_bundle
from edgeretina.bundle import Bundle
from edgeretina.capture import Capture
from edgeretina.errors import InputError
from edgeretina.gate import inspect, to_quality
from edgeretina.geometry import Box, Transform
from edgeretina.live import Live
from edgeretina.locate import locate
from edgeretina.manifest import ROLES, precision_of
from edgeretina.media.frame import TimedFrame
from edgeretina.media.photographs import Picture, as_frame
from edgeretina.media.sources import Source, open_frames
from edgeretina.result import Result
from edgeretina.segment import segment
from edgeretina.stopwatch import Stopwatch


class Analyzer:
    """Loads a model once. It keeps nothing about any frame, so several threads and streams can share it.

    Args:
        model: a shipped model's name, or a bundle's folder.
        backend: "onnxruntime", "openvino", "tensorrt", "litert", or "auto" for the fastest that is installed.
        threads: for the segmenter; None leaves it to the backend.
        gate: False accepts and segments every frame, and takes the whole of one that shows no fundus.
        precision: "int8", "fp16" or "fp32", if the bundle holds it; None takes the one that the backend prefers.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "live",
        backend: str = "auto",
        threads: int | None = None,
        gate: bool = True,
        precision: str | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads={threads}: give 1 or more, or None to leave it to the backend.")
        self.bundle, self.gate = Bundle.open(model), gate
        loaded = load_bundle(self.bundle, backend, precision, threads)
        self.backend, self.variant, self.precision = loaded.backend, loaded.variant, precision_of(loaded.variant)
        self._locator, self._gate, self._segmenter = (loaded.runners[role] for role in ROLES)

    def analyze(self, image: Picture) -> Result:
        """One picture: a path, an upright RGB uint8 array, a PIL image or a `Frame`."""
        return self._process(TimedFrame(as_frame(image)), self.capture())

    def capture(self, require_disc: bool = False) -> Capture:
        """A stream's memory. Pass it to `stream` or `live` to read its best frame, or to reset it between eyes."""
        return Capture(self.bundle.manifest, require_disc)

    def stream(self, source: Source, capture: Capture | None = None) -> Generator[Result, None, None]:
        """Every frame of a file or an iterable; always the newest frame of a camera, URL or pipe."""
        capture = capture or self.capture()
        with closing(open_frames(source)) as frames:
            for timed in frames:
                yield self._process(timed, capture)

    def live(self, on_result: Callable[[Result], object], capture: Capture | None = None) -> Live:
        """For apps that own the camera: a context manager whose `submit` never blocks."""
        memory = capture or self.capture()
        return Live(lambda timed: self._process(timed, memory), on_result)

    def _process(self, timed: TimedFrame, capture: Capture) -> Result:
        manifest, frame, watch = self.bundle.manifest, timed.frame, Stopwatch()
        size_wh = (manifest.segmenter.size_px, manifest.segmenter.size_px)
        with capture.stepping:
            place = capture.steady(locate(frame, self._locator, manifest.locator), frame.size_wh)
            watch.lap("locate")
            evidence = None
            if place:
                crop = frame.resized(place.box, size_wh)
                watch.lap("crop")
                evidence = inspect(crop, place, self._gate, manifest.gate)
            reasons = capture.judge(evidence, timed)
            quality = to_quality(evidence, reasons, manifest.gate, enforced=self.gate)
            watch.lap("gate")

            field, box = (evidence.place.field, evidence.place.box) if evidence else (None, Box.whole(frame.size_wh))
            probabilities: dict[str, Pixels] = {}
            note = None
            if quality.accepted:
                probabilities, note = segment(crop if evidence else frame.resized(box, size_wh), self._segmenter)
                watch.lap("segment")
            result = Result(
                quality, field, Transform(box, size_wh), probabilities, watch.stage_ms, frame,
                manifest.segmenter.thresholds, timed.index, timed.timestamp_s, timed.dropped, note,
            )  # fmt: skip
            if not reasons:
                capture.consider(result)
        return result

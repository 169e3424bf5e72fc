"""The measurements of one combination, in the process that `process.py` starts for it.

What this file imports at the top counts towards the cold start, so it is only what any app would load.
"""

from __future__ import annotations

import itertools
import mmap
import os
import pickle
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from edgeretina.analyzer import Analyzer
from edgeretina.bench.results import Accuracy, ColdStart, Layer, Paced, Sample, Spread, Window
from edgeretina.errors import EdgeRetinaError
from edgeretina.result import Result

if TYPE_CHECKING:
    from edgeretina.evaluation.index import Row

WINDOWS = 30  # of the sustained mode
MIN_WINDOW_S = 1.0  # long enough for a few readings of the sensors


class Worker:
    """`origin_s` is the parent's `time.perf_counter()` at the start. That clock is the same in every process."""

    def __init__(
        self,
        model: Path,
        backend: str,
        precision: str | None,
        threads: int,
        gate: bool,
        files: Sequence[Path],
        origin_s: float,
    ) -> None:
        self._imported_s = time.perf_counter()
        cv2.setNumThreads(threads)
        self._analyzer = Analyzer(model, backend, threads, gate, precision=precision)
        self._loaded_s = time.perf_counter()
        self._threads, self._files, self._upcoming, self._origin_s = threads, files, itertools.cycle(files), origin_s

    def cold_start(self, launched_s: float) -> tuple[ColdStart, Sample]:
        first = self._time_frame(self._files[0], "warm_up")
        parts_ms = 1000 * (self._imported_s - launched_s), 1000 * (self._loaded_s - self._imported_s), first.frame_ms
        return ColdStart(*(round(ms, 1) for ms in (sum(parts_ms), *parts_ms))), first

    def describe(self) -> tuple[str, str, float]:
        """The backend and the precision that were loaded, and the graphs' size in MB."""
        analyzer = self._analyzer
        return analyzer.backend, analyzer.precision, analyzer.bundle.size_bytes(analyzer.variant) / 1e6

    def take_turn(self, warm_ups: int, frames: int) -> list[Sample]:
        warm = [self._time_frame(self._files[index % len(self._files)], "warm_up") for index in range(warm_ups)]
        return warm + [self._time_frame(file) for file in itertools.islice(self._upcoming, frames)]

    def pace(self, rate_hz: float, seconds: float) -> Paced:
        """Plays a camera to `Analyzer.live`. A frame's age counts from when it was due, however late it was sent."""
        ages_ms: dict[bool, list[float]] = {True: [], False: []}

        def on_result(result: Result) -> None:
            _read_masks(result)
            ages_ms[result.quality.accepted].append(1000 * (self._now_s() - (result.timestamp_s or 0)))

        offered, period_s = max(round(rate_hz * seconds), 1), 1 / rate_hz
        start_s, cpu_s = self._now_s(), time.process_time()
        with self._analyzer.live(on_result) as live:
            for number, file in enumerate(itertools.islice(itertools.cycle(self._files), offered), 1):
                # A camera's buffer is in memory already, so mapping this one's pages is kept out of the figures.
                mapping_s = time.thread_time()
                buffer = np.asarray(np.load(file, mmap_mode="r"))
                buffer.ravel()[:: mmap.PAGESIZE].sum()
                cpu_s += time.thread_time() - mapping_s
                due_s = start_s + number * period_s
                time.sleep(max(due_s - self._now_s(), 0))
                live.submit(buffer, due_s)
        cpu_s, all_ms = time.process_time() - cpu_s, ages_ms[True] + ages_ms[False]
        counts = offered, offered - len(all_ms), sum(age_ms > 1000 * period_s for age_ms in all_ms)
        ages = Spread.of(ages_ms[True]), Spread.of(ages_ms[False])
        return Paced(rate_hz, start_s, self._now_s(), *counts, *ages, round(cpu_s / len(all_ms), 6))

    def sustain(self, seconds: float) -> list[Window]:
        count, windows = min(max(int(seconds / MIN_WINDOW_S), 2), WINDOWS), []
        for _ in range(count):
            start_s, samples = self._now_s(), []
            while self._now_s() < start_s + seconds / count:
                samples.append(self._time_frame(next(self._upcoming)))
            accepted = Spread.of(sample.frame_ms for sample in samples if sample.kind == "accepted")
            windows.append(Window(start_s, self._now_s(), len(samples), accepted))
        return windows

    def peak_memory_mb(self) -> float | None:
        if sys.platform == "linux":  # getrusage would count the parent's memory, from before the exec
            peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
            return peak and round(int(peak[1]) * 1024 / 1e6, 1)
        if sys.platform == "darwin":
            import resource

            return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)
        return None

    def time_overlays(self, frames: int) -> tuple[Spread | None, Spread | None]:
        """Of accepted frames, and of rejected ones. Drawn between timed frames, they would evict the networks."""
        from edgeretina.media.overlay import draw_overlay

        times_ms: dict[bool, list[float]] = {True: [], False: []}
        for number in range(frames + 1):
            result = self._analyzer.analyze(np.load(self._files[number * len(self._files) // (frames + 1)]))
            _read_masks(result)
            start_s = time.perf_counter()
            draw_overlay(result)
            if number:  # the first one loads the font
                times_ms[result.quality.accepted].append(1000 * (time.perf_counter() - start_s))
        return Spread.of(times_ms[True]), Spread.of(times_ms[False])

    def time_layers(self) -> list[Layer]:
        from edgeretina.bench.layers import time_layers

        return time_layers(self._analyzer, self._threads, np.load(self._files[0]))

    def score(self, rows: Sequence[Row]) -> Accuracy:
        from edgeretina.evaluation.evaluate import evaluate_rows
        from edgeretina.evaluation.scoring import MODEL

        self._analyzer.gate = False  # as in `evaluate`; nothing is timed after this
        evaluation = evaluate_rows(rows, self._analyzer.analyze)
        sets = {
            summary.set: {name: figure.mean for name, figure in summary.figures.items()}
            for summary in evaluation.summaries
            if summary.reader == MODEL
        }
        dices = [figures["dice"] for figures in sets.values() if "dice" in figures]
        return Accuracy(fmean(dices) if dices else None, sets, evaluation.errors)

    def _time_frame(self, file: Path, kind: Literal["warm_up"] | None = None) -> Sample:
        pixels = np.load(file)
        start_s = self._now_s()
        result = self._analyzer.analyze(pixels)
        analysed_s = self._now_s()
        _read_masks(result)
        end_s, accepted = self._now_s(), result.quality.accepted
        stage_ms = {**result.stage_ms, **({"masks": 1000 * (end_s - analysed_s)} if accepted else {})}
        return Sample(
            round(start_s, 6),
            kind or ("accepted" if accepted else "rejected"),
            round(1000 * (end_s - start_s), 4),
            {stage: round(ms, 4) for stage, ms in stage_ms.items()},
        )

    def _now_s(self) -> float:
        return time.perf_counter() - self._origin_s


def _read_masks(result: Result) -> object:
    """What an app takes from a result: every probability map, and the vessel mask at the frame's size."""
    return list(result.probabilities.values()), result.vessels


def serve() -> None:
    """Answers the parent's calls until it closes the pipe. The first call makes the worker."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a runtime prints must not end up among the replies
    worker = None
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        name, arguments = pickle.load(sys.stdin.buffer)
        value = failure = None
        try:
            if worker is None:
                worker = Worker(*arguments)
            else:
                value = getattr(worker, name)(*arguments)
        except Exception as error:  # whatever it is, it becomes this combination's row
            failure = str(error) if isinstance(error, EdgeRetinaError) else repr(error)
        pickle.dump((value, failure), replies)
        replies.flush()


if __name__ == "__main__":
    serve()

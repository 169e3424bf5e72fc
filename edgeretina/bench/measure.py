"""A whole benchmark, step by step. Only one combination is at work at any moment."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeretina.bench.clips import Clip, prepare_clips, write_demo
from edgeretina.bench.device import device_facts
from edgeretina.bench.plan import Plan
from edgeretina.bench.process import WorkerProcess, start_worker
from edgeretina.bench.results import FORMAT_VERSION, Accuracy, Paced, Results, Run, Sample, Spread, Window
from edgeretina.bench.sensors import mean_reading, watch_sensors
from edgeretina.bench.worker import Worker
from edgeretina.bundle import Bundle
from edgeretina.errors import EdgeRetinaError
from edgeretina.evaluation.data_sets import read_data_set
from edgeretina.evaluation.evaluate import choose_rows
from edgeretina.media.sources import display_name

FRAMES_PER_TURN = 20
FIRST_WARM_UPS = 4  # after the cold frame. Later turns have one, since a rival has had the caches in between
OVERLAYS = 20


@dataclass
class Rival:
    run: Run
    clip: Clip
    process: WorkerProcess | None = None


class Benchmark:
    """Checks the plan. `results` then fills up as `run` goes, and is worth keeping however that ends."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._matrix, data = plan, plan.matrix(), plan.data
        self._rows = choose_rows(read_data_set(data.path.absolute()), data.split, data.sets) if data else []
        self._scores: dict[tuple[str, str, str | None], Accuracy] = {}
        self._origin_s = time.perf_counter()
        self.results = Results(
            format_version=FORMAT_VERSION,
            created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            source=display_name(plan.source) if plan.source else "the simulated demo clip",
            gate=plan.gate,
            data=f"{data.path} ({data.split})" if data else None,
            load_average=round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else None,
            device=device_facts(),
            runs=[],
        )

    def run(self, on_step: Callable[[str, int, int], object]) -> None:
        """`on_step` gets what is about to be done, the number of steps done and the number in all."""
        plan = self._plan
        with TemporaryDirectory(prefix="edgeretina-") as folder, ExitStack() as processes:
            scratch = Path(folder).absolute()
            on_step("Reading frames", 0, 1)
            source = plan.source or write_demo(scratch / "demo", plan.frames)
            clips = prepare_clips(source, plan.sizes_wh, plan.frames, scratch)
            rivals = [Rival(Run(*axes, clip.size), clip) for axes in self._matrix for clip in clips]
            self.results.runs = [rival.run for rival in rivals]
            steps = [(title, step, rival) for title, step in self._steps() for rival in rivals]
            with self._summing_up(rivals):
                for done, (title, step, rival) in enumerate(steps):
                    if rival.run.error:
                        continue
                    on_step(f"{title}: {rival.run.label}", done, len(steps))
                    rival.process = rival.process or processes.enter_context(start_worker(scratch))
                    try:
                        step(rival.run, rival.process, rival.clip)
                    except EdgeRetinaError as error:
                        rival.run.error = str(error)
                        rival.process.stop()
        self.results.finished = True

    def _steps(self) -> Iterator[tuple[str, Callable[[Run, WorkerProcess, Clip], None]]]:
        """Every rival does a step before any does the next, so a change in the machine's speed falls on all."""
        yield "Starting", self._start
        for done in range(0, self._plan.frames, FRAMES_PER_TURN):
            yield "Timing", partial(self._take_turn, done)
        if self._plan.paced_s:
            yield "Pacing", self._pace
        if self._plan.sustained_s:
            yield "Sustaining", self._sustain
        yield "Profiling", self._look_closer
        if self._rows:
            yield "Scoring", self._score

    def _start(self, run: Run, process: WorkerProcess, clip: Clip) -> None:
        launched_s, bundle = process.launched_s, Bundle.open(run.model)
        loading = bundle.folder.absolute(), run.backend, run.precision, run.threads, self._plan.gate
        process.call(Worker.__init__, *loading, clip.files, self._origin_s)
        run.cold_start_ms, first = process.call(Worker.cold_start, launched_s)
        run.backend, run.precision, run.model_mb = process.call(Worker.describe)
        run.model_digest, run.samples = bundle.digest, [first]

    def _take_turn(self, done: int, run: Run, process: WorkerProcess, clip: Clip) -> None:
        frames = min(FRAMES_PER_TURN, self._plan.frames - done)
        run.samples += process.call(Worker.take_turn, 1 if done else FIRST_WARM_UPS, frames)

    def _pace(self, run: Run, process: WorkerProcess, clip: Clip) -> None:
        run.paced = process.call(Worker.pace, self._plan.rate_hz, self._plan.paced_s)

    def _sustain(self, run: Run, process: WorkerProcess, clip: Clip) -> None:
        run.sustained = process.call(Worker.sustain, self._plan.sustained_s)

    def _look_closer(self, run: Run, process: WorkerProcess, clip: Clip) -> None:
        run.peak_memory_mb = process.call(Worker.peak_memory_mb)  # before the profiler's own work raises it
        overlays = process.call(Worker.time_overlays, min(OVERLAYS, self._plan.frames))
        for stage_ms, overlay in zip((run.stage_ms, run.rejected_stage_ms), overlays, strict=True):
            stage_ms.update({"overlay": overlay} if overlay else {})
        run.layers = process.call(Worker.time_layers)

    def _score(self, run: Run, process: WorkerProcess, clip: Clip) -> None:
        key = run.model, run.backend, run.precision  # threads and the clip's size do not change it
        run.accuracy = self._scores[key] = self._scores.get(key) or process.call(Worker.score, self._rows)

    @contextmanager
    def _summing_up(self, rivals: list[Rival]) -> Iterator[None]:
        with watch_sensors() as readings:
            try:
                yield
            finally:
                self.results.sensors = [(round(at_s - self._origin_s, 3), reading) for at_s, reading in readings]
                for rival in rivals:
                    self._sum_up(rival.run, rival.clip)

    def _sum_up(self, run: Run, clip: Clip) -> None:
        accepted, rejected, warm_up = (
            [sample for sample in run.samples if sample.kind == kind] for kind in ("accepted", "rejected", "warm_up")
        )
        run.frame_ms, run.rejected_frame_ms, run.warm_up_ms = (
            Spread.of(sample.frame_ms for sample in samples) for samples in (accepted, rejected, warm_up)
        )
        run.frames_per_s = round(1000 / run.frame_ms.mean, 1) if run.frame_ms else None
        run.stage_ms = clip.stage_ms | _stages(accepted) | run.stage_ms if accepted else {}
        run.rejected_stage_ms = _stages(rejected) | run.rejected_stage_ms
        spans: list[tuple[Paced | Window, int]] = [(window, window.frames) for window in run.sustained]
        spans += [(run.paced, run.paced.offered - run.paced.dropped)] if run.paced else []
        for span, frames in spans:
            span.sensors = mean_reading(self.results.sensors, span.start_s, span.end_s)
            if span.sensors.watts and frames:
                span.joules_per_frame = round(span.sensors.watts * (span.end_s - span.start_s) / frames, 5)


def _stages(samples: Iterable[Sample]) -> dict[str, Spread]:
    times_ms = defaultdict(list)
    for sample in sorted(samples, key=lambda each: -len(each.stage_ms)):  # the fullest gives the stages' order
        for stage, ms in sample.stage_ms.items():
            times_ms[stage].append(ms)
    return {stage: spread for stage, times in times_ms.items() if (spread := Spread.of(times))}

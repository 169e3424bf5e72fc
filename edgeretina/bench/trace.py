"""`trace.json`, in the Trace Event format that Perfetto and chrome://tracing open."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import msgspec

from edgeretina.bench.results import FORMAT_VERSION, Results, Run

Event: TypeAlias = dict[str, Any]
FRAMES, LAYERS = 1, 2  # a run's two tracks


def make_trace(results: Results) -> dict[str, object]:
    events = [event | {"pid": pid} for pid, run in enumerate(results.runs, 1) for event in _run_events(run)]
    for at_s, reading in results.sensors:
        measured = {name: value for name, value in msgspec.structs.asdict(reading).items() if value is not None}
        counter = {"ph": "C", "pid": 0, "ts": round(1e6 * at_s)}
        events += [counter | {"name": name, "args": {"value": value}} for name, value in measured.items()]
    return {"traceEvents": events, "otherData": {"format_version": FORMAT_VERSION, **results.device}}


def _run_events(run: Run) -> Iterator[Event]:
    yield {"ph": "M", "name": "process_name", "args": {"name": run.label}}
    for track, name in {FRAMES: "frames", LAYERS: "layers: mean times, end to end"}.items():
        yield {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}
    for sample in run.samples:
        stages: list[tuple[str, float, Event]] = [(stage, ms, {}) for stage, ms in sample.stage_ms.items()]
        yield from _nested(FRAMES, sample.kind, round(1e6 * sample.start_s), sample.frame_ms, stages)
    start_us = round(1e6 * run.samples[0].start_s) if run.samples else 0
    for network, group in itertools.groupby(run.layers, lambda layer: layer.network):
        layers = [(layer.name, layer.mean_ms, msgspec.structs.asdict(layer)) for layer in group]
        total_ms = sum(ms for _, ms, _ in layers)
        yield from _nested(LAYERS, network, start_us, total_ms, layers)
        start_us += round(1000 * total_ms)


def _nested(
    track: int, name: str, start_us: int, total_ms: float, parts: Iterable[tuple[str, float, Event]]
) -> Iterator[Event]:
    """Whole microseconds, the parts' rounded down, since a viewer drops a slice that sticks out of its parent."""
    yield {"ph": "X", "tid": track, "name": name, "ts": start_us, "dur": round(1000 * total_ms)}
    for part, ms, details in parts:
        yield {"ph": "X", "tid": track, "name": part, "ts": start_us, "dur": int(1000 * ms), "args": details}
        start_us += int(1000 * ms)

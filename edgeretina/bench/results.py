"""`bench.json`. Times are in ms unless a name says otherwise, and `start_s` and `end_s` count from the start."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from edgeretina.bench.sensors import Reading
from edgeretina.errors import InputError

FORMAT_VERSION = 1
JSON = "bench.json"
MAX_BYTES = 500_000_000
BASELINE = "m2unet"


class Spread(Struct, frozen=True):
    """Percentiles are by nearest rank, so each is a time that some frame really took."""

    count: int
    mean: float
    p50: float
    p95: float
    p99: float
    max: float

    @classmethod
    def of(cls, times_ms: Iterable[float]) -> Spread | None:
        if not (ordered := sorted(times_ms)):
            return None
        ranked = [ordered[math.ceil(len(ordered) * percent / 100) - 1] for percent in (50, 95, 99, 100)]
        return cls(len(ordered), *(round(value, 4) for value in (sum(ordered) / len(ordered), *ranked)))


class Sample(Struct, frozen=True):
    start_s: float
    kind: Literal["accepted", "rejected", "warm_up"]
    frame_ms: float
    stage_ms: dict[str, float]


class ColdStart(Struct, frozen=True):
    total: float  # from launching the process to its first result
    imports: float
    load: float
    first_frame: float


class Paced(Struct):
    rate_hz: float
    start_s: float
    end_s: float
    offered: int
    dropped: int
    late: int  # results that came after the next frame was due
    age_ms: Spread | None
    rejected_age_ms: Spread | None
    cpu_s_per_frame: float
    sensors: Reading = Reading()
    joules_per_frame: float | None = None


class Window(Struct):
    """A stretch of the sustained mode."""

    start_s: float
    end_s: float
    frames: int  # rejected ones too
    frame_ms: Spread | None
    sensors: Reading = Reading()
    joules_per_frame: float | None = None


class Layer(Struct, frozen=True):
    network: str
    name: str
    operation: str
    precision: str
    mean_ms: float
    fell_back: bool  # it multiplies in floating point, in a graph that was quantised


class Accuracy(Struct, frozen=True):
    dice: float | None  # of the vessels: the mean of the sets' means
    sets: dict[str, dict[str, float]]
    errors: list[str]


class Run(Struct):
    """One combination. It has what was measured before `error`, if there was one."""

    model: str
    backend: str
    precision: str | None  # None, the shipped one, until the model has loaded
    threads: int
    size: str
    error: str | None = None
    model_digest: str | None = None
    model_mb: float | None = None
    peak_memory_mb: float | None = None
    cold_start_ms: ColdStart | None = None
    frames_per_s: float | None = None
    frame_ms: Spread | None = None
    stage_ms: dict[str, Spread] = {}
    rejected_frame_ms: Spread | None = None
    rejected_stage_ms: dict[str, Spread] = {}
    warm_up_ms: Spread | None = None
    paced: Paced | None = None
    sustained: list[Window] = []
    accuracy: Accuracy | None = None
    layers: list[Layer] = []
    samples: list[Sample] = []

    @property
    def axes(self) -> tuple[str, ...]:
        threads = f"{self.threads} thread{'s' * (self.threads != 1)}"
        return self.model, self.backend, self.precision or "", threads, self.size

    @property
    def label(self) -> str:
        return " ".join(filter(None, self.axes))

    @property
    def first_window(self) -> Window | None:
        return next((window for window in self.sustained if window.frame_ms), None)

    @property
    def last_window(self) -> Window | None:
        return next((window for window in reversed(self.sustained) if window.frame_ms), None)

    @property
    def slowdown(self) -> float | None:
        """The sustained mode's last median over its first."""
        medians = [window.frame_ms.p50 for window in self.sustained if window.frame_ms]
        return medians[-1] / medians[0] if len(medians) > 1 else None


class Results(Struct, kw_only=True):
    format_version: int
    created: str
    finished: bool = False
    source: str
    gate: bool
    data: str | None
    load_average: float | None  # over the minute before the start
    device: dict[str, str]
    runs: list[Run]
    sensors: list[tuple[float, Reading]] = []

    def speed_up(self, run: Run) -> float | None:
        """Over the baseline's whole frame, in its fastest precision, on the same backend, threads and size."""
        rivals = [
            other.frame_ms.p50
            for other in self.runs
            if (other.model, other.backend, other.threads, other.size) == (BASELINE, run.backend, run.threads, run.size)
            and other.frame_ms
        ]
        return min(rivals) / run.frame_ms.p50 if rivals and run.frame_ms else None


def short_names(runs: Sequence[Run]) -> tuple[str, list[str]]:
    """What all the runs have in common, and for each what sets it apart."""
    axes = list(zip(*(run.axes for run in runs), strict=True))
    varies = [len(set(values) - {""}) > 1 for values in axes]
    common = [max(values) for values, differs in zip(axes, varies, strict=True) if not differs]
    names = [" ".join(filter(None, compress(run.axes, varies))) or run.model for run in runs]
    return ", ".join(filter(None, common)), names


def read_results(path: Path) -> Results:
    """`path` is a `bench.json`, or its folder."""
    try:
        path = path / JSON if path.is_dir() else path
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB, so it is no {JSON}.")
        document = msgspec.json.decode(path.read_bytes(), type=dict)
        if isinstance(version := document.get("format_version"), int) and version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}; this release reads {FORMAT_VERSION}. Upgrade edgeretina.")
        return msgspec.convert(document, Results)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Name a {JSON} or its folder.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is damaged, or was not written by `edgeretina bench`: {error}.") from None

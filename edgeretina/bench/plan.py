"""What to measure: the matrix of combinations, and how long to stay on each."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeretina.backends import BACKENDS, is_installed
from edgeretina.bench.results import BASELINE, Run
from edgeretina.bundle import MANIFEST_FILE, SHIPPED
from edgeretina.errors import InputError

MAX_COMBINATIONS = 48  # every one's process stays loaded until the end, so that they can take turns


@dataclass(frozen=True)
class LabelledData:
    path: Path
    split: str
    sets: Sequence[str]


@dataclass(frozen=True)
class Plan:
    """An empty axis takes its default."""

    models: Sequence[str]
    backends: Sequence[str]
    precisions: Sequence[str]
    threads: Sequence[int]
    sizes_wh: Sequence[tuple[int, int]]
    source: str | None
    gate: bool
    frames: int
    rate_hz: float
    paced_s: float
    sustained_s: float
    data: LabelledData | None

    def matrix(self) -> list[tuple[str, str, str | None, int]]:
        """Models, backends, precisions and threads. The clips add the frame sizes."""
        models = list(self.models or ["live"])
        if (self.data or not self.models) and (SHIPPED / BASELINE / MANIFEST_FILE).exists():
            models.append(BASELINE)
        backends = self.backends or list(filter(is_installed, BACKENDS))
        precisions: Sequence[str | None] = self.precisions or [None]
        matrix = list(dict.fromkeys(itertools.product(models, backends, precisions, self.threads or [1])))
        if (count := len(matrix) * max(len(set(self.sizes_wh)), 1)) > MAX_COMBINATIONS:
            raise InputError(f"that makes {count} combinations, and the limit is {MAX_COMBINATIONS}. Split the matrix.")
        return matrix

    def is_met_by(self, runs: Sequence[Run]) -> bool:
        """A backend that nobody named may fail, for want of its graphs in a bundle, as long as another one ran."""
        ran = {(run.model, run.threads, run.size) for run in runs if not run.error}
        excused = not self.backends and not self.precisions
        return not any(
            (run.error and not (excused and (run.model, run.threads, run.size) in ran))
            or (run.accuracy and run.accuracy.errors)
            for run in runs
        )

"""Time per stage."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.stage_ms: dict[str, float] = {}
        self._since = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.stage_ms[stage], self._since = 1000 * (now - self._since), now

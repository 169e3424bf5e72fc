"""The first pass over a clip."""

from __future__ import annotations

import os

from edgeretina.analyzer import Analyzer
from edgeretina.exam.findings import Pulsation


def find_pulsation(video: str | os.PathLike[str], analyzer: Analyzer | None = None) -> Pulsation:
    """The pulsation alone, in one pass that writes nothing. A video that is unreadable or breaks raises InputError."""
    raise NotImplementedError

"""The central retinal artery and vein equivalents, by Knudtson et al. 2003."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from edgeretina.measuring.figures import Zone
from edgeretina.measuring.graph import ARTERY, VEIN, Segment
from edgeretina.measuring.sections import typical_width

FULL_COUNT = 6
BRANCHING = {ARTERY: 0.88, VEIN: 0.95}
CIRCLES = 21


def knudtson(widths: Iterable[float], kind: int) -> float:
    """The trunk that would feed these vessels. Of an odd number, the middle one waits for the next round."""
    left = sorted(widths)
    while len(left) > 1:
        pairs = len(left) // 2
        trunks = [BRANCHING[kind] * math.hypot(left[rank], left[-1 - rank]) for rank in range(pairs)]
        left = sorted(trunks + left[pairs:-pairs])
    return left[0]


def ratio_at(count: int, artery_widths: Sequence[float], vein_widths: Sequence[float]) -> float:
    """From the first `count` of each kind."""
    return knudtson(artery_widths[:count], ARTERY) / knudtson(vein_widths[:count], VEIN)


def widest_in_zone(segments: Iterable[Segment], zone: Zone) -> tuple[float, ...]:
    """Up to six widths, the widest first.

    Segments are ranked on each of many circles, so that a trunk never counts beside its own branches, nor a broken
    vessel twice. Each rank's width is its median over the circles.
    """
    circles = np.linspace(zone.inner_radius, zone.outer_radius, CIRCLES)
    on_circles = [np.zeros(CIRCLES)] * FULL_COUNT
    for segment in segments:
        distances = np.hypot(*(segment.points + 0.5 - (zone.x, zone.y)).T)
        crossed = (distances.min() <= circles) & (circles < distances.max())
        if crossed.any():
            width = typical_width(segment.widths[(distances >= circles[0]) & (distances <= circles[-1])])
            on_circles.append(crossed * (segment.width if math.isnan(width) else width))
    ranked = np.median(np.sort(on_circles, axis=0)[::-1][:FULL_COUNT], axis=1)
    return tuple(ranked[ranked > 0].tolist())

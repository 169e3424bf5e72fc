"""The central retinal artery and vein equivalents, by Knudtson et al. 2003."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from edgeretina.measuring.figures import Zone
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.sections import typical_width
from edgeretina.measuring.segments import Segment

FULL_COUNT = 6
BRANCHING = {ARTERY: 0.88, VEIN: 0.95}
CIRCLES = 21
MIN_CIRCLES = 4  # about two main vessels' widths of the way across the zone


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


def widest_in_zone(tree: Iterable[Segment], zone: Zone) -> tuple[float, ...]:
    """Up to six widths, the widest first.

    Segments are ranked on each of many circles, so that a trunk never counts beside its own branches, nor a broken
    vessel twice. Each rank's width is its mean over the circles that cross the full number of vessels.
    """
    circles = np.linspace(zone.inner_radius, zone.outer_radius, CIRCLES)
    on_circles = [np.zeros(CIRCLES)]
    for segment in tree:
        distances = zone.distances(segment.points)
        nearest = int(distances.argmin())
        # A segment that runs over the disc leaves it as two vessels.
        for arm in (slice(nearest + 1), slice(nearest, None)):
            reach = distances[arm]
            if (crossed := (reach.min() <= circles) & (circles < reach.max())).any():
                width = typical_width(segment.widths[arm][(reach >= circles[0]) & (reach <= circles[-1])])
                on_circles.append(crossed * (segment.width if math.isnan(width) else width))
    ranked = np.sort(on_circles, axis=0)[::-1][:FULL_COUNT]
    ranked = ranked[np.count_nonzero(ranked, axis=1) >= MIN_CIRCLES]
    return tuple(ranked[:, ranked.all(axis=0)].mean(axis=1).tolist())

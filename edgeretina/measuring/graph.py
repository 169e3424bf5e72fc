"""The vessel graph's segments: each runs from fork to fork, straight through crossings, and is of one kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.measuring.curves import distances_along, resample, smooth, unit
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.links import Chain, link
from edgeretina.measuring.sections import cast, typical_width
from edgeretina.measuring.tracing import TRACING_WIDTH_PX, tidy, trace

ARTERY, VEIN = 1, 2  # as in RVD's labels
SMOOTHING_POINTS = 3.0
PAIR_SHARE = 0.5


@dataclass(frozen=True)
class Segment:
    kind: int
    points: Floats  # the centreline, as (x, y) indices
    widths: Floats  # at each point; NaN at junctions, in gaps and at the tips
    width: float


@dataclass(frozen=True)
class Graph:
    vessels: Mask  # without specks and pinholes
    segments: list[Segment]
    mean_width: float
    spacing: float  # between a centreline's points

    def of_kind(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.kind == kind]


def build_graph(arteries: Mask, veins: Mask) -> Graph:
    plane, width = tidy(arteries | veins)
    planes = cv2.merge([plane, (arteries > veins) * np.uint8(255), (veins > arteries) * np.uint8(255)])
    spacing = max(width / TRACING_WIDTH_PX, 1)
    segments = [each for chain in link(trace(plane, width), width) for each in _follow(chain, planes, spacing)]
    if not segments:
        raise Unmeasurable("The masks hold only specks.")
    return Graph(plane > 0, segments, width, spacing)


def _follow(chain: Chain, planes: Pixels, spacing: float) -> Iterator[Segment]:
    rough = resample(_join(chain), spacing)
    points, clear = smooth(rough[:, :2], SMOOTHING_POINTS), rough[:, 2] > 0.99
    radius = float(np.concatenate([branch.radii for branch, _ in chain]).max())
    normals = unit(np.gradient(smooth(points, SMOOTHING_POINTS), axis=0))[:, ::-1] * (1, -1)
    left, right = (cast(planes, points, side * normals, 1.5 * radius + 3) for side in (1, -1))
    widths = np.where(clear, left.length + right.length, np.nan)
    known = np.isfinite(widths)
    voters = known if known.any() else np.ones_like(known)
    artery, vein = left.artery + right.artery, left.vein + right.vein
    width = typical_width(widths) if known.any() else radius

    # An artery and a vein that run side by side and touch are thinned to one line.
    lean = (left.artery - left.vein) - (right.artery - right.vein)
    if known.sum() * spacing > 2 * width and abs(side := np.median(lean[known] / widths[known].clip(1))) > PAIR_SHARE:
        shared = np.sign(side) * lean > PAIR_SHARE * widths
        for kind, own, sign in ((ARTERY, artery, np.sign(side)), (VEIN, vein, -np.sign(side))):
            own_widths = np.where(shared, own + (widths - artery - vein) / 2, np.nan)
            own_width = typical_width(own_widths)
            yield Segment(kind, points + normals * sign * (width - own_width) / 2, own_widths, own_width)
        return

    kind = ARTERY if artery[voters].sum() > vein[voters].sum() else VEIN
    if known.any():
        steps = np.arange(len(points))
        off_centre = np.interp(steps, steps[known], (left.length - right.length)[known] / 2)
        points = smooth(points + normals * off_centre[:, None], SMOOTHING_POINTS)
    yield Segment(kind, points, widths, width)


def _join(chain: Chain) -> Floats:
    """Rows of x, y and 1 where the line is clear of junctions and tips. It takes the straight way through crossings."""
    pieces = []
    for place, (branch, backwards) in enumerate(chain):
        order = -1 if backwards else 1
        points, radii = branch.points[::order], branch.radii[::order]
        along = distances_along(points)
        past_start, before_finish = along > 1.5 * radii[0], along[-1] - along > 1.5 * radii[-1]
        kept = (past_start | (place == 0)) & (before_finish | (place == len(chain) - 1))
        kept[len(kept) // 2] = True
        clear = past_start & before_finish & np.roll(kept, 1) & np.roll(kept, -1)
        pieces.append(np.column_stack([points, clear])[kept])
    return np.concatenate(pieces)

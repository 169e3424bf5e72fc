"""A mask's segments: each runs from fork to fork, straight through crossings and over small gaps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.measuring.curves import distances_along, normals, resample, smooth, unit
from edgeretina.measuring.links import Chain, link
from edgeretina.measuring.sections import distances_to_wall, typical_width
from edgeretina.measuring.tracing import grain, tidy, trace

SMOOTHING_POINTS = 3.0
JUNCTION_RADII = 1.5  # how far a junction or a tip bends and swells a line


@dataclass(frozen=True)
class Segment:
    points: Floats  # the centreline, as evenly spaced (x, y) indices
    widths: Floats  # at each point; NaN at junctions, in gaps and at the tips
    width: float

    @property
    def length(self) -> float:
        return float(distances_along(self.points)[-1])

    @property
    def is_stub(self) -> bool:
        """Too little of it is clear of junctions for its width to be its own."""
        return bool(np.isfinite(self.widths).mean() * self.length < self.width)


def find_segments(labels: Pixels, kinds: int, mean_width: float) -> list[Segment]:
    """Of the pixels that have any of the bits of `kinds`."""
    plane = tidy(labels & kinds > 0, mean_width)
    chains = link(trace(plane, mean_width), labels, mean_width)
    segments = (_follow(chain, plane, grain(mean_width)) for chain in chains)
    # What is joined to nothing and hardly longer than it is wide is a spot, such as a haemorrhage.
    return [
        segment
        for segment, chain in zip(segments, chains, strict=True)
        if segment.length > 2 * segment.width or any(any(branch.nodes) for branch, _ in chain)
    ]


def _follow(chain: Chain, plane: Pixels, spacing: float) -> Segment:
    rough = resample(_join(chain), spacing)
    points, clear = smooth(rough[:, :2], SMOOTHING_POINTS), rough[:, 2] > 0.99
    radii = np.concatenate([branch.radii for branch, _ in chain])
    widths = np.full(len(points), np.nan)
    if clear.any():
        across, reach = normals(smooth(points, SMOOTHING_POINTS)), 1.5 * radii.max() + 3 * spacing
        left, right = (distances_to_wall(plane, points, side * across, reach) for side in (1, -1))
        widths[clear] = (left + right)[clear]
    if not (known := np.isfinite(widths)).any():
        return Segment(points, widths, max(2 * float(radii.min()) - spacing, 1))
    off_centre = np.interp(np.arange(len(points)), np.flatnonzero(known), (left - right)[known] / 2)
    points, width = points + across * off_centre[:, None], typical_width(widths)
    for (branch, backwards), order in ((chain[0], 1), (chain[-1], -1)):
        if not branch.nodes[backwards == (order == 1)]:
            _redraw_tip(points[::order], known[::order], plane, width)
    return Segment(smooth(points, SMOOTHING_POINTS), widths, width)


def _redraw_tip(points: Floats, known: Mask, plane: Pixels, width: float) -> None:
    """Thinning curls a free end and stops it anywhere. Continue the bend of `points` to half a width from the wall."""
    first = int(known.argmax())
    body = points[first : 3 * first + 8]
    if len(body) < 8:
        return
    bend, speed, start = np.polyfit(np.arange(len(body)), body, 2)
    heading = first * bend - speed
    ahead = distances_to_wall(plane, start[None], unit(heading[None]), 2 * width + 4)[0] - width / 2
    if ahead > 0:
        steps = np.linspace(-ahead / max(np.hypot(*heading), 0.5), 0, first, endpoint=False)[:, None]
        points[:first] = (bend * steps + speed) * steps + start


def _join(chain: Chain) -> Floats:
    """Rows of x, y and 1 where the line is clear of junctions and tips. It takes the straight way through crossings."""
    pieces = []
    for place, (branch, backwards) in enumerate(chain):
        order = -1 if backwards else 1
        points, radii = branch.points[::order], branch.radii[::order]
        along = distances_along(points)
        past_start, before_finish = along > JUNCTION_RADII * radii[0], along[-1] - along > JUNCTION_RADII * radii[-1]
        kept = (past_start | (place == 0)) & (before_finish | (place == len(chain) - 1))
        kept[len(kept) // 2] = True
        piece = np.column_stack([points, past_start & before_finish])[kept]
        piece[[0, -1], 2] = 0
        pieces.append(piece)
    return np.concatenate(pieces)

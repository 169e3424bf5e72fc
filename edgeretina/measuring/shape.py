"""How the centrelines bend and branch."""

from __future__ import annotations

import math

import cv2
import numpy as np

from edgeretina.arrays import Floats
from edgeretina.measuring.curves import distances_along, draw
from edgeretina.measuring.figures import Unmeasurable, Zone
from edgeretina.measuring.segments import Segment

MIN_CHORD_WIDTHS = 5  # a shorter segment's arc is mostly the bend at its junctions
TREE_RADIUS_PX = 384
DILATIONS_PX = np.geomspace(TREE_RADIUS_PX / 96, TREE_RADIUS_PX / 12, 7)


def tortuosity(segments: list[Segment], zone: Zone | None, mean_width: float) -> float:
    """The segments' arcs over their chords, each summed, so that a segment weighs as much as it is long."""
    lines = [line for segment in segments for line in _off_disc(segment.points, zone)]
    lines = [line for line in lines if math.dist(line[0], line[-1]) >= MIN_CHORD_WIDTHS * mean_width]
    if not lines:
        raise Unmeasurable("No such vessel is long enough to have a tortuosity.")
    arcs = sum(float(distances_along(line)[-1]) for line in lines)
    return max(arcs / sum(math.dist(line[0], line[-1]) for line in lines), 1.0)


def _off_disc(points: Floats, zone: Zone | None) -> list[Floats]:
    """Vessels meet on the disc, where two straight ones would pass for one that turns."""
    if zone is None:
        return [points]
    outside = zone.distances(points) > zone.disc_radius
    return np.split(points, np.flatnonzero(np.diff(outside)) + 1)[int(not outside[0]) :: 2]


def fractal_dimension(segments: list[Segment]) -> float:
    """Minkowski's: the area within r of the centrelines grows as r to the power of 2 less the dimension.

    Box counting estimates the same number, but its grid does not turn with the picture. Discs need no grid, and their
    sizes follow the circle around the tree, not the picture's sides.
    """
    if not segments:
        raise Unmeasurable("The masks hold only specks.")
    centre, radius = cv2.minEnclosingCircle(np.concatenate([each.points for each in segments]).astype(np.float32))
    middle = TREE_RADIUS_PX + round(DILATIONS_PX[-1]) + 2
    canvas = np.ones((2 * middle, 2 * middle), np.uint8)
    for segment in segments:
        draw(canvas, (segment.points - centre) * TREE_RADIUS_PX / radius + middle, 0)
    distances = cv2.distanceTransform(canvas, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    areas = [(reach + 0.5 - distances).clip(0, 1).sum() for reach in DILATIONS_PX.tolist()]
    return float(2 - np.polyfit(np.log(DILATIONS_PX), np.log(areas), 1)[0])

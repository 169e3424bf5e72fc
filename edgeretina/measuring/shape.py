"""How the centrelines bend and branch."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.geometry import SUBPIXEL_BITS
from edgeretina.measuring.curves import distances_along
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.graph import Segment

MIN_CHORD_WIDTHS = 5  # a shorter segment's arc is mostly the bend at its junctions
TREE_RADIUS_PX = 384
DILATIONS_PX = np.geomspace(TREE_RADIUS_PX / 96, TREE_RADIUS_PX / 12, 7)


def tortuosity(segments: list[Segment], mean_width: float) -> float:
    """The segments' arcs over their chords, each summed, so that a segment weighs as much as it is long."""
    arcs = np.array([distances_along(segment.points)[-1] for segment in segments])
    chords = np.array([np.hypot(*(segment.points[-1] - segment.points[0])) for segment in segments])
    if not (counted := chords >= MIN_CHORD_WIDTHS * mean_width).any():
        raise Unmeasurable("No vessel of this kind is long enough to have a tortuosity.")
    return max(float(arcs[counted].sum() / chords[counted].sum()), 1.0)


def fractal_dimension(segments: list[Segment]) -> float:
    """Minkowski's: the area within r of the centrelines grows as r to the power of 2 less the dimension.

    Box counting estimates the same number, but its grid does not turn with the picture. Discs need no grid, and their
    sizes follow the circle around the tree, not the picture's sides.
    """
    centre, radius = cv2.minEnclosingCircle(np.concatenate([each.points for each in segments]).astype(np.float32))
    middle = TREE_RADIUS_PX + round(DILATIONS_PX[-1]) + 2
    lines = [((each.points - centre) * TREE_RADIUS_PX / radius + middle) * 2**SUBPIXEL_BITS for each in segments]
    canvas = np.ones((2 * middle, 2 * middle), np.uint8)
    cv2.polylines(canvas, [line.round().astype(np.int32) for line in lines], False, 0, shift=SUBPIXEL_BITS)
    distances = cv2.distanceTransform(canvas, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    areas = [(reach + 0.5 - distances).clip(0, 1).sum() for reach in DILATIONS_PX.tolist()]
    return float(2 - np.polyfit(np.log(DILATIONS_PX), np.log(areas), 1)[0])

"""A vessel mask as a graph: centrelines that run between junctions and free ends."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.skeleton import skeleton
from edgeretina.media.resize import resize

# Lengths here are in mean vessel widths, so that they hold at any resolution.
SPECK_AREA = 4.0
HOLE_AREA = 1.0
TRACING_WIDTH_PX = 6  # masks with wider vessels are thinned at a reduced size; widths still come from the full one
MAX_PIECES = 50_000  # of the mask or its background, or junctions; this bounds the time that noise takes
MIN_SLENDERNESS = 8  # length over width; a disc has 3
MAX_COVER = 0.6  # of the picture; a retina's vessels cover about 0.1
NOISE = "The masks are in too many pieces to be vessels."


@dataclass(frozen=True)
class Branch:
    """Points are (x, y) indices into the full-size mask."""

    points: Floats
    radii: Floats  # the distance to the background at each point
    nodes: tuple[int, int]  # the junction at the first and at the last point; 0 for a free end


def mean_width(vessels: Mask) -> float:
    """Area over half the perimeter. This is also where masks that cannot be vessels are turned away."""
    plane = vessels.view(np.uint8)
    area = cv2.countNonZero(plane)
    if not area:
        raise Unmeasurable("The masks hold no vessels.")
    # Counted first, since listing the outlines of noise takes minutes.
    if max(cv2.connectedComponents(plane)[0], cv2.connectedComponents(plane ^ 1, connectivity=4)[0]) > MAX_PIECES:
        raise Unmeasurable(NOISE)
    outlines, _ = cv2.findContours(plane, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    length = sum(cv2.arcLength(outline, True) for outline in outlines) / 2
    if length**2 < MIN_SLENDERNESS * area or area > MAX_COVER * plane.size:
        raise Unmeasurable("The masks hold blobs, not vessels. Vessels must be true, on a false background.")
    return area / length


def tidy(vessels: Mask, width: float) -> Pixels:
    """The mask as 0/255, less specks and pinholes."""
    plane = vessels * np.uint8(255)
    outlines, hierarchy = cv2.findContours(plane, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    pinholes, specks = [], []
    for number, outline in enumerate(outlines):
        # An outline runs through the centres of the vessel's edge pixels.
        enclosed, edge = cv2.contourArea(outline), cv2.arcLength(outline, True) / 2
        if hierarchy[0, number, 3] >= 0:
            pinholes += [outline] * (enclosed - edge < HOLE_AREA * width**2)
        else:
            specks += [outline] * (enclosed + edge < SPECK_AREA * width**2)
    for value, chosen in ((255, pinholes), (0, specks)):
        for outline in chosen:
            cv2.fillPoly(plane, [outline], value)
    return plane


def grain(width: float) -> float:
    """How many of a mask's pixels make one of those that are thinned."""
    return max(width / TRACING_WIDTH_PX, 1)


def trace(plane: Pixels, width: float) -> list[Branch]:
    size_wh = np.array(plane.shape[::-1])
    small_wh = np.maximum(np.round(size_wh / grain(width)), 1).astype(int)
    scale_xy = size_wh / small_wh
    small = tidy(resize(plane, tuple(small_wh)) > 127, width / grain(width)) > 0  # reducing makes new pinholes
    left, top, columns, rows = cv2.boundingRect(small.view(np.uint8))
    small = np.pad(small[top : top + rows, left : left + columns], 1)
    radii = cv2.distanceTransform(small.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    lines = skeleton(small)
    for path, nodes in _paths(lines):
        if nodes.count(0) == 1:
            root, twig = (path[0], path[1:]) if nodes[0] else (path[-1], path[:-1])
            # A bump on a vessel's wall grows a twig that barely leaves the vessel.
            if np.hypot(*(path[0] - path[-1])) < 1.5 * radii[root[1], root[0]] + 2:
                lines[twig[:, 1], twig[:, 0]] = False
    origin = np.array([left, top]) - 0.5
    return [
        Branch((path + origin) * scale_xy - 0.5, radii[path[:, 1], path[:, 0]] * scale_xy.mean(), nodes)
        for path, nodes in _paths(skeleton(lines))
    ]


def _paths(lines: Mask) -> list[tuple[Floats, tuple[int, int]]]:
    """Each run of pixels between junctions, in order, with the junction pixel at either end."""
    pixels = lines.view(np.uint8)
    junctions = lines & (cv2.boxFilter(pixels, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) > 3)
    count, node_of_pixel = cv2.connectedComponents(junctions.view(np.uint8))
    if count > MAX_PIECES:
        raise Unmeasurable(NOISE)
    outlines, hierarchy = cv2.findContours((lines & ~junctions).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    paths = []
    for number, outline in enumerate(outlines):
        if hierarchy[0, number, 3] >= 0:
            continue
        # The outline of a line goes out and comes back, and turns on itself at each end. A ring's never does.
        path = outline[:, 0]
        turns = np.flatnonzero((np.roll(path, 2, axis=0) == path).all(axis=1))
        if len(turns) > 1:
            path = path[np.arange(turns[0], turns[1] + 1) - 1]
        before, after = (
            np.argwhere(junctions[y - 1 : y + 2, x - 1 : x + 2])[:, ::-1] + (x - 1, y - 1) for x, y in path[[0, -1]]
        )
        before, after = before[:1], after[1:] if len(path) == 1 else after[:1]
        first, last = (int(node_of_pixel[end[0, 1], end[0, 0]]) if len(end) else 0 for end in (before, after))
        if len(path := np.concatenate([before, path, after])) > 1:
            paths.append((path, (first, last)))
    return paths

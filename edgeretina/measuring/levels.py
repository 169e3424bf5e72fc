"""The three levels of mask that RVD (Khan et al. 2023) defines."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgeretina.arrays import Mask, Pixels
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.graph import ARTERY, VEIN, Graph, build_graph
from edgeretina.measuring.masks import as_mask

WIDTH_CLASSES = 4


@dataclass(frozen=True, eq=False)
class MaskLevels:
    """uint8 class numbers at the masks' size; 0 is the background."""

    vessels: Pixels  # 1 vessel
    artery_vein: Pixels  # 1 artery, 2 vein
    widths: Pixels  # 1 to 4 arteries and 5 to 8 veins, each from the narrowest quarter to the widest


def mask_levels(arteries: ArrayLike | None, veins: ArrayLike | None) -> MaskLevels:
    """Each segment has one class. A kind is split at 25, 50 and 75% of the width of its widest segment."""
    artery_mask = as_mask("arteries", arteries)
    try:
        classes = paint_classes(build_graph(artery_mask, as_mask("veins", veins, artery_mask)))
    except Unmeasurable:
        classes = np.zeros(artery_mask.shape, np.uint8)
    return MaskLevels(classes.clip(0, 1), kinds_of(classes), classes)


def kinds_of(classes: Pixels) -> Pixels:
    return (classes + (WIDTH_CLASSES - 1)) // WIDTH_CLASSES


def paint_classes(graph: Graph) -> Pixels:
    """Each vessel pixel takes the class of the nearest centreline."""
    seeds = np.zeros(graph.vessels.shape, np.uint8)
    for kind in (VEIN, ARTERY):
        own = sorted(graph.of_kind(kind), key=lambda each: each.width)
        # A stub between two junctions is as wide as they are, and must not set the scale.
        measured = [each.width for each in own if np.isfinite(each.widths).sum() * graph.spacing > 2 * each.width]
        widest = max(measured or [each.width for each in own], default=0)
        for segment in own:
            quarter = int(np.searchsorted(np.arange(1, WIDTH_CLASSES) / WIDTH_CLASSES * widest, segment.width))
            number = (kind - 1) * WIDTH_CLASSES + quarter + 1
            # Nearly at its own width, or a twig would claim half of the trunk that it leaves.
            thickness = max(int(segment.width) - 2, 1)
            cv2.polylines(seeds, [segment.points.round().astype(np.int32)], False, number, thickness)
    return _spread(seeds, graph.vessels)


def _spread(seeds: Pixels, over: Mask) -> Pixels:
    _, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    painted = np.zeros_like(seeds)
    painted[over] = seeds[seeds > 0][nearest[over] - 1]  # seeds are numbered from 1, in reading order
    return painted

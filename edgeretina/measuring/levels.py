"""The three levels of mask that RVD (Khan et al. 2023) defines."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgeretina.arrays import Mask, Pixels
from edgeretina.measuring.curves import draw
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.graph import Graph, build_graph
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.masks import as_labels
from edgeretina.measuring.segments import Segment

WIDTH_CLASSES = 4


@dataclass(frozen=True, eq=False)
class MaskLevels:
    """uint8 class numbers at the masks' size; 0 is the background."""

    vessels: Pixels  # 1 vessel
    artery_vein: Pixels  # 1 artery, 2 vein
    widths: Pixels  # 1 to 4 arteries and 5 to 8 veins, each from the narrowest quarter to the widest


def mask_levels(arteries: ArrayLike | None, veins: ArrayLike | None) -> MaskLevels:
    """Each segment has one class. A kind is split at 25, 50 and 75% of the width of its widest segment."""
    labels = as_labels(arteries, veins)
    try:
        graph = build_graph(labels)
    except Unmeasurable:
        graph = Graph(labels, {ARTERY: [], VEIN: []}, 1)
    kinds, widths = np.zeros_like(labels), np.zeros_like(labels)
    for kind in (VEIN, ARTERY):  # at a crossing, the artery usually lies on top
        own = graph.labels & kind > 0
        kinds[own] = kind
        widths[own] = _quarters(graph.trees[kind], own, graph.mean_width) + (kind - 1) * WIDTH_CLASSES
    return MaskLevels(kinds.clip(0, 1), kinds, widths)


def _quarters(tree: list[Segment], own: Mask, mean_width: float) -> Pixels:
    """1 to 4 for each pixel of `own`: that of the nearest segment or, in a speck far from any, 1."""
    widest = max([each.width for each in tree if not each.is_stub] or [each.width for each in tree], default=0)
    limits = np.arange(1, WIDTH_CLASSES) / WIDTH_CLASSES * widest
    seeds = np.zeros(own.shape, np.uint8)
    for segment in sorted(tree, key=lambda each: each.width):
        # Nearly at its own width, or a twig would claim half of the trunk that it leaves.
        draw(seeds, segment.points, int(np.searchsorted(limits, segment.width)) + 1, segment.width - 2)
    distances, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    of_seed = np.concatenate([[1], seeds[seeds > 0]])  # seeds are numbered from 1, in reading order
    quarters: Pixels = of_seed[nearest[own] * (distances[own] < 2 * mean_width)]
    return quarters

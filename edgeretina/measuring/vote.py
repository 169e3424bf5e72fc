"""One kind for each segment."""

from __future__ import annotations

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.measuring.curves import draw, normals
from edgeretina.measuring.labels import ARTERY, VEIN, leanings
from edgeretina.measuring.segments import Segment

SIDE_BY_SIDE = 0.4  # with a kind on each side over this share of its length, a segment is two vessels that touch
SWOLLEN = 1.3  # times its usual width: something else lies against it here
_ACROSS = np.array([[-0.3], [0], [0.3]])  # where the votes are taken, in widths from the centreline


def relabel(labels: Pixels, segments: list[Segment]) -> Pixels:
    """`labels`, with each segment's outvoted pixels turned. What both kinds have a claim to is left as it is."""
    claims = {kind: np.zeros_like(labels) for kind in (ARTERY, VEIN)}
    for segment in segments:
        votes = leanings(labels, segment.points[:, None] + normals(segment.points)[:, None] * _ACROSS * segment.width)
        votes = votes[np.isfinite(segment.widths)]
        thickness = 1.2 * segment.width + 2
        if segment.is_stub or not votes.sum() or (votes[:, 0] * votes[:, 2] < 0).mean() > SIDE_BY_SIDE:
            for plane in claims.values():
                draw(plane, segment.points, 1, thickness)
            continue
        winner, loser = (ARTERY, VEIN) if votes.sum() > 0 else (VEIN, ARTERY)
        draw(claims[winner], segment.points, 1, thickness)
        for place in np.flatnonzero(segment.widths > SWOLLEN * segment.width + 1):
            draw(claims[loser], segment.points[[place, place]], 1, 1.2 * segment.widths[place] + 2)
    claimed = claims[ARTERY] * np.uint8(ARTERY) | claims[VEIN] * np.uint8(VEIN)
    return np.where((claims[ARTERY] != claims[VEIN]) & (labels > 0), claimed, labels)

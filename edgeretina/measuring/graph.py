"""The vessel graph: an artery tree and a vein tree, each a list of segments."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.measuring.figures import Unmeasurable
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.segments import Segment, find_segments
from edgeretina.measuring.tracing import NOISE, mean_width
from edgeretina.measuring.vote import relabel

MIN_CLEAR_SHARE = 0.3  # of the centrelines, clear of junctions and tips: vessels have over 0.7, and noise about 0.2


@dataclass(frozen=True)
class Graph:
    labels: Pixels  # after the vote. Specks stay, since most are pieces of capillaries, but they are in no tree
    trees: dict[int, list[Segment]]  # by kind
    mean_width: float


def build_graph(labels: Pixels) -> Graph:
    """The vote is taken on both kinds together. Each is then traced alone, so that vessels which touch stay apart."""
    pose = _Pose.of(labels)
    posed = np.ascontiguousarray(pose.apply(labels))
    width = mean_width(posed > 0)
    segments = find_segments(posed, ARTERY | VEIN, width)
    if segments and np.isfinite(np.concatenate([each.widths for each in segments])).mean() < MIN_CLEAR_SHARE:
        raise Unmeasurable(NOISE)
    voted = relabel(posed, segments)
    trees = {kind: [pose.undo(each) for each in find_segments(voted, kind, width)] for kind in (ARTERY, VEIN)}
    restored = np.empty_like(labels)
    pose.apply(restored)[:] = voted
    return Graph(restored, trees, width)


@dataclass(frozen=True)
class _Pose:
    """The mirroring and transposing that makes the vessels' moments positive.

    Thinning favours some directions. In this pose, a mask and its quarter turns and mirror images are the same mask.
    """

    size_wh: tuple[int, int]
    steps_xy: tuple[int, int]
    transposed: bool

    @classmethod
    def of(cls, labels: Pixels) -> _Pose:
        moments = cv2.moments(labels, binaryImage=True)
        steps_xy = (1 if moments["mu30"] >= 0 else -1, 1 if moments["mu03"] >= 0 else -1)
        return cls((labels.shape[1], labels.shape[0]), steps_xy, moments["mu02"] > moments["mu20"])

    def apply(self, plane: Pixels) -> Pixels:
        """A view."""
        mirrored = plane[:: self.steps_xy[1], :: self.steps_xy[0]]
        return mirrored.T if self.transposed else mirrored

    def undo(self, segment: Segment) -> Segment:
        middle = (np.array(self.size_wh) - 1) / 2
        points = segment.points[:, ::-1] if self.transposed else segment.points
        return replace(segment, points=middle + (points - middle) * self.steps_xy)

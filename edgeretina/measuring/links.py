"""Which branches are one vessel, on the two sides of a crossing or of a gap."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.measuring.curves import distances_along, unit
from edgeretina.measuring.labels import labels_at, leanings
from edgeretina.measuring.tracing import Branch

MAX_TURN_DEGREES = 35
MAX_OVERLAP_RADII = 12  # two vessels that cross at 20° share about this much centreline
MAX_GAP_WIDTHS = 3.0
MAX_HIDDEN_WIDTHS = 8.0
OTHER_KIND_DEGREES = 15
DEGREES_PER_WIDTH = 4  # so that, of two ends in line, the nearer is taken

Chain = list[tuple[Branch, bool]]  # in order, each with whether it is walked backwards


class _Ends:
    """End 2n is the start of branch n, and end 2n + 1 its finish."""

    def __init__(self, branches: list[Branch], labels: Pixels) -> None:
        self.tips, self.anchors, self.headings = np.zeros((3, 2 * len(branches), 2))
        self.radii = np.repeat([branch.radii.mean() for branch in branches], 2)
        self.leanings = np.repeat([leanings(labels, branch.points).mean() for branch in branches], 2)
        self.at_node: dict[int, list[int]] = defaultdict(list)
        for number, branch in enumerate(branches):
            for end, order in ((2 * number, 1), (2 * number + 1, -1)):
                points, radius, node = branch.points[::order], branch.radii[::order][0], branch.nodes[end % 2]
                along = distances_along(points)
                # Thinning bends a line as it nears a junction, so its heading is taken from further back.
                near = min(1.5 * radius, along[-1] / 3)
                anchor, behind = np.searchsorted(along, [near, min(near + 4 * radius + 4, along[-1])])
                anchor = min(anchor, behind - 1)
                self.tips[end], self.anchors[end] = points[0], points[anchor]
                self.headings[end] = unit(points[anchor] - points[behind])
                self.at_node[node].append(end)

    def turn(self, first: int, second: int) -> float:
        """The degrees through which a vessel must turn to leave by one end and enter by the other."""
        step = unit(self.anchors[second] - self.anchors[first])
        leaving, entering = self.headings[first], -self.headings[second]
        return math.degrees(math.acos(max(min(leaving @ entering, step @ unit(leaving + entering), 1), -1)))

    def cost(self, first: int, second: int) -> float:
        """The turn, made to look larger between ends of different kinds, and smaller between ends of one."""
        return self.turn(first, second) - OTHER_KIND_DEGREES * float(self.leanings[first] * self.leanings[second])


def link(branches: list[Branch], labels: Pixels, width: float) -> list[Chain]:
    """Every branch in one chain, except those that lie wholly inside a crossing."""
    ends = _Ends(branches, labels)
    partner: dict[int, int] = {}
    inside_crossing: set[int] = set()
    for _, pairs, shared in sorted([*_crossings(branches, ends), *_gaps(ends, labels, width)]):
        joined = [end for pair in pairs for end in pair]
        taken = [*joined, *(2 * number + side for number in shared for side in (0, 1))]
        if not any(end in partner or end // 2 in inside_crossing for end in taken):
            partner |= dict(pairs) | {second: first for first, second in pairs}
            inside_crossing.update(shared)

    chains, walked = [], inside_crossing
    # Loose ends first, so that a chain starts in its middle only if it is a ring.
    for start in sorted(range(2 * len(branches)), key=partner.__contains__):
        chain, end = [], start
        while end >= 0 and end // 2 not in walked:
            walked.add(end // 2)
            chain.append((branches[end // 2], bool(end % 2)))
            end = partner.get(end ^ 1, -1)
        if chain:
            chains.append(chain)
    return chains


_Candidate = tuple[float, list[tuple[int, int]], list[int]]  # its cost, the ends it joins, the branch it swallows


def _crossings(branches: list[Branch], ends: _Ends) -> Iterator[_Candidate]:
    """Four ends that pair off into two straight lines. Thinning leaves most crossings as two forks, back to back."""
    meetings: list[tuple[list[int], list[int]]] = [(around, []) for node, around in ends.at_node.items() if node]
    for number, branch in enumerate(branches):
        first, last = branch.nodes
        if 0 != first != last != 0 and distances_along(branch.points)[-1] < MAX_OVERLAP_RADII * branch.radii.max():
            meetings.append(([end for end in ends.at_node[first] + ends.at_node[last] if end // 2 != number], [number]))
    for around, shared in meetings:
        if len(around) == 4:
            a, b, c, d = around
            for pairs in [[(a, c), (b, d)], [(a, d), (b, c)], [(a, b), (c, d)]][: 2 if shared else 3]:
                if (worst := max(ends.cost(*pair) for pair in pairs)) < MAX_TURN_DEGREES:
                    yield worst, pairs, shared


def _gaps(ends: _Ends, labels: Pixels, width: float) -> Iterator[_Candidate]:
    """Free ends that face each other. They may be further apart where a vessel of the other kind lies between them."""
    free = np.array(sorted(ends.at_node[0], key=lambda end: ends.tips[end, 0]), int)
    tips, widths = ends.tips[free], np.maximum(2 * ends.radii[free], width)
    stops = np.searchsorted(tips[:, 0], tips[:, 0] + MAX_HIDDEN_WIDTHS * widths)
    for place, (end, stop) in enumerate(zip(free.tolist(), stops, strict=True)):
        later = slice(place + 1, stop)
        steps = tips[later] - tips[place]
        near = (np.hypot(*steps.T) < MAX_HIDDEN_WIDTHS * widths[place]) & (steps @ ends.headings[end] >= 0)
        for other in free[later][near].tolist():
            if other != end ^ 1 and (cost := ends.cost(end, other)) < MAX_TURN_DEGREES:
                length = math.dist(ends.tips[end], ends.tips[other])
                bare = length * (labels_at(labels, np.linspace(ends.tips[end], ends.tips[other], 32)) == 0).mean()
                if bare <= MAX_GAP_WIDTHS * widths[place]:
                    yield cost + DEGREES_PER_WIDTH * length / widths[place], [(end, other)], []

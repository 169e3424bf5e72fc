"""The range of every feature map, from which its INT8 steps follow."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import onnx

from edgeretina.arrays import Floats, Pixels
from edgeretina.backends.onnxruntime import open_session, session_options
from edgeretina.export.graphs import PACKED, Layout, convolutional_body

# The field's black edge excites the early layers far more than any vessel does, and a segmenter has no use for it.
# On training rows, the larger share raised its masks' agreement with float from 0.976 to 0.980.
CLIPPED_SHARE, CLIPPED_SHARE_FOR_MAPS = 2e-5, 1e-4

Ranges: TypeAlias = dict[str, tuple[float, float]]


class _Extremes:
    """An exact high percentile of the magnitudes, from the few values above it; ten times faster than a histogram."""

    def __init__(self, count: int) -> None:
        self._largest, self._low, self._high = np.zeros(count, np.float32), 0.0, 0.0

    def add(self, values: Floats) -> None:
        self._low, self._high = min(self._low, float(values.min())), max(self._high, float(values.max()))
        magnitudes = np.abs(values) if self._low else values
        joined = np.concatenate([self._largest, magnitudes[magnitudes > self._largest[0]]])
        self._largest = np.partition(joined, -len(self._largest))[-len(self._largest) :]

    @property
    def range(self) -> tuple[float, float]:
        limit = float(self._largest[0]) or math.inf
        return max(self._low, -limit), min(self._high, limit)


def measure_ranges(core: onnx.ModelProto, layout: Layout, images: Sequence[Pixels]) -> Ranges:
    body, share = convolutional_body(core), CLIPPED_SHARE_FOR_MAPS if layout.gives_maps else CLIPPED_SHARE
    # A convolution and its activation are one integer step, with the activation's range.
    rectified = {node.input[0]: node.output[0] for node in body if node.op_type in ("Relu", "Clip")}
    names = [node.output[0] for node in body if node.output[0] not in rectified]
    probe = copy.deepcopy(core)
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session, extremes = open_session(probe.SerializeToString(), session_options(1)), {}
    for image in images:
        for name, values in zip(names, session.run(names, {PACKED: layout.pack(image)}), strict=True):
            if name not in extremes:
                extremes[name] = _Extremes(math.ceil(share * values.size * len(images)))
            extremes[name].add(values)
    ranges = {name: each.range for name, each in extremes.items()}
    return ranges | {before: ranges[after] for before, after in rectified.items()}

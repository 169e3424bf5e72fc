"""ONNX for ONNX Runtime's WebAssembly build: the integers of `onnx`, in the operators that are vectorised there.

Its QLinearConv rounds one number at a time, with a branch that every ReLU makes unpredictable, and its depthwise
kernel is scalar. These graphs hold no weights; they point into the `onnx` target's files.
"""

from __future__ import annotations

import itertools
import math

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper, helper

from edgeretina.backends import SHARED_WEIGHTS
from edgeretina.export.ends import add_ends
from edgeretina.export.integer_steps import TO_FIRST, TO_LAST, Graph, attributes_of, repeat_cells
from edgeretina.export.source import Source
from edgeretina.export.targets import Files
from edgeretina.export.targets import onnx as onnx_target
from edgeretina.manifest import Precision

CONTRIBUTED = "com.microsoft"
MIN_SHARED_BYTES = 128  # shapes and pads are smaller, and have to be in the graph itself


def convert(source: Source, precision: Precision) -> Files:
    core = Graph(source.int8_core).respell({"Resize": repeat_cells, "Conv": _convolve})
    core.opset_import.append(helper.make_opsetid(CONTRIBUTED, 1))
    _point_into(onnx_target.convert(source, precision)[".onnx"], core)
    return {".onnx": add_ends(core, source.layout)}


def _point_into(file: bytes, model: onnx.ModelProto) -> None:
    for constant in model.graph.initializer:
        length = len(constant.raw_data)
        if length >= MIN_SHARED_BYTES and (offset := file.find(constant.raw_data)) >= 0:
            external_data_helper.set_external_data(constant, SHARED_WEIGHTS, offset, length)
            constant.ClearField("raw_data")


def _convolve(graph: Graph, conv: onnx.NodeProto, quantise: onnx.NodeProto) -> str | None:
    attributes = attributes_of(conv)
    (integers, scale, zero), (weights, *weight_steps), (bias, *_) = (graph.maker(name).input for name in conv.input)
    if attributes["group"] > 1:
        if graph.constant(zero):  # never after a ReLU
            return None
        # With a DequantizeLinear before it, the runtime would make this a QLinearConv again.
        operands = graph.add("Cast", integers, to=TensorProto.FLOAT), graph.add("Mul", conv.input[1], scale)
        return graph.add(
            "QuantizeLinear", graph.add("Conv", *operands, conv.input[2], **attributes), *quantise.input[1:]
        )
    _, filters, height, width = graph.shape(conv.output[0])
    windows = graph.add("Reshape", _windows(graph, conv, integers, zero), [height * width, -1])
    matrix = graph.add("Reshape", graph.add("Transpose", weights, perm=[2, 3, 1, 0]), [-1, filters])
    sums = graph.add("QGemm", windows, scale, zero, matrix, *weight_steps, bias, domain=CONTRIBUTED)
    cells = graph.add("Reshape", graph.add("QuantizeLinear", sums, *quantise.input[1:]), [1, height, width, filters])
    return graph.add("Transpose", cells, perm=TO_FIRST)


def _windows(graph: Graph, conv: onnx.NodeProto, integers: str, zero: str) -> str:
    """The cells under the filter, for each of its places.

    A copy has a high fixed cost in WebAssembly, so each one takes a whole row of a window. For a filter three wide,
    the picture's n cells are laid out three times over and cut into threes. If 3 does not divide n, exactly one of
    those pieces starts at each cell.
    """
    cells, attributes = graph.add("Transpose", integers, perm=TO_LAST), attributes_of(conv)
    (tall, wide), (down, across), border = graph.shape(conv.input[1])[2:], attributes["strides"], attributes["pads"][0]
    if tall == wide == down == across == 1:
        return cells
    sides = graph.shape(conv.input[0])[2:]
    rows, columns = (next(n for n in itertools.count(side + 2 * border) if math.gcd(n, wide) == 1) for side in sides)
    pads = [0, border, border, 0, 0, rows - sides[0] - border, columns - sides[1] - border, 0]
    count, (height, width) = rows * columns, graph.shape(conv.output[0])[2:]
    pieces = graph.add(
        "Reshape", graph.add("Concat", *[graph.add("Pad", cells, pads, zero)] * wide, axis=0), [count, -1]
    )
    starts = (down * np.arange(height)[:, None, None] + np.arange(tall)) * columns, across * np.arange(width)[:, None]
    # The runtime works out the table of all pieces as it loads; stored, it would be as large as the weights.
    parts = (np.int32(each * pow(wide, -1, count) % count) for each in starts)
    return graph.add("Gather", pieces, graph.add("Mod", graph.add("Add", *parts), np.int32(count)))

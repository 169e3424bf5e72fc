"""The uint8 input and output maps that every finished ONNX graph has."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeretina.export.graphs import PACKED, Layout


def add_ends(core: onnx.ModelProto, layout: Layout, casts_only: bool = False) -> bytes:
    """Pixels are moved as uint8, which is fastest, unless `casts_only`: TensorRT can do nothing with uint8 but cast."""
    model = copy.deepcopy(core)
    _take_image(model.graph, layout, casts_only)
    for output in model.graph.output if layout.gives_maps else ():
        _give_map(model.graph, output, layout, casts_only)
    return bytes(model.SerializeToString())


class _Chain:
    """Nodes in a row, each reading the one before."""

    def __init__(self, graph: onnx.GraphProto, source: str, name: str) -> None:
        self._graph, self._last, self._name = graph, source, name
        self._nodes: list[onnx.NodeProto] = []

    def add(self, kind: str, constant: NDArray[Any] | None = None, **attributes: Any) -> None:
        inputs, self._last = [self._last], f"{self._name}/{len(self._nodes)}/{kind}"
        if constant is not None:
            inputs.append(f"{self._last}/constant")
            self._graph.initializer.append(numpy_helper.from_array(constant, inputs[-1]))
        self._nodes.append(helper.make_node(kind, inputs, [self._last], self._last, **attributes))

    def ending_in(self, target: str) -> list[onnx.NodeProto]:
        self._nodes[-1].output[0] = target
        return self._nodes


def _take_image(graph: onnx.GraphProto, layout: Layout, casts_only: bool) -> None:
    chain, target = _Chain(graph, "image", "image"), PACKED
    if casts_only:
        chain.add("Cast", to=TensorProto.FLOAT)
    if layout.border_px:
        chain.add("Pad", np.array([0, layout.border_px, layout.border_px, 0] * 2))
        chain.add("Reshape", np.array(layout.packed_shape))
    chain.add("Transpose", perm=[0, 3, 1, 2])
    first = next(node for node in graph.node if PACKED in node.input)
    if first.op_type == "QuantizeLinear":  # at a scale of 1, so the pixels are its result already
        target = first.output[0]
        graph.node.remove(first)
    elif not casts_only:
        chain.add("Cast", to=TensorProto.FLOAT)
    for node in reversed(chain.ending_in(target)):
        graph.node.insert(0, node)
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, layout.image_shape))


def _give_map(graph: onnx.GraphProto, output: onnx.ValueInfoProto, layout: Layout, casts_only: bool) -> None:
    name, side, stride = output.name, layout.size_px, layout.stride
    last = next(node for node in graph.node if name in node.output)
    if last.op_type == "DequantizeLinear":  # from steps of 1/255
        chain = _Chain(graph, last.input[0], name)
        graph.node.remove(last)
    else:
        last.output[0] = f"{name}/float"
        chain = _Chain(graph, last.output[0], name)
        if casts_only:
            chain.add("Mul", np.array(255, np.float32))
            chain.add("Add", np.array(0.5, np.float32))  # the cast rounds down
        else:
            chain.add("QuantizeLinear", np.array(1 / 255, np.float32))
    if stride > 1:
        # DepthToSpace, spelt so that the first transpose cancels against the runtimes' own channels-last layout.
        chain.add("Transpose", perm=[0, 2, 3, 1])
        chain.add("Reshape", np.array([side // stride] * 2 + [stride] * 2))
        chain.add("Transpose", perm=[0, 2, 1, 3])
    chain.add("Reshape", np.array([side, side]))
    if casts_only:
        chain.add("Cast", to=TensorProto.UINT8)
    graph.node.extend(chain.ending_in(name))
    output.CopyFrom(helper.make_tensor_value_info(name, TensorProto.UINT8, [side, side]))

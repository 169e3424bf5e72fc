"""Spelling the steps of an INT8 ONNX graph in other operators, for runtimes that are slow at the usual ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

TO_LAST, TO_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)  # of channels


class Graph:
    """A copy of a graph, to which nodes are added in the order in which they run."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = onnx.shape_inference.infer_shapes(model)
        self.nodes: list[onnx.NodeProto] = []
        self._makers: dict[str, onnx.NodeProto] = {name: node for node in self.model.graph.node for name in node.output}
        self._constants = {each.name: each for each in self.model.graph.initializer}
        self._types = {each.name: each.type for each in self.model.graph.value_info}
        self._prefix = ""

    def maker(self, name: str) -> onnx.NodeProto:
        return self._makers[name]

    def constant(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._constants[name])

    def shape(self, name: str) -> list[int]:
        return [side.dim_value for side in self._types[name].tensor_type.shape.dim]

    def add(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Inputs are names or constant values. Gives the name of the output."""
        output = f"{self._prefix}/{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{output}.{at}" for at, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if not isinstance(each, str):
                self._constants[name] = numpy_helper.from_array(np.asarray(each), name)
        self.nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def respell(self, spellings: dict[str, Spelling]) -> onnx.ModelProto:
        """By operator. What the new steps leave unused is dropped."""
        graph = self.model.graph
        for node in graph.node:
            step = self._makers.get(node.input[0]) if node.op_type == "QuantizeLinear" else None
            self._prefix = step.name.removeprefix("node_") if step else ""
            if step and step.op_type in spellings and spellings[step.op_type](self, step, node):
                self.nodes[-1].output[0] = node.output[0]
            else:
                self.nodes.append(node)
        needed, kept = {each.name for each in graph.output}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        constants = [each for name, each in self._constants.items() if name in needed]
        graph.CopyFrom(helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, constants))
        return self.model


# Given a step and the QuantizeLinear after it, adds nodes of which the last gives the same integers. None to keep it.
Spelling = Callable[[Graph, onnx.NodeProto, onnx.NodeProto], str | None]


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def repeat_cells(graph: Graph, resize: onnx.NodeProto, quantise: onnx.NodeProto) -> str | None:
    """Nearest upsampling as a broadcast. ONNX Runtime then copies whole cells, where its Resize copies single bytes."""
    integers, *steps = graph.maker(resize.input[0]).input
    if attributes_of(resize)["mode"] != b"nearest" or steps != quantise.input[1:]:
        return None
    (_, channels, rows, columns), (*_, height, width) = graph.shape(resize.input[0]), graph.shape(resize.output[0])
    cells = graph.add("Reshape", graph.add("Transpose", integers, perm=TO_LAST), [rows, 1, columns, 1, channels])
    repeated = graph.add("Expand", cells, [rows, height // rows, columns, width // columns, channels])
    return graph.add("Transpose", graph.add("Reshape", repeated, [1, height, width, channels]), perm=TO_FIRST)

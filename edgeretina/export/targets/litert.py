"""LiteRT, translated node by node from the ONNX core.

LiteRT's own converter would quantise afresh, and so lose the stem's zero sums and the steps of the pixels and the maps.
This keeps the very integers that the ONNX graph has, and needs none of that 1.8 GB toolchain.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from onnx import numpy_helper

from edgeretina.errors import ModelError
from edgeretina.export.graphs import PACKED, Layout
from edgeretina.export.integer_steps import TO_FIRST, TO_LAST, attributes_of
from edgeretina.export.source import Source
from edgeretina.export.targets import Files
from edgeretina.export.tflite import Steps, Tensor, Writer
from edgeretina.manifest import Precision

ELEMENTWISE = {
    **{"Add": "ADD", "Sub": "SUB", "Mul": "MUL", "Div": "DIV", "Pow": "POW"},
    **{"Relu": "RELU", "Sigmoid": "LOGISTIC", "Sqrt": "SQRT"},
}
REDUCTIONS = {"ReduceSum": "SUM", "ReduceMean": "MEAN", "ReduceMax": "REDUCE_MAX"}
PIXEL_STEPS, LEVEL_STEPS = Steps([1.0]), Steps([1 / 255])
SIGMOID_STEPS = Steps([1 / 256], -128)  # the only ones that LiteRT allows


def convert(source: Source, precision: Precision) -> Files:
    core = source.int8_core if precision == "int8" else source.core
    return {".tflite": _Translation(core, half_weights=precision == "fp16").run(source.layout)}


class _Translation:
    """Every tensor of four axes is held with its channels last. Its ONNX name still stands for channels first."""

    def __init__(self, core: onnx.ModelProto, half_weights: bool) -> None:
        self._graph, self._half_weights = onnx.shape_inference.infer_shapes(core, strict_mode=True).graph, half_weights
        self._writer = Writer()
        self._tensors: dict[str, Tensor] = {}
        self._constants = {each.name: numpy_helper.to_array(each) for each in self._graph.initializer}
        self._scales: dict[str, list[float]] = {}  # of the constants that are integers
        self._shapes = {
            each.name: [side.dim_value for side in each.type.tensor_type.shape.dim]
            for each in (*self._graph.value_info, *self._graph.output)
        }
        self._steps = {  # LiteRT's integers are signed
            node.input[0]: Steps([self._constants[node.input[1]].item()], self._constants[node.input[2]].item() - 128)
            for node in self._graph.node
            if node.op_type == "QuantizeLinear"
        }

    def run(self, layout: Layout) -> bytes:
        image = self._writer.tensor(layout.image_shape, "uint8", PIXEL_STEPS)
        pixels = self._pad(self._stepped(image, self._steps.get(PACKED)), layout.border_px)
        self._tensors[PACKED] = self._reshape(pixels, layout.packed_shape)
        for node in self._graph.node:
            self._translate(node, attributes_of(node))
        outputs = {each.name: self._tensors[each.name] for each in self._graph.output}
        if layout.gives_maps:
            outputs = {name: self._to_map(cells, layout) for name, cells in outputs.items()}
        return self._writer.finish({"image": image}, outputs)

    def _to_map(self, cells: Tensor, layout: Layout) -> Tensor:
        side = layout.size_px
        if layout.stride > 1:
            cells = self._move("DEPTH_TO_SPACE", cells, [1, side, side, 1], schema.DepthToSpaceOptionsT(layout.stride))
        levels = self._writer.tensor([side, side], "uint8", LEVEL_STEPS)
        return self._writer.operator("QUANTIZE", [self._reshape(cells, levels.shape)], levels)

    def _translate(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> None:
        kind, source, target = node.op_type, node.input[0], node.output[0]
        if kind == "DequantizeLinear" and source in self._constants:
            self._constants[target] = self._constants[source]
            self._scales[target] = self._constants[node.input[1]].ravel().tolist()
        elif kind == "DequantizeLinear":
            self._tensors[target] = self._tensors[source]
        elif kind == "QuantizeLinear":
            held = self._tensors[source]
            self._tensors[target] = held if held.steps else self._stepped(held, self._steps[source])
        elif kind == "Split":
            start = 0
            for part in node.output:
                self._tensors[part] = self._slice(self._get(source), attributes["axis"], start, self._shapes[part])
                start += self._shapes[part][attributes["axis"]]
        else:
            self._tensors[target] = self._compute(node, attributes)

    def _compute(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> Tensor:
        kind, shape, writer = node.op_type, self._shapes[node.output[0]], self._writer
        if len(shape) == 4 and kind != "Transpose":
            shape = [shape[axis] for axis in TO_LAST]
        in_integers = node.input[0] in self._tensors and self._tensors[node.input[0]].steps
        steps = self._steps.get(node.output[0]) if in_integers else None
        first, constants = self._get(node.input[0], steps), [self._constants.get(name) for name in node.input[1:]]
        constant: Any = constants[0] if constants else None

        def emit(name: str, inputs: Sequence[Tensor | None], options: object = None) -> Tensor:
            output = writer.tensor(shape, "int8" if steps else "float32", steps)
            return writer.operator(name, inputs, output, options)

        if kind in ELEMENTWISE:
            steps = SIGMOID_STEPS if steps and kind == "Sigmoid" else steps
            return emit(ELEMENTWISE[kind], [first, *(self._get(name, steps) for name in node.input[1:])])
        if kind in REDUCTIONS:
            axes = self._integers(range(len(first.shape)) if constant is None else constant)
            return emit(REDUCTIONS[kind], [first, axes], schema.ReducerOptionsT(attributes["keepdims"]))
        match kind:
            case "Conv":
                return emit(*self._convolution(node, first, attributes))
            case "Clip" if constant == 0 and constants[1] == 6:
                return emit("RELU6", [first])
            case "Clip":
                return emit("MINIMUM", [emit("MAXIMUM", [first, self._get(node.input[1])]), self._get(node.input[2])])
            case "Resize" if attributes["mode"] == b"nearest":
                size = self._integers(shape[1:3])
                return self._move("RESIZE_NEAREST_NEIGHBOR", first, shape, schema.ResizeNearestNeighborOptionsT(), size)
            case "Resize":
                options = schema.ResizeBilinearOptionsT(halfPixelCenters=True)
                return self._move("RESIZE_BILINEAR", first, shape, options, self._integers(shape[1:3]))
            case "AveragePool":
                options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, *attributes["kernel_shape"])
                return emit("AVERAGE_POOL_2D", [self._pad(first, attributes["pads"][0])], options)
            case "Concat":
                parts = [self._stepped(self._get(name, steps), steps) for name in node.input]
                axis = TO_FIRST[attributes["axis"]] if len(shape) == 4 else attributes["axis"]
                return emit("CONCATENATION", parts, schema.ConcatenationOptionsT(axis))
            case "MatMul" | "Gemm":
                weights = writer.constant(constant if attributes.get("transB") else constant.T)
                bias = self._get(node.input[2]) if len(node.input) > 2 else None
                return emit("FULLY_CONNECTED", [first, weights, bias], schema.FullyConnectedOptionsT(keepNumDims=True))
            case "Softmax" if (len(shape), attributes["axis"]) == (3, 1):  # LiteRT's is along the last axis
                swapped = self._swap_last_axes(first)
                return self._swap_last_axes(self._move("SOFTMAX", swapped, swapped.shape, schema.SoftmaxOptionsT(1.0)))
            case "Slice":
                return self._slice(first, self._constants[node.input[3]].item(), constant.item(), shape)
            case "Transpose" if tuple(attributes["perm"]) == TO_LAST:  # only ever to be flattened
                return first
            case "Reshape" | "Unsqueeze" | "Gather":
                return self._reshape(first, shape)
        raise ModelError(f"the litert target has no translation of this {kind} ({node.name}). Choose another target.")

    def _convolution(
        self, node: onnx.NodeProto, features: Tensor, attributes: dict[str, Any]
    ) -> tuple[str, list[Tensor], object]:
        (down, across), border, depthwise = attributes["strides"], attributes["pads"][0], attributes["group"] > 1
        padding = schema.Padding.SAME if border and down == 1 else schema.Padding.VALID
        if padding == schema.Padding.VALID:  # with a stride, SAME pads on one side only
            features = self._pad(features, border)
        weights = self._constants[node.input[1]].transpose((1, 2, 3, 0) if depthwise else TO_LAST)
        inputs = [features, self._weights(node.input[1], weights, 3 * depthwise, is_stem=node.input[0] == PACKED)]
        inputs.append(self._weights(node.input[2], self._constants[node.input[2]]))
        if depthwise:
            return "DEPTHWISE_CONV_2D", inputs, schema.DepthwiseConv2DOptionsT(padding, across, down, 1)
        return "CONV_2D", inputs, schema.Conv2DOptionsT(padding, across, down)

    def _weights(self, name: str, values: NDArray[Any], axis: int = 0, is_stem: bool = False) -> Tensor:
        if self._half_weights and not is_stem:
            return self._stepped(self._writer.constant(values.astype(np.float16)), None)
        return self._writer.constant(values, Steps(self._scales[name], 0, axis) if name in self._scales else None)

    def _get(self, name: str, steps: Steps | None = None) -> Tensor:
        """In float, unless the node that wants it has `steps`."""
        if name in self._constants:
            return self._writer.constant(self._constants[name].astype(np.float32))
        return self._tensors[name] if steps else self._stepped(self._tensors[name], None)

    def _stepped(self, tensor: Tensor, steps: Steps | None) -> Tensor:
        """In int8 with `steps`, or without them in float32."""
        kind = "int8" if steps else "float32"
        if (tensor.kind, tensor.steps) == (kind, steps):
            return tensor
        output = self._writer.tensor(tensor.shape, kind, steps)
        return self._writer.operator("QUANTIZE" if steps else "DEQUANTIZE", [tensor], output)

    def _move(self, name: str, tensor: Tensor, shape: Sequence[int], options: object, *arguments: Tensor) -> Tensor:
        """An operator whose output has the type and steps of its input."""
        output = self._writer.tensor(shape, tensor.kind, tensor.steps)
        return self._writer.operator(name, [tensor, *arguments], output, options)

    def _reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return self._move("RESHAPE", tensor, shape, None, self._integers(shape))

    def _pad(self, tensor: Tensor, border: int) -> Tensor:
        borders = np.array([0, border, border, 0])
        shape = (tensor.shape + 2 * borders).tolist()
        return self._move("PAD", tensor, shape, None, self._integers(np.c_[borders, borders])) if border else tensor

    def _slice(self, tensor: Tensor, axis: int, start: int, shape: Sequence[int]) -> Tensor:
        starts = [start * (each == axis) for each in range(len(shape))]
        return self._move("SLICE", tensor, shape, None, self._integers(starts), self._integers(shape))

    def _swap_last_axes(self, tensor: Tensor) -> Tensor:
        order = (0, 2, 1)
        return self._move("TRANSPOSE", tensor, [tensor.shape[axis] for axis in order], None, self._integers(order))

    def _integers(self, values: Any) -> Tensor:
        return self._writer.constant(np.array(values, np.int32))

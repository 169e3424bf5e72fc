"""A float core in a lower precision. No one INT8 scheme suits every runtime, so there are two."""

from __future__ import annotations

import copy
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from edgeretina.arrays import Floats
from edgeretina.export.calibration import Ranges
from edgeretina.export.graphs import LOGIT_LIMIT, PACKED, convolutional_body
from edgeretina.training.m2unet import IMAGENET_DEVIATION, IMAGENET_MEAN


def to_unsigned_int8(core: onnx.ModelProto, ranges: Ranges, zero_sum: int) -> onnx.ModelProto:
    """For CPUs: uint8 from the pixels to the maps. The first `zero_sum` filters sum to zero in each colour."""
    body = convolutional_body(core)
    pixels, weights = body[0].input[:2]
    steps = {pixels: (1.0, 0) if pixels == PACKED else (1 / IMAGENET_DEVIATION, round(IMAGENET_MEAN))}
    for node in body:
        if node.op_type == "Sigmoid":
            steps |= {node.input[0]: (LOGIT_LIMIT / 127, 128), node.output[0]: (1 / 255, 0)}
    overrides = _as_overrides(ranges) | {
        name: [{"scale": np.array(scale, np.float32), "zero_point": np.array(zero, np.uint8)}]
        for name, (scale, zero) in steps.items()
    }
    quantised = _quantise(core, body, quantization.QuantType.QUInt8, TensorQuantOverrides=overrides)
    if zero_sum:
        stored = {each.name: each for each in (*core.graph.initializer, *quantised.graph.initializer)}
        exact, rounded, scales = (numpy_helper.to_array(stored[weights + end]) for end in ("", "_quantized", "_scale"))
        rounded = rounded.copy()
        rounded[:zero_sum] = round_to_zero_sum((exact / scales[:, None, None, None])[:zero_sum])
        stored[f"{weights}_quantized"].CopyFrom(numpy_helper.from_array(rounded, f"{weights}_quantized"))
    return quantised


def to_symmetric_int8(core: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """For TensorRT, which takes only signed steps around zero, and biases in float.

    Such steps leave 128 levels for what is never negative. That is too few for the pixels and the first features, so
    two convolutions stay in float. The others' inputs are quantised but not their outputs, which is the pattern that
    TensorRT fuses with the activation after them.
    """
    nodes = [node for node in convolutional_body(core) if node.op_type in ("Conv", "Add", "Resize")][2:]
    return _quantise(
        core,
        nodes,
        quantization.QuantType.QInt8,
        TensorQuantOverrides=_as_overrides(ranges),
        ActivationSymmetric=True,
        QuantizeBias=False,
        OpTypesToExcludeOutputQuantization=["Conv"],
    )


def to_half(core: onnx.ModelProto) -> onnx.ModelProto:
    """The first convolution and the heads stay in float32, for the zero sums and the locator's coordinates.

    ONNX Runtime's converter would round to float16 between every two of those nodes, and TensorRT would obey.
    """
    model = copy.deepcopy(core)
    graph, constants = model.graph, {each.name: each for each in core.graph.initializer}
    halved = {node.output[0] for node in convolutional_body(core)[1:] if node.op_type != "Sigmoid"}
    nodes, converted = [], set()
    for node in graph.node:
        in_half = node.output[0] in halved
        for at, name in enumerate(node.input[:1] if node.op_type == "Resize" else node.input):
            if (name in halved) == in_half:
                continue
            node.input[at] = other = f"{name}/{'half' if in_half else 'float'}"
            if other not in converted and name in constants:
                constants[other] = numpy_helper.from_array(numpy_helper.to_array(constants[name]).astype("f2"), other)
            elif other not in converted:
                kind = TensorProto.FLOAT16 if in_half else TensorProto.FLOAT
                nodes.append(helper.make_node("Cast", [name], [other], other, to=kind))
            converted.add(other)
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [each for name, each in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model


def round_to_zero_sum(weights: Floats) -> Floats:
    """Round a packed stem so that each colour of each filter still sums to zero; otherwise brightness leaks in."""
    by_colour = weights.reshape(len(weights), weights.shape[1] // 3, 3, -1).swapaxes(1, 2)
    exact = by_colour.reshape(len(weights), 3, -1)
    rounded = np.floor(exact)
    rank = (rounded - exact).argsort(axis=2).argsort(axis=2)  # the largest remainder first
    rounded += rank < -rounded.sum(axis=2, keepdims=True)
    return np.reshape(rounded.reshape(by_colour.shape).swapaxes(1, 2), weights.shape)


def _as_overrides(ranges: Ranges) -> dict[str, list[dict[str, Any]]]:
    return {name: [{"rmin": np.float32(low), "rmax": np.float32(high)}] for name, (low, high) in ranges.items()}


class _OneFeed(quantization.CalibrationDataReader):  # type: ignore[misc]
    """The quantiser insists on data, though the ranges are given."""

    def __init__(self, core: onnx.ModelProto) -> None:
        shape = [side.dim_value for side in core.graph.input[0].type.tensor_type.shape.dim]
        self._feeds = iter([{PACKED: np.zeros(shape, np.float32)}])

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def _quantise(
    core: onnx.ModelProto, nodes: list[onnx.NodeProto], activations: object, **options: object
) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it advises a pre-processing that the exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(core, source)
            quantization.quantize_static(
                source,
                target,
                _OneFeed(core),
                nodes_to_quantize=[node.name for node in nodes],
                per_channel=True,
                # 7-bit weights for CPUs, so that sums do not saturate on one without VNNI
                reduce_range=activations == quantization.QuantType.QUInt8,
                activation_type=activations,
                extra_options=options,
            )
            quantised = onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)
    quantised.graph.ClearField("value_info")
    return quantised

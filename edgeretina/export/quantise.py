"""Static INT8: uint8 activations and per-channel weights, which ONNX Runtime and OpenVINO both run in integers."""

from __future__ import annotations

import contextlib
import io
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from edgeretina.arrays import Floats, Pixels
from edgeretina.export.graphs import LOGIT_LIMIT, PACKED, STRIDE, pack

PERCENTILE = 99.998  # the field's black edge excites the early layers far more than any vessel does


class Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Sequence[Pixels]) -> None:
        self._feeds = ({PACKED: pack(image)} for image in images)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def quantise(model: onnx.ModelProto, images: Sequence[Pixels], zero_sum: int) -> onnx.ModelProto:
    """`zero_sum`: how many of the stem's filters sum to zero in each colour."""
    stem = next(node for node in model.graph.node if PACKED in node.input)
    stem_weights = next(numpy_helper.to_array(each) for each in model.graph.initializer if each.name == stem.input[1])
    body = _convolutional_body(model)
    steps = {PACKED: (1.0, 0)}
    for node in model.graph.node:
        if node.op_type == "Sigmoid" and node.name in body:
            steps |= {node.input[0]: (LOGIT_LIMIT / 127, 128), node.output[0]: (1 / 255, 0)}
    overrides = {
        name: [{"scale": np.array(scale, np.float32), "zero_point": np.array(zero, np.uint8)}]
        for name, (scale, zero) in steps.items()
    }
    logging.disable(logging.WARNING)  # it advises a pre-processing that the exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                target,
                Feeds(images),
                nodes_to_quantize=sorted(body),
                per_channel=True,
                reduce_range=True,  # 7-bit weights, so that sums do not saturate on a CPU without VNNI
                activation_type=quantization.QuantType.QUInt8,
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={"CalibPercentile": PERCENTILE, "TensorQuantOverrides": overrides},
            )
            quantised = onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)
    stored = {each.name: each for each in quantised.graph.initializer}
    integers, scales = stored[f"{stem.input[1]}_quantized"], numpy_helper.to_array(stored[f"{stem.input[1]}_scale"])
    rounded = numpy_helper.to_array(integers).copy()
    rounded[:zero_sum] = round_to_zero_sum((stem_weights / scales[:, None, None, None])[:zero_sum])
    integers.CopyFrom(numpy_helper.from_array(rounded, integers.name))
    quantised.graph.ClearField("value_info")
    return quantised


def round_to_zero_sum(weights: Floats) -> Floats:
    """Round a packed stem so that each colour of each filter still sums to zero; otherwise brightness leaks in."""
    by_colour = weights.reshape(len(weights), STRIDE, 3, -1).swapaxes(1, 2)
    exact = by_colour.reshape(len(weights), 3, -1)
    rounded = np.floor(exact)
    rank = (rounded - exact).argsort(axis=2).argsort(axis=2)  # the largest remainder first
    rounded += rank < -rounded.sum(axis=2, keepdims=True)
    return np.reshape(rounded.reshape(by_colour.shape).swapaxes(1, 2), weights.shape)


def _convolutional_body(model: onnx.ModelProto) -> set[str]:
    """The nodes up to where the feature maps are rearranged for a floating-point head."""
    maps, body = {PACKED}, set()
    for node in model.graph.node:
        if node.input and node.input[0] in maps and node.op_type not in ("Transpose", "Reshape"):
            maps.update(node.output)
            body.add(node.name)
    return body

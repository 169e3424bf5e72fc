"""OpenVINO on the CPU."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as ops
from numpy.typing import NDArray

from edgeretina.arrays import Pixels
from edgeretina.backends import Outputs, Runner

CELL_SIDE = 4  # sub-pixels, so that a cell's row is one uint32


def tune(model: openvino.Model) -> openvino.Model:
    """Changes in place what suits other runtimes better than this one."""
    _keep_stem_in_int8(model)
    _join_sigmoids_to_heads(model)
    return model


def _keep_stem_in_int8(model: openvino.Model) -> None:
    """OpenVINO runs a convolution in integers only after a quantiser, and drops one that changes nothing.

    The pixels are integers already, so this one's range is a quarter level too wide: each rounds back to itself.
    """
    nodes = model.get_ordered_ops()
    kinds = [node.get_type_name() for node in nodes]
    stem = kinds.index("Convolution")
    if "FakeQuantize" in kinds[stem:] and "FakeQuantize" not in kinds[:stem]:  # M2U-Net quantises normalised pixels
        pixels = nodes[stem].input(0)
        ranges = (np.float32(limit) for limit in (0, 255.25, 0, 255))
        pixels.replace_source_output(ops.fake_quantize(pixels.get_source_output(), *ranges, 256).output(0))


def _join_sigmoids_to_heads(model: openvino.Model) -> None:
    """Unless the logits are rounded in between, a sigmoid runs inside its convolution, not in a pass of its own."""
    for sigmoid in (node for node in model.get_ordered_ops() if node.get_type_name() == "Sigmoid"):
        node = _before(sigmoid)
        while node.get_type_name() in ("Convert", "Subtract", "Multiply"):  # a DequantizeLinear
            node = _before(node)
        if node.get_type_name() == "FakeQuantize":
            sigmoid.input(0).replace_source_output(node.input_value(0))


def _leave_maps_in_cells(model: openvino.Model) -> None:
    """The transposition that ends a map takes OpenVINO ten times as long as it takes `_own`."""
    for result in model.get_results():
        if (last := _before(result)).get_type_name() == "Reshape" and _before(last).get_type_name() == "Transpose":
            cells = _before(last).input_value(0)
            if cells.get_element_type() == openvino.Type.u8 and list(cells.shape)[2:] == [CELL_SIDE] * 2:
                cells.tensor.set_names({result.output(0).any_name})
                result.input(0).replace_source_output(cells)
    model.validate_nodes_and_infer_types()


def _before(node: openvino.Node) -> openvino.Node:
    return node.input_value(0).get_node()


def _own(output: NDArray[Any]) -> NDArray[Any]:
    """A copy of the request's buffer. Cells of (row, column, row within, column within) become a map on the way."""
    if output.shape[2:] != (CELL_SIDE, CELL_SIDE):
        return output.copy()
    rows = output.view(np.uint32).transpose(0, 2, 1, 3).copy()
    return rows.view(np.uint8).reshape(CELL_SIDE * len(output), -1)


def compile_graph(graph: bytes, threads: int | None, *parts: bytes, **extra_settings: object) -> openvino.CompiledModel:
    """`graph` is ONNX, or the XML of OpenVINO's own format with its weights as the one part."""
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads or 0,
        "INFERENCE_PRECISION_HINT": "f32",  # bfloat16, the default on some CPUs, would round the locator's coordinates
        "ENABLE_CPU_PINNING": False,  # several analyzers would be pinned to the same core
    }
    core = openvino.Core()
    model = tune(core.read_model(graph, *parts) if parts else core.read_model(graph))
    _leave_maps_in_cells(model)
    return core.compile_model(model, "CPU", settings | extra_settings)


def load(graph: bytes, threads: int | None, *parts: bytes) -> Runner:
    model = compile_graph(graph, threads, *parts)
    request, in_use = model.create_infer_request(), threading.Lock()
    buffers = {port.any_name: request.get_tensor(port).data for port in model.outputs}

    def run(image: Pixels) -> Outputs:
        with in_use:
            request.infer(image[None], share_inputs=True, share_outputs=True)
            return {name: _own(buffer) for name, buffer in buffers.items()}

    return run

"""OpenVINO on the CPU."""

from __future__ import annotations

import threading

import numpy as np
import openvino
import openvino.opset13 as ops

from edgeretina.arrays import Pixels
from edgeretina.backends import Outputs, Runner


def keep_stem_in_int8(model: openvino.Model) -> openvino.Model:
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
    return model


def compile_graph(graph: bytes, threads: int | None, *parts: bytes, **extra_settings: object) -> openvino.CompiledModel:
    """`graph` is ONNX, or the XML of OpenVINO's own format with its weights as the one part."""
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads or 0,
        "INFERENCE_PRECISION_HINT": "f32",  # bfloat16, the default on some CPUs, would round the locator's coordinates
        "ENABLE_CPU_PINNING": False,  # several analyzers would be pinned to the same core
    }
    core = openvino.Core()
    model = core.read_model(graph, *parts) if parts else keep_stem_in_int8(core.read_model(graph))
    return core.compile_model(model, "CPU", settings | extra_settings)


def load(graph: bytes, threads: int | None, *parts: bytes) -> Runner:
    model = compile_graph(graph, threads, *parts)
    request, names, in_use = model.create_infer_request(), [port.any_name for port in model.outputs], threading.Lock()

    def run(image: Pixels) -> Outputs:
        with in_use:
            return dict(zip(names, request.infer(image[None], share_inputs=True).to_tuple(), strict=True))

    return run

"""OpenVINO on the CPU."""

from __future__ import annotations

import threading
from typing import Any

import openvino
from numpy.typing import NDArray

from edgeretina.arrays import Pixels
from edgeretina.backends import Runner


def load(graph: bytes, threads: int | None) -> Runner:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads or 0,
        "INFERENCE_PRECISION_HINT": "f32",  # bfloat16, the default on some CPUs, would round the locator's coordinates
        "ENABLE_CPU_PINNING": False,  # several analyzers would be pinned to the same core
    }
    core = openvino.Core()
    model = core.compile_model(core.read_model(graph), "CPU", settings)
    request, names, in_use = model.create_infer_request(), [port.any_name for port in model.outputs], threading.Lock()

    def run(image: Pixels) -> dict[str, NDArray[Any]]:
        with in_use:
            return dict(zip(names, request.infer(image[None], share_inputs=True).to_tuple(), strict=True))

    return run

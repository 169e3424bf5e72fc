"""Inference runtimes behind one contract. Each is a module here with a `load(graph, threads, *parts) -> Runner`."""

from __future__ import annotations

import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from edgeretina.arrays import Pixels
from edgeretina.errors import BackendError
from edgeretina.manifest import variant_name

# Both runtimes report home as they load. Set on import, these also cover a runtime that the app loads after us.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

SHARED_WEIGHTS = "weights"  # what an ONNX graph without weights of its own calls its one part

Outputs: TypeAlias = dict[str, NDArray[Any]]
# Takes contiguous (height, width, 3) uint8 RGB and returns arrays that the caller owns. Safe across threads.
Runner: TypeAlias = Callable[[Pixels], Outputs]


class Backend(NamedTuple):
    modules: tuple[str, ...]  # that must be importable
    install: str
    variants: tuple[str, ...]  # that it runs, in order of preference


def _variants(*targets: str) -> tuple[str, ...]:
    return tuple(variant_name(target, precision) for precision in ("int8", "fp32", "fp16") for target in targets)


BACKENDS = {
    "onnxruntime": Backend(
        ("onnxruntime",), "pip install onnxruntime", (*_variants("ort", "onnx", "tensorrt"), "web-int8")
    ),
    "openvino": Backend(
        ("openvino",),
        "pip install 'edgeretina[openvino]'",
        # Not TensorRT's INT8: OpenVINO gives wrong masks from signed activations, without a word.
        (*_variants("openvino", "onnx"), "tensorrt-fp32", "tensorrt-fp16"),
    ),
    "tensorrt": Backend(
        ("tensorrt", "polygraphy"),
        "pip install 'edgeretina[tensorrt]' tensorrt (on a Jetson, use JetPack's TensorRT: see docs/jetson.md)",
        ("tensorrt-fp16", "tensorrt-int8", "tensorrt-fp32"),
    ),
    "litert": Backend(("ai_edge_litert",), "pip install 'edgeretina[litert]'", _variants("litert")),
}


def is_installed(name: str) -> bool:
    return all(importlib.util.find_spec(module) for module in BACKENDS[name].modules)


def require(name: str) -> None:
    if name not in BACKENDS:
        raise BackendError(f"unknown backend {name!r}. Choose auto, {', '.join(BACKENDS)}.")
    if not is_installed(name):
        raise BackendError(f"the {name} backend is not installed. Run: {BACKENDS[name].install}")


def load_graph(backend: str, graph: bytes, threads: int | None, *parts: bytes) -> Runner:
    try:
        runner: Runner = importlib.import_module(f"{__name__}.{backend}").load(graph, threads, *parts)
    except Exception as error:  # the runtimes' errors have no common base
        raise BackendError(f"{backend} cannot load the model: {error}") from error
    return runner

"""Inference runtimes behind one contract. Each is a module here with a `load(graph, threads) -> Runner`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from edgeretina.arrays import Pixels
from edgeretina.errors import BackendError

# Both runtimes report home as they load. Set on import, these also cover a runtime that the app loads after us.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

# Takes contiguous (height, width, 3) uint8 RGB and returns arrays that the caller owns. Safe across threads.
Runner: TypeAlias = Callable[[Pixels], dict[str, NDArray[Any]]]

PACKAGES = {"onnxruntime": "onnxruntime", "openvino": "'edgeretina[openvino]'"}


def choose_backend(name: str) -> str:
    """A named backend that is missing is an error, never a quiet fallback."""
    if name == "auto":
        # OpenVINO measured faster on x86 (docs/benchmarks.md); on Arm it has not been measured.
        on_x86 = platform.machine().lower() in ("x86_64", "amd64")
        name = "openvino" if on_x86 and importlib.util.find_spec("openvino") else "onnxruntime"
    if name not in PACKAGES:
        raise BackendError(f"unknown backend {name!r}. Choose auto, {' or '.join(PACKAGES)}.")
    if not importlib.util.find_spec(name):
        raise BackendError(f"the {name} backend is not installed. Run: pip install {PACKAGES[name]}")
    return name


def load_graph(backend: str, graph: bytes, threads: int | None) -> Runner:
    try:
        runner: Runner = importlib.import_module(f"{__name__}.{backend}").load(graph, threads)
    except Exception as error:  # the runtimes' errors have no common base
        raise BackendError(f"{backend} cannot load the model: {error}") from error
    return runner

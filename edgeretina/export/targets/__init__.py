"""Each target is a module here with a `convert(source, precision)`, which gives the files of one graph."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from edgeretina.errors import EdgeRetinaError, InputError
from edgeretina.manifest import Precision

if TYPE_CHECKING:
    from edgeretina.export.source import Source

Files: TypeAlias = dict[str, bytes]  # by what follows the graph's name; the one that a runtime opens comes first


class Target(NamedTuple):
    toolchain: str  # a module that converting needs
    extra: str  # that installs it
    backend: str | None  # its own runtime
    stand_in: str | None = None  # runs the same graphs where that is absent


TARGETS = {
    "onnx": Target("onnxscript", "export", "onnxruntime"),
    "ort": Target("onnxscript", "export", "onnxruntime"),
    "openvino": Target("openvino", "export,openvino", "openvino"),
    "tensorrt": Target("onnxscript", "export", "tensorrt", stand_in="onnxruntime"),
    "litert": Target("ai_edge_litert", "export,litert", "litert"),
    "coreml": Target("coremltools", "export,coreml", None),
}


def converter(name: str) -> Callable[[Source, Precision], Files]:
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}. Choose from: {', '.join(TARGETS)}.")
    toolchain, extra, *_ = TARGETS[name]
    if not importlib.util.find_spec(toolchain):
        raise EdgeRetinaError(f"the {name} target needs {toolchain}. Run: pip install 'edgeretina[{extra}]'")
    convert: Callable[[Source, Precision], Files] = importlib.import_module(f"{__name__}.{name}").convert
    return convert

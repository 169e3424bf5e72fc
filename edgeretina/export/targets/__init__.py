"""Each target is a module here with a `convert(source, precision)`, which gives the files of one graph."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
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
    precisions: tuple[Precision, ...] = ("fp32", "fp16", "int8")
    weights_from: str | None = None  # the target whose file is a part of this one's graph


TARGETS = {
    "onnx": Target("onnxscript", "export", "onnxruntime"),
    "ort": Target("onnxscript", "export", "onnxruntime", precisions=("fp32", "int8")),  # it would widen fp16 again
    "web": Target("onnxscript", "export", None, stand_in="onnxruntime", precisions=("int8",), weights_from="onnx"),
    "openvino": Target("openvino", "export,openvino", "openvino"),
    "tensorrt": Target("onnxscript", "export", "tensorrt", stand_in="onnxruntime"),
    "litert": Target("ai_edge_litert", "export,litert", "litert"),
    "coreml": Target("coremltools", "export,coreml", None),
}


def converter(name: str, precision: Precision) -> Callable[[Source], Files]:
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}. Choose from: {', '.join(TARGETS)}.")
    toolchain, extra, _, _, precisions, _ = TARGETS[name]
    if precision not in precisions:
        raise InputError(f"the {name} target has no {precision}. Choose --precision {' or '.join(precisions)}.")
    if not importlib.util.find_spec(toolchain):
        raise EdgeRetinaError(f"the {name} target needs {toolchain}. Run: pip install 'edgeretina[{extra}]'")
    return partial(importlib.import_module(f"{__name__}.{name}").convert, precision=precision)

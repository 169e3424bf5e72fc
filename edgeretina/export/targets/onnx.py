"""ONNX for CPUs: ONNX Runtime, its WebAssembly build, and OpenVINO."""

from edgeretina.export.ends import add_ends
from edgeretina.export.integer_steps import Graph, repeat_cells
from edgeretina.export.quantise import to_half
from edgeretina.export.source import Source
from edgeretina.export.targets import Files
from edgeretina.manifest import Precision


def convert(source: Source, precision: Precision) -> Files:
    if precision == "int8":
        core = Graph(source.int8_core).respell({"Resize": repeat_cells})
    else:
        core = to_half(source.core) if precision == "fp16" else source.core
    return {".onnx": add_ends(core, source.layout)}

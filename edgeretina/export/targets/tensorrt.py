"""ONNX that TensorRT accepts, with the precision in the graph. An engine fits one GPU, so the device builds it."""

from edgeretina.export.ends import add_ends
from edgeretina.export.quantise import to_half, to_symmetric_int8
from edgeretina.export.source import Source
from edgeretina.export.targets import Files
from edgeretina.manifest import Precision


def convert(source: Source, precision: Precision) -> Files:
    core = source.core
    if precision != "fp32":
        core = to_symmetric_int8(core, source.ranges) if precision == "int8" else to_half(core)
    return {".onnx": add_ends(core, source.layout, casts_only=True)}

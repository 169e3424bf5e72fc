"""OpenVINO's own format. In fp16 the weights are halved, and the device chooses the arithmetic."""

import tempfile
from pathlib import Path

import openvino

from edgeretina.backends.openvino import tune
from edgeretina.export.source import Source
from edgeretina.export.targets import Files, onnx
from edgeretina.manifest import Precision


def convert(source: Source, precision: Precision) -> Files:
    graph = onnx.convert(source, "int8" if precision == "int8" else "fp32")[".onnx"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.xml")
        openvino.save_model(tune(openvino.Core().read_model(graph)), path, precision == "fp16")
        return {suffix: path.with_suffix(suffix).read_bytes() for suffix in (".xml", ".bin")}

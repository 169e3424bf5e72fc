"""ONNX Runtime's own format, optimised ahead of time. Its minimal builds for phones read nothing else."""

import tempfile
from pathlib import Path

import onnxruntime

from edgeretina.backends.onnxruntime import session_options
from edgeretina.export.source import Source
from edgeretina.export.targets import Files, onnx
from edgeretina.manifest import Precision


def convert(source: Source, precision: Precision) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        path, options = Path(folder, "graph.ort"), session_options(1)
        options.optimized_model_filepath, options.log_severity_level = str(path), 3
        onnxruntime.InferenceSession(
            onnx.convert(source, precision)[".onnx"],
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["NchwcTransformer"],  # it would tie the file to this CPU's vector width
        )
        return {".ort": path.read_bytes()}

"""ONNX Runtime on the CPU."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

import onnxruntime

from edgeretina.backends import SHARED_WEIGHTS, Runner

onnxruntime.disable_telemetry_events()  # for an app that loaded the runtime before it loaded us


def session_options(threads: int | None) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    # Otherwise the workers spin on after a frame, which drains a battery and takes cores from the decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def open_session(graph: bytes, options: onnxruntime.SessionOptions, *parts: bytes) -> onnxruntime.InferenceSession:
    open_from = partial(onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"])
    if not parts:
        return open_from(graph)
    # Version 1.23 cannot take the weights from memory. Windows will not delete a file that is still mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in zip(("graph.onnx", SHARED_WEIGHTS), (graph, *parts), strict=True):
            Path(folder, name).write_bytes(content)
        return open_from(Path(folder, "graph.onnx"))


def load(graph: bytes, threads: int | None, *parts: bytes) -> Runner:
    session = open_session(graph, session_options(threads), *parts)
    names = [output.name for output in session.get_outputs()]
    return lambda image: dict(zip(names, session.run(names, {"image": image[None]}), strict=True))

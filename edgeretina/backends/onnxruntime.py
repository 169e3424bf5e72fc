"""ONNX Runtime on the CPU."""

from __future__ import annotations

import onnxruntime

from edgeretina.backends import SHARED_WEIGHTS, Runner

onnxruntime.disable_telemetry_events()  # for an app that loaded the runtime before it loaded us


def session_options(threads: int | None, *parts: bytes) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    # Otherwise the workers spin on after a frame, which drains a battery and takes cores from the decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for part in parts:
        options.add_external_initializers_from_files_in_memory([SHARED_WEIGHTS], [part], [len(part)])
    return options


def open_session(graph: bytes, threads: int | None, *parts: bytes) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(graph, session_options(threads, *parts), providers=["CPUExecutionProvider"])


def load(graph: bytes, threads: int | None, *parts: bytes) -> Runner:
    session = open_session(graph, threads, *parts)
    names = [output.name for output in session.get_outputs()]
    return lambda image: dict(zip(names, session.run(names, {"image": image[None]}), strict=True))

"""Time per layer, from the backend's own profiler. A layer is what the backend runs, after it has fused the graph's."""

from __future__ import annotations

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TypeAlias

from edgeretina.analyzer import Analyzer
from edgeretina.arrays import Pixels
from edgeretina.backends.choice import read_graph
from edgeretina.bench.results import Layer
from edgeretina.manifest import ROLES
from edgeretina.media.resize import resize

PASSES = 10  # after one to warm up
_MULTIPLIES = re.compile(r"conv(olution|transpose|integer)?$|gemm|matmul|fullyconnected", re.IGNORECASE)
_INTEGERS = ("uint8", "int8", "u8", "i8")

Timed: TypeAlias = tuple[str, str, str, float]  # name, operation, the precision of its input, ms


def time_layers(analyzer: Analyzer, threads: int, frame: Pixels) -> list[Layer]:
    """Empty for a backend whose profiler is not read."""
    profile = {"onnxruntime": _profile_onnxruntime, "openvino": _profile_openvino}.get(analyzer.backend)
    if profile is None:
        return []
    layers = []
    for network in ROLES:
        files = read_graph(analyzer.bundle, network, analyzer.variant)
        side = getattr(analyzer.bundle.manifest, network).size_px
        times_ms = defaultdict(list)
        for *layer, ms in profile(files, threads if network == "segmenter" else 1, resize(frame, (side, side))[None]):
            times_ms[tuple(layer)].append(ms)
        for (name, operation, precision), times in times_ms.items():
            fell_back = (
                analyzer.precision == "int8" and bool(_MULTIPLIES.search(operation)) and precision not in _INTEGERS
            )
            layers.append(Layer(network, name, operation, precision, round(fmean(times[-PASSES:]), 4), fell_back))
    return layers


def _profile_onnxruntime(files: list[bytes], threads: int, batch: Pixels) -> Iterator[Timed]:
    from edgeretina.backends.onnxruntime import open_session, session_options

    with tempfile.TemporaryDirectory() as folder:
        options = session_options(threads)
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        session = open_session(files[0], options, *files[1:])
        for _ in range(PASSES + 1):
            session.run(None, {"image": batch})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    for event in events:
        if event["name"].endswith("_kernel_time"):
            details = event["args"]
            precision = next((kind for shape in details["input_type_shape"] for kind in shape), "")
            yield event["name"].removesuffix("_kernel_time"), details["op_name"], precision, event["dur"] / 1000


def _profile_openvino(files: list[bytes], threads: int, batch: Pixels) -> Iterator[Timed]:
    from edgeretina.backends.openvino import compile_graph

    model = compile_graph(files[0], threads, *files[1:], PERF_COUNT=True)
    request = model.create_infer_request()
    for _ in range(PASSES + 1):  # its counters give only a mean, which the first pass is part of
        request.infer(batch)
    for node in model.get_runtime_model().get_ordered_ops():
        facts = {name: node.rt_info[name].astype(str) for name in ("layerType", "runtimePrecision", "execTimeMcs")}
        if facts["execTimeMcs"] != "not_executed":
            yield node.friendly_name, facts["layerType"], facts["runtimePrecision"], float(facts["execTimeMcs"]) / 1000

"""How close do the shipped networks come to this CPU's INT8 peak? `python benchmarks/int8_peak.py`

The peak is the best rate of any installed backend on stacks of wide convolutions that fit in the cache, on one thread.
A network's rate counts its convolutions' multiply-adds over the time of its whole graph. Needs the `export` extra.
"""

import argparse
import math
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from latency import RESULTS, save
from onnx import TensorProto, helper, numpy_helper

from edgeretina.backends import is_installed, load_graph
from edgeretina.bundle import MANIFEST_FILE, SHIPPED, Bundle
from edgeretina.manifest import ROLES
from edgeretina.media.resize import resize
from edgeretina.simulate import sample_eye

STACKS = [(48, 128, 3), (32, 256, 3), (32, 512, 1)]  # side, channels, filter's side
DEPTH, ROUNDS, CALLS = 8, 8, 5


def stack(side, channels, size):
    """Its convolutions share one filter, which so stays in the cache."""
    weights = np.random.default_rng(0).integers(-63, 64, (channels, channels, size, size), np.int8)
    constants = {"weights": weights, "small": np.float32(1e-3), "step": np.float32(0.1), "zero": np.uint8(0)}
    constants["flat"] = np.array([-1])
    nodes = [helper.make_node("Transpose", ["image"], ["cells0"], perm=[0, 3, 1, 2])]
    for at in range(DEPTH):
        nodes += [
            helper.make_node("DequantizeLinear", [f"cells{at}", "step", "zero"], [f"values{at}"]),
            helper.make_node("DequantizeLinear", ["weights", "small"], [f"filter{at}"]),
            helper.make_node("Conv", [f"values{at}", f"filter{at}"], [f"sums{at}"], pads=[size // 2] * 4),
            helper.make_node("QuantizeLinear", [f"sums{at}", "step", "zero"], [f"cells{at + 1}"]),
        ]
    nodes.append(helper.make_node("Transpose", [f"cells{DEPTH}"], ["last"], perm=[0, 2, 3, 1]))
    nodes.append(helper.make_node("Reshape", ["last", "flat"], ["out"]))
    shapes = {"image": [1, side, side, channels], "out": [side * side * channels]}
    image, out = (helper.make_tensor_value_info(name, TensorProto.UINT8, shape) for name, shape in shapes.items())
    stored = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "stack", [image], [out], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8).SerializeToString()


def count_gmac(content):
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(content)).graph
    shapes = {each.name: [side.dim_value for side in each.type.tensor_type.shape.dim] for each in graph.value_info}
    convolutions = (node for node in graph.node if node.op_type == "Conv")
    return sum(math.prod(shapes[node.output[0]] + shapes[node.input[1]][1:]) for node in convolutions) / 1e9


def workloads():
    """By name, a graph and its input. The shipped bundles all have the same locator and gate."""
    for side, channels, size in STACKS:
        cells = np.random.default_rng(0).integers(0, 256, (side, side, channels), np.uint8)
        yield f"stack of {size}×{size}, {channels} wide", stack(side, channels, size), cells
    names = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST_FILE}"))
    for model, role in [*(("live", role) for role in ROLES[:2]), *((name, "segmenter") for name in names)]:
        bundle = Bundle.open(model)
        picture = resize(sample_eye().image, (bundle.manifest.size_px(role),) * 2)
        yield model if role == "segmenter" else role, bundle.graph(role, "int8"), picture


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=RESULTS / "int8_peak.json")
    out, jobs = parser.parse_args().out, []
    for name, graph, image in workloads():
        for backend in filter(is_installed, ("onnxruntime", "openvino")):
            row = {"graph": name, "backend": backend, "gmac": round(count_gmac(graph), 4)}
            jobs.append((row, load_graph(backend, graph, 1), image, []))
    for _ in range(ROUNDS):  # in turns, so that a change in the machine's speed falls on all
        for _, run, image, times_s in jobs:
            run(image)
            for _ in range(CALLS):
                start_s = time.process_time()
                run(image)
                times_s.append(time.process_time() - start_s)
    rows = [
        row | {"ms": round(1e3 * median(times_s), 3), "gmac_per_s": round(row["gmac"] / median(times_s), 1)}
        for row, *_, times_s in jobs
    ]
    peak = max(row["gmac_per_s"] for row in rows)
    print("| Graph | Backend | GMAC | ms | GMAC/s | Of the peak |\n" + "|---" * 6 + "|")
    for row in rows:
        row["share_of_peak"] = round(row["gmac_per_s"] / peak, 3)
        print("| {graph} | {backend} | {gmac:.2f} | {ms:.2f} | {gmac_per_s:.0f} | {share_of_peak:.0%} |".format(**row))
    save(out, {"peak_gmac_per_s": peak, "graphs": rows})


if __name__ == "__main__":
    main()

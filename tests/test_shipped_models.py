import csv
import json
import subprocess
import sys

import onnx
import onnxruntime
import pytest

from edgeretina.backends.onnxruntime import session_options
from edgeretina.bundle import Bundle

DICE_FLOORS = {"DRIVE": 0.805, "CHASE_DB1": 0.785, "STARE": 0.805, "HRF": 0.74}


@pytest.mark.parametrize("role", ["locator", "gate", "segmenter"])
def test_every_convolution_runs_in_int8_on_onnx_runtime(role, tmp_path):
    graph, options = Bundle.open("live").graph(role), session_options(1)
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "optimised.onnx"), 3
    onnxruntime.InferenceSession(graph, options)
    written = [node.op_type for node in onnx.load_from_string(graph).graph.node if node.op_type == "Conv"]
    run = [node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node if "Conv" in node.op_type]
    assert written and run == ["QLinearConv"] * len(written)


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_live_reaches_its_dice_floors(shared_data, backend):
    command = [sys.executable, shared_data.parent / "tools/score.py", "--json", "--backend", backend]
    scores = json.loads(subprocess.check_output([*command, "--sets", ",".join(DICE_FLOORS)]))
    assert {
        name: scores[name]["vessels"] for name, floor in DICE_FLOORS.items() if scores[name]["vessels"] < floor
    } == {}


def test_real_handheld_frames_are_found(analyzer, shared_data):
    with (shared_data / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    phone, vevio = (
        [analyzer.analyze(shared_data / row["image"]) for row in rows if row["set"] == name]
        for name in ("PHONE", "VEVIO")
    )
    assert len(phone) == 10 and all(result.field for result in phone)
    assert sum(result.quality.accepted for result in vevio) >= 5

"""The whole command, with real processes and networks and very few frames."""

import itertools
import json
import os
import shutil
import signal
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from edgeretina.bench import measure, plan, sensors
from edgeretina.bench.clips import prepare_clips
from edgeretina.bench.process import WorkerProcess
from edgeretina.bench.results import read_results
from edgeretina.bundle import SHIPPED
from edgeretina.cli import app
from edgeretina.errors import InputError, OutputError

MARKED_UP = "<b>[red]a,b"
QUICK = ("--model", "live", "--backend", "onnxruntime", "--frames", 2, "--paced", 0)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def eyes(tmp_path_factory, retina, analyzer):
    """A folder of a fundus and a black frame, beside an index that labels the fundus."""
    folder = tmp_path_factory.mktemp("data") / MARKED_UP
    folder.mkdir()
    fundus = cv2.resize(retina, (640, 640), interpolation=cv2.INTER_AREA)
    Image.fromarray(fundus).save(folder / "a.png")
    Image.fromarray(np.zeros_like(fundus)).save(folder / "b.png")
    Image.fromarray(np.roll(analyzer.analyze(fundus).vessels, 1, 0)).save(folder.parent / "label.png")
    (folder.parent / "index.csv").write_text(f'set,split,image,vessels\nown,test,"{MARKED_UP}/a.png",label.png\n')
    return folder


@pytest.fixture(scope="module")
def matrix(eyes):
    """Every mode, on two backends and one that does not exist, with a stand-in for a power meter."""
    pytest.importorskip("openvino")
    out = eyes.parent / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sensors, "PERIOD_S", 0.02)
        patch.setattr(sensors, "read_sensors", lambda: sensors.Reading(50, 1500, 5))
        patch.setattr(measure, "FRAMES_PER_TURN", 2)
        patch.setattr(plan, "BASELINE", "not shipped")
        axes = "--backend", "onnxruntime,openvino", "--backend", "abacus", "--data", eyes.parent
        modes = "--frames", 4, "--rate", 20, "--paced", 0.2, "--sustained", 0.3
        outcome = command("bench", "--source", eyes, "--out", out, *axes, *modes)
    return outcome, out, read_results(out).runs


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_bundle_whose_graphs_have_several_files_is_timed_and_weighed(eyes, tmp_path):
    openvino = pytest.importorskip("openvino")
    shutil.copytree(SHIPPED / "live", tmp_path / "split")
    manifest = json.loads((tmp_path / "split/manifest.json").read_text())
    for role, variants in manifest["graphs"].items():
        paths = [tmp_path / "split" / f"{role}.{end}" for end in ("xml", "bin")]
        openvino.save_model(openvino.Core().read_model(tmp_path / "split" / variants["int8"]["file"]), paths[0], False)
        graph, weights = ({"file": path.name, "sha256": sha256(path.read_bytes()).hexdigest()} for path in paths)
        manifest["graphs"][role] = {"openvino-int8": graph | {"parts": [weights]}, "web-int8": variants["web-int8"]}
    (tmp_path / "split/manifest.json").write_text(json.dumps(manifest))
    axes = "--model", "split", "--backend", "openvino,onnxruntime"
    assert command("bench", "--source", eyes, "--out", "out", *axes, *QUICK[4:]).exit_code == 0
    runs = read_results(tmp_path / "out").runs
    for run, patterns in zip(runs, (("*.xml", "*.bin"), ("*.int8.onnx", "*.web-int8.onnx")), strict=True):
        files = [path for pattern in patterns for path in (tmp_path / "split").glob(pattern)]
        assert run.model_mb == pytest.approx(sum(path.stat().st_size for path in files) / 1e6)
        assert {layer.network for layer in run.layers} == {"locator", "gate", "segmenter"}


def test_a_failed_combination_is_a_row_with_its_reason(matrix):
    outcome, _, runs = matrix
    assert outcome.exit_code == 1
    assert [run.error for run in runs[:2]] == [None, None]
    assert "unknown backend 'abacus'" in runs[2].error and runs[2].error in outcome.stdout


def test_accepted_rejected_and_warm_up_frames_are_timed_apart(matrix):
    _, out, runs = matrix
    document = json.loads((out / "bench.json").read_text())
    assert document["format_version"] == 1 and {"p50", "p95", "p99"} <= set(document["runs"][0]["frame_ms"])
    for run in runs[:2]:
        assert (run.size, run.precision) == ("640x640", "int8")
        assert (run.frame_ms.count, run.rejected_frame_ms.count, run.warm_up_ms.count) == (2, 2, 6)
        assert list(run.stage_ms) == ["decode", "convert", "locate", "crop", "gate", "segment", "masks", "overlay"]
        assert "segment" not in run.rejected_stage_ms
        assert run.frame_ms.max == max(sample.frame_ms for sample in run.samples if sample.kind == "accepted")
        assert all(sum(sample.stage_ms.values()) <= sample.frame_ms for sample in run.samples)
        assert min(run.cold_start_ms.imports, run.cold_start_ms.load, run.model_mb, run.peak_memory_mb) > 0


def test_rivals_take_turns(matrix):
    starts = sorted((each.start_s, run.backend) for run in matrix[2] for each in run.samples if each.kind != "warm_up")
    assert [backend for _, backend in starts] == ["onnxruntime", "onnxruntime", "openvino", "openvino"] * 2


def test_paced_and_sustained_modes_account_for_frames_and_energy(matrix):
    run = matrix[2][0]
    paced, results = run.paced, sum(ages.count for ages in (run.paced.age_ms, run.paced.rejected_age_ms) if ages)
    assert paced.offered == paced.dropped + results == 4 and paced.cpu_s_per_frame > 0
    assert paced.joules_per_frame == pytest.approx(5 * (paced.end_s - paced.start_s) / results, abs=1e-4)
    assert [window.sensors.temperature_c for window in run.sustained] == [50, 50]


def test_accuracy_is_what_evaluate_gives(matrix, eyes):
    command("evaluate", eyes.parent, "--backend", "onnxruntime", "--threads", 1)
    dice = json.loads(Path("out/evaluate/evaluation.json").read_text())["sets"][0]["dice"]["mean"]
    assert matrix[2][0].accuracy.dice == dice < 1


def test_layers_in_floating_point_are_named(matrix):
    outcome, _, runs = matrix
    for run in runs[:2]:
        assert {layer.network for layer in run.layers} == {"locator", "gate", "segmenter"}
        convolutions = [layer for layer in run.layers if layer.network == "segmenter" and "Conv" in layer.operation]
        assert convolutions and not any(layer.fell_back for layer in convolutions)
        heads = [layer for layer in run.layers if layer.fell_back]  # the locator's head is left in floating point
        assert all(layer.precision in ("float", "f32") for layer in heads)
        assert max(heads, key=lambda layer: layer.mean_ms).name in outcome.stdout


def test_the_traces_slices_nest(matrix):
    events = json.loads((matrix[1] / "trace.json").read_text())["traceEvents"]
    assert {"accepted", "segment", "segmenter", "watts"} <= {event["name"] for event in events}
    slices = [((each["pid"], each["tid"]), each["ts"], each["ts"] + each["dur"]) for each in events if "dur" in each]
    for (track, start, end), (other_track, other_start, other_end) in itertools.permutations(slices, 2):
        assert not (track == other_track and start < other_start < end < other_end)


def test_the_page_stands_alone_and_text_stays_text(matrix):
    outcome, out, _ = matrix
    page = (out / "report.html").read_text("utf-8")
    assert MARKED_UP in outcome.stdout and MARKED_UP not in page and "&lt;b&gt;[red]" in page
    assert not any(part in page for part in ("src=", "href=", "<script"))
    assert all(title in page for title in ("Distribution", "Timeline", "Accuracy against latency", "Throttling"))


def test_compare_fails_only_on_a_regression(matrix):
    out = matrix[1]
    document = json.loads((out / "bench.json").read_text())
    document["runs"][0]["frame_ms"]["p50"] *= 2
    Path("slower.json").write_text(json.dumps(document))
    assert command("bench", "compare", out, out, "--max-slowdown", 0, "--max-dice-loss", 0).exit_code == 0
    assert command("bench", "compare", out, "slower.json").exit_code == 0
    outcome = command("bench", "compare", out, "slower.json", "--max-slowdown", 50)
    assert outcome.exit_code == 1 and "p50 is 100.0% slower" in outcome.stderr


def test_the_demo_clip_needs_no_data_and_earlier_results_are_kept():
    assert command("bench", *QUICK).exit_code == 0
    earlier = read_results(Path("out/bench"))
    assert earlier.runs[0].size == "1920x1080" and earlier.runs[0].frame_ms.count == 2
    Path("out/bench/report.html").unlink()
    with pytest.raises(OutputError, match="--overwrite"):
        command("bench", *QUICK)
    assert read_results(Path("out/bench")) == earlier


def test_a_crash_spares_the_rivals_and_ctrl_c_keeps_what_was_measured(eyes, monkeypatch):
    call, victims = WorkerProcess.call, []

    def unlucky(process, method, *arguments):
        if method.__name__ == "take_turn" and not victims:
            victims.append(process)
            os.kill(process._process.pid, signal.SIGKILL)
        if method.__name__ == "time_layers":
            raise KeyboardInterrupt
        return call(process, method, *arguments)

    monkeypatch.setattr(WorkerProcess, "call", unlucky)
    assert command("bench", *QUICK, "--source", eyes, "--size", "480p,500x500").exit_code == 130
    results = read_results(Path("out/bench"))
    crashed, spared = results.runs
    assert "signal 9" in crashed.error and not results.finished
    assert (spared.size, spared.frame_ms.count) == ("500x500", 1)


def test_the_baseline_joins_by_default_and_beside_labelled_data(tmp_path, monkeypatch):
    shutil.copytree(SHIPPED / "live", tmp_path / "m2unet")
    monkeypatch.setattr(plan, "SHIPPED", tmp_path)

    def models(named, data):
        matrix = plan.Plan(named, ["onnxruntime"], [], [], [], None, True, 1, 30, 0, 0, data).matrix()
        return [model for model, *_ in matrix]

    assert models([], None) == ["live", "m2unet"]
    assert models(["fine"], None) == ["fine"]
    assert models(["m2unet", "fine"], "labels") == ["m2unet", "fine"]


def test_a_size_pads_and_turns_to_suit_the_picture(tmp_path):
    Image.new("RGB", (100, 200), "white").save("upright.png")
    (clip,) = prepare_clips("upright.png", [(640, 480)], 5, tmp_path)
    (pixels,) = map(np.load, clip.files)
    assert pixels.shape == (640, 480, 3) and pixels[:, 80:400].all() and not pixels[:, :80].any()
    assert clip.stage_ms == {}  # nothing was decoded at this size


@pytest.mark.parametrize(
    "arguments", ["--size big", "--size 99999x100", "--threads 0", "--precision int4", "--frames 0", "--paced nan"]
)
def test_wrong_usage(arguments):
    outcome = command("bench", *arguments.split())
    assert outcome.exit_code == 2 and arguments.split()[0] in outcome.stderr and not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("--source", "absent.mp4"), "absent.mp4"), (("--threads", ",".join(map(str, range(1, 50)))), "limit is 48")],
)
def test_bad_input_is_named_and_leaves_no_file(arguments, message):
    with pytest.raises(InputError, match=message):
        command("bench", *QUICK, *arguments)
    assert not list(Path().rglob("*.*"))

import importlib.util
import json
import sys

import numpy as np
import pytest
import torch

import edgeretina
from edgeretina.backends import load_graph
from edgeretina.bundle import WEIGHTS
from edgeretina.cli import main
from edgeretina.errors import OutputError
from edgeretina.evaluation.index import Row
from edgeretina.export import export, graphs, parity, source
from edgeretina.export.ends import add_ends
from edgeretina.export.export import Variant, export_bundle
from edgeretina.export.folder import new_bundle
from edgeretina.export.pictures import Pictures, calibration_and_check
from edgeretina.export.quantise import round_to_zero_sum
from edgeretina.export.targets import onnx, web
from edgeretina.manifest import ROLES
from edgeretina.media.resize import resize
from edgeretina.training.m2unet import M2UNet

LIVE = {"segmenter": WEIGHTS / "live.safetensors"}


@pytest.fixture(autouse=True, scope="module")
def trace_each_network_once():
    cores = {}

    def to_onnx(network, layout):
        return cores.get(type(network)) or cores.setdefault(type(network), graphs.to_onnx(network, layout))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "to_onnx", to_onnx)
        yield


def run_command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["edgeretina", "export", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def test_a_shipped_model_exports_with_no_data_and_says_how_it_was_checked(monkeypatch, capsys, tmp_path, retina):
    monkeypatch.setattr(export, "is_installed", lambda name: name == "onnxruntime")
    assert run_command(monkeypatch, "live", "--out", tmp_path / "new", "--also", "tensorrt-fp16") == 0
    printed, records = capsys.readouterr().out, json.loads((tmp_path / "new/manifest.json").read_text())["parity"]
    assert all(part in printed for part in (" MB", " ms ", "verdicts", "vessels", "not run here"))
    assert (records["int8"]["ran_on"], records["tensorrt-fp16"]["ran_on"]) == ("onnxruntime", "not run here")
    assert records["tensorrt-fp16"]["agreement"]["vessels"] > 0.99
    assert edgeretina.Analyzer(tmp_path / "new", threads=1).analyze(retina).vessels.any()


@pytest.mark.parametrize("role", ROLES)
def test_the_graphs_for_cpus_and_browsers_do_the_quantisers_arithmetic(role, retina):
    made = source.Source.load(role, LIVE.get(role, WEIGHTS / f"{role}.safetensors"), Pictures((), {role: 1}, seed=0))
    picture, for_cpus = resize(retina, (made.layout.size_px,) * 2), onnx.convert(made, "int8")[".onnx"]
    expected = load_graph("onnxruntime", add_ends(made.int8_core, made.layout), 1)(picture)
    np.testing.assert_equal(load_graph("onnxruntime", for_cpus, 1)(picture), expected)
    for_browsers = web.convert(made, "int8")[".onnx"]
    assert len(for_browsers) < len(for_cpus) / 4
    for name, found in load_graph("onnxruntime", for_browsers, 1, for_cpus)(picture).items():
        # A depthwise sum in float32 can round a tie the other way. Off the vessels, nothing reads the artery map.
        read = expected["vessels"] > 127 if name == "artery" else ...
        assert np.abs(found - expected[name].astype(float))[read].mean() < (0.5 if role == "segmenter" else 0.01)


def test_a_bad_calibration_is_refused_and_leaves_nothing(monkeypatch, tmp_path):
    class Underexposed(Pictures):
        def for_graph(self, role, size_px):
            return [picture // 16 for picture in super().for_graph(role, size_px)]

    planted = Underexposed((), {"locator": 2, "gate": 2, "segmenter": 2}, seed=0)
    monkeypatch.setattr(export, "calibration_and_check", lambda rows: (planted, calibration_and_check(rows)[1]))
    with pytest.raises(parity.ParityError, match="onnx int8 is too far from the float model"):
        export_bundle(LIVE, tmp_path / "new", [Variant("onnx", "int8")])
    assert not list(tmp_path.iterdir())


def test_m2unet_exports_with_its_full_size_map(retina):
    torch.manual_seed(0)
    network, picture = M2UNet(), np.ascontiguousarray(retina[::16, ::16])
    for _ in range(20):  # settles the normalisation, so that the untrained map is not flat
        network(torch.tensor(picture)[None].permute(0, 3, 1, 2).float())
    made = source.Source("segmenter", network.eval(), None, Pictures((), {"segmenter": 1}, seed=0))
    vars(made)["layout"] = graphs.Layout.of(network, 64)
    expected = graphs.torch_runner(network, made.layout)(picture)["vessels"]
    found = load_graph("onnxruntime", onnx.convert(made, "fp32")[".onnx"], 1)(picture)["vessels"]
    assert expected.std() > 10 and np.abs(found.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("agreement", "loss", "images", "refused"),
    [
        ({"vessels": 0.97}, 0, 0, None),
        ({"vessels": 0.93}, 0, 0, "agreement on vessels"),
        ({"vessels": 0.93}, 0.004, 10, None),
        ({"vessels": 0.99}, 0.006, 10, "falls by 0.0060 on A"),
        ({"vessels": 0.99}, 0.006, 3, None),
        ({"verdicts": 0.7}, 0, 10, "agreement on verdicts"),
        ({"score": np.nan}, 0, 0, "agreement on score"),
    ],
)
def test_the_budget(agreement, loss, images, refused):
    def scores(value):
        return {"A": {"vessels": [value] * images}, "all": {"vessels": [value] * images + [0.8] * 20}} if images else {}

    excesses = parity.find_excesses(agreement, scores(0.8 - loss), scores(0.8), 0.005)
    assert refused in excesses[0] if refused else not excesses


def test_only_training_rows_calibrate_and_none_of_them_checks(tmp_path):
    rows = [Row("A", "test" if at % 5 == 0 else "train", str(at), tmp_path / f"{at}.png") for at in range(60)]
    calibration, check = calibration_and_check(rows)
    assert {row.split for row in calibration.rows} == {"train"}
    assert check.rows and not set(check.rows) & set(calibration.rows)


def test_rounding_keeps_each_colour_of_a_filter_at_zero():
    exact = np.random.default_rng(0).normal(0, 20, (5, 4, 3, 8, 2))
    exact -= exact.mean((1, 3, 4), keepdims=True)
    rounded = round_to_zero_sum(exact.reshape(5, 12, 8, 2)).reshape(exact.shape)
    assert not rounded.sum((1, 3, 4)).any() and np.abs(rounded - exact).max() < 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["live", "--target", "coreml"], 1, "pip install 'edgeretina[export,coreml]'"),
        (["live", "--target", "ort", "--precision", "fp16"], 1, "has no fp16"),
        (["live", "--photographs", WEIGHTS], 1, "holds no photograph"),
        (["nothing"], 1, "neither a shipped model"),
        ([WEIGHTS / "gate.safetensors"], 1, "holds a Gate"),
        (["live", "--also", "tensorrt"], 2, "not a target and a precision"),
    ],
)
def test_what_is_missing_or_wrong_is_named(monkeypatch, capsys, tmp_path, arguments, status, message):
    real = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "coremltools" else real(name))
    assert run_command(monkeypatch, *arguments, "--out", tmp_path / "new") == status
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("overwrite", "other_file"), [(False, None), (True, "notes.txt")])
def test_nothing_is_replaced_but_a_bundle_and_only_when_asked(tmp_path, overwrite, other_file):
    (tmp_path / "manifest.json").write_text('{"file": "graph.onnx"}')
    (tmp_path / (other_file or "graph.onnx")).touch()
    with pytest.raises(OutputError, match="Choose an empty folder"), new_bundle(tmp_path, overwrite):
        pass
    assert len(list(tmp_path.iterdir())) == 2

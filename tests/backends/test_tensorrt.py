import gc
import importlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeretina
from edgeretina.backends import is_installed, load_graph
from edgeretina.bundle import Bundle
from edgeretina.evaluation.metrics import dice

DOUBLE = Path(__file__).parent / "double"
HAS_TENSORRT = is_installed("tensorrt")
on_the_double = pytest.mark.skipif(HAS_TENSORRT, reason="the double would displace the real TensorRT")


@pytest.fixture
def trt(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(DOUBLE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    double = importlib.import_module("tensorrt")
    yield double
    del sys.modules["tensorrt"]
    sys.modules.pop("edgeretina.backends.tensorrt", None)


@pytest.fixture(scope="module")
def graph():
    return Bundle.open("live").graph("locator", "tensorrt-fp16")


@pytest.fixture
def thumbnails(retina):
    side = Bundle.open("live").manifest.locator.size_px
    return [np.ascontiguousarray(retina[at::5, ::5][:side, :side]) for at in (0, 100, 200)]


@on_the_double
def test_outputs_are_the_graphs_own_and_belong_to_the_caller_in_any_thread(trt, graph, thumbnails):
    runner, plain = load_graph("tensorrt", graph, 1), load_graph("onnxruntime", graph, 1)
    allocations = trt.gpu().allocations
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(runner, thumbnails * 4))
    for answer, thumbnail in zip(answers, thumbnails * 4, strict=True):
        expected = plain(thumbnail)
        assert answer.keys() == expected.keys()
        assert all(np.allclose(answer[name], expected[name], atol=1e-4) for name in expected)
    assert trt.gpu().allocations == allocations == 5
    del runner
    gc.collect()
    assert not trt.gpu().memory and not trt.gpu().streams


@on_the_double
@pytest.mark.parametrize(
    ("change", "builds", "files"),
    [
        (lambda trt, engine: None, 1, 1),
        (lambda trt, engine: engine.write_bytes(engine.read_bytes()[:-100]), 2, 1),
        (lambda trt, engine: engine.write_bytes(b""), 2, 1),
        (lambda trt, engine: setattr(trt.gpu(), "driver", 2), 2, 1),
        (lambda trt, engine: setattr(trt, "__version__", "11.4.0"), 2, 2),
        (lambda trt, engine: trt.gpu().attributes.update({75: 11}), 2, 2),
    ],
    ids=["kept", "torn", "empty", "stale", "other version", "other GPU"],
)
def test_an_engine_is_built_once_and_again_when_it_no_longer_fits(trt, graph, tmp_path, change, builds, files):
    load_graph("tensorrt", graph, 1)
    (engine,) = (tmp_path / "edgeretina/engines").iterdir()
    change(trt, engine)
    for _ in range(2):
        load_graph("tensorrt", graph, 1)
    assert (trt.gpu().builds, len(list(engine.parent.iterdir()))) == (builds, files)


@on_the_double
def test_a_cache_that_cannot_be_written_costs_only_time(trt, graph, thumbnails, tmp_path):
    (tmp_path / "edgeretina").touch()
    with pytest.warns(RuntimeWarning, match="XDG_CACHE_HOME"):
        assert "found" in load_graph("tensorrt", graph, 1)(thumbnails[0])


@on_the_double
def test_a_refusal_or_a_wrong_picture_is_an_error_and_not_stale_output(trt, graph, thumbnails):
    runner = load_graph("tensorrt", graph, 1)
    with pytest.raises(edgeretina.BackendError, match="shape"):
        runner(thumbnails[0][1:])
    trt.gpu().failing = True
    with pytest.raises(edgeretina.BackendError, match="could not run"):
        runner(thumbnails[0])


@on_the_double
def test_run_takes_tensorrt_by_itself_with_no_onnx_runtime_or_torch(tmp_path, retina):
    Image.fromarray(retina).save(tmp_path / "eye.jpg")
    program = "import sys, tensorrt; sys.modules.update(onnxruntime=None, torch=None); "
    program += "from edgeretina.cli import main; main()"
    environment = os.environ | {"PYTHONPATH": str(DOUBLE), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program, "run", "eye.jpg"], cwd=tmp_path, env=environment, check=True)
    record = json.loads((tmp_path / "out/run/results.jsonl").read_text())
    assert (record["backend"], record["precision"], record["accepted"]) == ("tensorrt", "fp16", True)


@pytest.mark.hardware
@pytest.mark.skipif(not HAS_TENSORRT, reason="needs TensorRT and an NVIDIA GPU")
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_real_tensorrt_gives_the_cpus_masks(analyzer, retina, precision):
    found = edgeretina.Analyzer(backend="tensorrt", precision=precision).analyze(retina).vessels
    assert dice(found, analyzer.analyze(retina).vessels, np.ones_like(found)) > 0.9

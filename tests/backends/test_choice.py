import numpy as np
import pytest

import edgeretina
from edgeretina.backends import choice


def altering(name, change):
    return lambda outputs: outputs | {name: change(outputs[name])} if name in outputs else outputs


@pytest.fixture
def corrupt(monkeypatch):
    """Passes one backend's outputs through a function."""

    def install(backend, alter):
        real = choice.load_graph

        def load(name, *arguments):
            runner = real(name, *arguments)
            return (lambda image: alter(runner(image))) if name == backend else runner

        monkeypatch.setattr(choice, "load_graph", load)

    return install


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (altering("vessels", np.zeros_like), "segmenter is off"),
        (altering("vessels", lambda levels: np.roll(levels, 1, axis=0)), "segmenter is off"),
        (altering("artery", np.invert), "segmenter is off"),
        (altering("disc", np.zeros_like), "segmenter is off"),
        (altering("circle", lambda circle: circle * 0.85), "locator is off"),
        (altering("score", lambda score: score * np.nan), "gate is off by nan"),
        (altering("vessels", lambda levels: levels[1:]), "cannot run"),
    ],
    ids=["empty", "shifted by a pixel", "veins for arteries", "no disc", "misplaced", "NaN", "wrong shape"],
)
def test_the_self_check_catches_a_corrupted_output(corrupt, alter, message):
    corrupt("onnxruntime", alter)
    with pytest.raises(edgeretina.BackendError, match=f"onnxruntime.*{message}"):
        edgeretina.Analyzer(backend="onnxruntime", threads=1)


def test_auto_warns_and_takes_the_next(corrupt, analyzer):
    first, second, *_ = choice.candidates(analyzer.bundle, None)
    corrupt(first, altering("vessels", np.zeros_like))
    with pytest.warns(RuntimeWarning, match=f"{first} fails the self-check.*next backend"):
        assert edgeretina.Analyzer(threads=1).backend == second


def test_auto_on_a_jetson_says_when_tensorrt_is_hidden(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "JETSON_RELEASE", tmp_path)
    monkeypatch.setattr(choice, "is_installed", lambda name: name == "onnxruntime")
    with pytest.warns(RuntimeWarning, match="GPU IS NOT IN USE.*--system-site-packages"):
        assert edgeretina.Analyzer(threads=1).backend == "onnxruntime"


def test_a_precision_is_given_or_refused():
    assert edgeretina.Analyzer(backend="onnxruntime", precision="fp16", threads=1).precision == "fp16"
    with pytest.raises(edgeretina.ModelError, match=r"no fp32 graphs.*holds int8.*edgeretina export"):
        edgeretina.Analyzer(precision="fp32")


def test_openvino_is_never_given_signed_int8():
    with pytest.raises(edgeretina.ModelError, match="that openvino runs"):
        edgeretina.Analyzer(backend="openvino", precision="tensorrt-int8")

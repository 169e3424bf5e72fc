import numpy as np
import pytest

from edgeretina.backends import load_graph
from edgeretina.bundle import Bundle
from edgeretina.media.resize import resize

pytest.importorskip("openvino")


@pytest.fixture(scope="module")
def crop(retina):
    return resize(retina, (Bundle.open("live").manifest.segmenter.size_px,) * 2)


def test_the_maps_are_those_of_onnx_runtime_and_the_callers_own(crop):
    ours, theirs = (load_graph(name, Bundle.open("live").graph("segmenter"), 1) for name in ("openvino", "onnxruntime"))
    found, expected = ours(crop), theirs(crop)
    ours(np.zeros_like(crop))
    assert list(found) == list(expected)
    assert np.abs(found["vessels"].astype(int) - expected["vessels"]).mean() < 1


def test_every_convolution_runs_in_int8_with_each_sigmoid_inside_its_head():
    from edgeretina.backends.openvino import compile_graph

    run = compile_graph(Bundle.open("live").graph("segmenter"), 1).get_runtime_model().get_ordered_ops()
    facts = [
        [node.rt_info[name].astype(str) for name in ("layerType", "runtimePrecision", "originalLayersNames")]
        for node in run
    ]
    assert {precision for kind, precision, _ in facts if kind == "Convolution"} <= {"u8", "i8"}
    assert {kind for kind, _, joined in facts if "sigmoid" in joined} == {"Convolution"}

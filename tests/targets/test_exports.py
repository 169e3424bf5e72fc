import coremltools
import numpy as np
import pytest
import torch

import edgeretina
from edgeretina.bundle import WEIGHTS
from edgeretina.evaluation.metrics import dice
from edgeretina.export.export import VARIANTS, Variant, export_bundle
from edgeretina.export.graphs import plain_stem
from edgeretina.training.checkpoint import load_checkpoint

RUNS = [(each.name, each.backend) for each in VARIANTS if each.backend]
RUNS += [(name, "openvino") for name in ("int8", "fp16", "fp32", "tensorrt-fp16")]


@pytest.mark.parametrize(("variant", "backend"), RUNS)
def test_each_variant_finds_the_float_models_vessels(everything, retina, variant, backend):
    exact = edgeretina.Analyzer(everything.folder, "onnxruntime", 1, precision="fp32").analyze(retina)
    analyzer = edgeretina.Analyzer(everything.folder, backend, 1, precision=variant)
    found = analyzer.analyze(retina)
    assert analyzer.variant == variant
    # Loosely, since the crop may move by a pixel. The export compared the two on the same crops.
    assert dice(found.vessels, exact.vessels, np.ones_like(exact.vessels)) > 0.9


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
def test_core_ml_has_the_contracts_inputs_and_outputs_and_is_not_claimed_to_have_run(everything, precision):
    variant, manifest = f"coreml-{precision}", everything.manifest
    assert manifest.parity[variant].ran_on == "not run here"
    expected = {role: {*names} for role, names in manifest.reference.values.items()}
    expected |= {"gate": expected["gate"] | {"pattern"}, "segmenter": {*manifest.segmenter.thresholds}}
    for role, names in expected.items():
        ends = coremltools.utils.load_spec(str(everything.folder / f"{role}.{variant}.mlpackage")).description
        assert [(each.name, each.type.imageType.width) for each in ends.input] == [("image", manifest.size_px(role))]
        assert {each.name for each in ends.output} == names


def test_the_stem_that_core_ml_gets_is_the_trained_one():
    stem, pixels = load_checkpoint(WEIGHTS / "live.safetensors").network.stem, torch.rand(1, 3, 32, 32) * 255
    torch.testing.assert_close(plain_stem(stem)(pixels), stem(pixels), atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("name", ["fine", "m2unet"])
def test_the_other_shipped_models_export_to_each_toolchain(name, tmp_path):
    weights = WEIGHTS / f"{name}.safetensors"
    variants = [Variant(target, "int8") for target in ("openvino", "litert", "coreml")]
    records = export_bundle({"segmenter": weights}, tmp_path, variants).manifest.parity
    assert [record.ran_on for record in records.values()] == ["openvino", "litert", "not run here"]

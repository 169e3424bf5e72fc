import json
import shutil

import cv2
import numpy as np
import pytest

import edgeretina
from edgeretina.bundle import SHIPPED, Bundle
from edgeretina.evaluation.metrics import dice


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "live", tmp_path / "my bundle")


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_copied_bundle_gives_its_reference_output(copy):
    analyzer = edgeretina.Analyzer(copy, "onnxruntime")
    reference = analyzer.bundle.manifest.reference
    result, expected = (
        analyzer.analyze(copy / reference.image.file),
        cv2.imread(str(copy / reference.vessels.file), 0) > 0,
    )
    assert result.quality.score == pytest.approx(reference.score, abs=0.02)
    assert expected.any() and dice(result.vessels, expected, np.ones_like(expected)) > 0.95


def test_live_is_within_its_size():
    bundle = Bundle.open("live")
    assert sum(len(bundle.graph(role)) for role in ("locator", "gate", "segmenter")) <= 1.5e6


def test_thresholds_and_sentences_come_from_the_manifest(copy, retina):
    edit(copy, lambda manifest: manifest["gate"].update(min_diameter_px=2000))
    edit(copy, lambda manifest: manifest["gate"]["guidance"].update(too_small="Näher heran."))
    assert edgeretina.Analyzer(copy).analyze(retina).quality.guidance == "Näher heran."


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit(folder, lambda m: m.update(format_version=99, gate="new")), "format 99.*Upgrade"),
        (lambda folder: edit(folder, lambda m: m["gate"].pop("min_score")), "damaged.*min_score"),
        (lambda folder: edit(folder, lambda m: m["gate"]["guidance"].pop("haze")), "no guidance for haze"),
        (lambda folder: edit(folder, lambda m: m["graphs"]["gate"]["int8"].update(file="../x")), "damaged"),
        (lambda folder: edit(folder, lambda m: m["graphs"].pop("gate")), "no gate graph"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "gate.int8.onnx").write_bytes(b"half"), "gate.int8.onnx is damaged"),
        (lambda folder: (folder / "gate.int8.onnx").unlink(), "gate.int8.onnx cannot be read"),
        (shutil.rmtree, r"neither a shipped model \(.*live"),
    ],
)
def test_a_damaged_bundle_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(edgeretina.ModelError, match=message):
        edgeretina.Analyzer(copy)

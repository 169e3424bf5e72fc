import json
import shutil

import pytest

import edgeretina
from edgeretina.bundle import SHIPPED, WEIGHTS, Bundle


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "live", tmp_path / "my bundle")


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", sorted(path.parent.name for path in SHIPPED.glob("*/manifest.json")))
def test_a_shipped_bundle_has_its_weights_a_reference_and_checked_graphs_for_tensorrt(name):
    bundle = Bundle.open(name)
    assert (WEIGHTS / f"{name}.safetensors").is_file() and bundle.manifest.reference.maps
    assert "tensorrt-fp16" in bundle.variants and list(bundle.manifest.parity) == bundle.variants


def test_live_is_within_its_size():
    assert Bundle.open("live").size_bytes("int8") <= 1.5e6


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
        (lambda folder: (folder / "reference.jpg").write_bytes(b"half"), "reference.jpg is damaged"),
        (lambda folder: edit(folder, lambda m: m["reference"]["image"].update(file="a/../../x")), "json is damaged"),
        (shutil.rmtree, r"neither a shipped model \(.*live"),
    ],
)
def test_a_damaged_bundle_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(edgeretina.ModelError, match=message):
        edgeretina.Analyzer(copy)

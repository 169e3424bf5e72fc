import json
import shutil

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgeretina
from edgeretina.bundle import SHIPPED, WEIGHTS, Bundle

MANIFEST = (SHIPPED / "live" / "manifest.json").read_bytes()
SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
REMOVED = object()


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
        (lambda folder: edit(folder, lambda m: m["gate"]["faults"].pop()), "faults are named"),
        (lambda folder: edit(folder, lambda m: m["reference"].pop("maps")), "segmenter, but no expected output"),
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


def places_in(value):
    """The keys that lead to each value of a JSON document."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    return [(key, *place) for key, child in children for place in [(), *places_in(child)]]


def changed(place, value):
    holder = manifest = json.loads(MANIFEST)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    if value is REMOVED:
        del holder[place[-1]]
    return json.dumps(manifest).encode()


# The rest is a record of how the bundle was made, which nothing acts on.
places = st.sampled_from(
    [place for place in places_in(json.loads(MANIFEST)) if place[0] not in ("training", "accuracy", "parity")]
)
values = st.one_of(
    st.sampled_from([REMOVED, None, True, 0, 1, -1, 0.5, 64, 2**70, "", "../x", "a\0", [], [1], {}, {"a": 1}]),
    st.floats(),
    st.text(max_size=4),
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return shutil.copytree(SHIPPED / "live", tmp_path_factory.mktemp("bundles") / "changed")


@SEEDED
@given(st.integers(0, len(MANIFEST)), st.integers(0, len(MANIFEST)), st.binary(max_size=4))
def test_damaged_bytes_give_a_whole_manifest_or_a_named_error(scratch, start, length, noise):
    (scratch / "manifest.json").write_bytes(MANIFEST[:start] + noise + MANIFEST[start + length :])
    try:
        manifest = Bundle.open(scratch).manifest
    except edgeretina.ModelError as error:
        assert str(scratch) in str(error)
    else:
        assert msgspec.json.decode(msgspec.json.encode(manifest), type=type(manifest)) == manifest


@pytest.mark.parametrize("section", [(), ("gate",), ("capture",), ("graphs", "gate", "int8")])
def test_a_key_from_a_later_release_changes_nothing(scratch, section):
    (scratch / "manifest.json").write_bytes(changed((*section, "later"), [1]))
    assert Bundle.open(scratch).manifest == Bundle.open("live").manifest


@SEEDED
@given(places, values)
def test_any_changed_value_is_refused_at_loading_or_analyses_frames(scratch, retina, place, value):
    (scratch / "manifest.json").write_bytes(changed(place, value))
    try:
        analyzer = edgeretina.Analyzer(scratch, "onnxruntime", threads=1, gate=False)
    except (edgeretina.ModelError, edgeretina.BackendError):
        return
    *_, result = analyzer.stream([retina[::4, ::4]] * 2)
    assert [mask.shape for mask in (result.vessels, result.veins, result.disc)] == [(256, 256)] * 3

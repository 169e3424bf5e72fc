import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data

import edgeretina
from edgeretina.evaluation.metrics import dice
from edgeretina.geometry import Field
from edgeretina.media.resize import resize, resize_map
from edgeretina.simulate import Damage, render, sample_eye, sample_scene


def agreement(first, second):
    return dice(first, second, np.ones_like(first))


def phone_frame(**changes):
    return render(sample_eye(), dataclasses.replace(sample_scene((600, 900)), **changes))


def test_a_photograph_gets_masks_of_its_own_size(analyzer, retina):
    result = analyzer.analyze(retina)
    assert result.quality.accepted and result.quality.reasons == () and result.quality.disc_in_view
    assert result.quality.lit_fraction > 0.85
    assert (result.field.x, result.field.y, result.field.radius) == pytest.approx((512, 512, 512), abs=18)
    assert result.vessels.shape == retina.shape[:2] and result.vessels.dtype == bool
    assert 0.05 < result.vessels.mean() < 0.13
    assert np.array_equal(result.arteries ^ result.veins, result.vessels)
    assert np.argwhere(result.disc).mean(axis=0) == pytest.approx((465, 165), abs=30)
    assert retina[result.veins, 1].mean() < retina[result.arteries, 1].mean()  # veins are the darker ones
    assert {(each.shape, each.dtype.name) for each in result.probabilities.values()} == {((576, 576), "uint8")}
    assert list(result.stage_ms) == ["locate", "crop", "gate", "segment"]
    assert result.frame is retina


@pytest.mark.parametrize("border", [0, 255])
@pytest.mark.parametrize("padding", [((30, 26), (700, 196)), ((1500, 1300), (200, 900))])
def test_padding_changes_nothing(analyzer, retina, padding, border):
    result = analyzer.analyze(np.pad(retina, (*padding, (0, 0)), constant_values=border))
    (top, _), (left, _) = padding
    assert agreement(result.vessels[top : top + 1024, left : left + 1024], analyzer.analyze(retina).vessels) > 0.88


@pytest.mark.parametrize("size_wh", [(1, 1), (200, 900), (300, 576), (951, 950), (4001, 3000)])
def test_a_map_is_resized_by_the_bundles_kernel(retina, size_wh):
    levels = resize(retina[..., 1], (576, 576))
    assert cv2.absdiff(resize_map(levels, size_wh), resize(levels, size_wh)).max() <= 1


def test_a_picture_without_a_border_is_segmented_to_its_corners(analyzer, retina):
    part = np.s_[220:800, 150:850]
    assert agreement(analyzer.analyze(retina[part]).vessels, analyzer.analyze(retina).vessels[part]) > 0.8


def test_the_lens_is_found_and_masks_stay_inside_it(analyzer):
    shot = phone_frame()
    result, lens = analyzer.analyze(shot.image), shot.scene.lens
    found = result.field.x, result.field.y, result.field.radius / (1 + analyzer.bundle.manifest.locator.margin)
    assert found == pytest.approx(dataclasses.astuple(lens), abs=0.06 * lens.radius)
    rows, columns = np.nonzero(result.vessels | result.disc)
    assert np.hypot(columns + 0.5 - result.field.x, rows + 0.5 - result.field.y).max() <= result.field.radius


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("blurred", {"damage": Damage(defocus=0.05)}),
        ("blurred", {"damage": Damage(smear_xy=(0.15, 0.15)), "look": 10}),
        ("blurred", {"damage": Damage(smear_xy=(0.15, 0.15))}),  # the eye moves behind a lens that stays sharp
        ("dark", {"damage": Damage(exposure=0.07, noise=2)}),
        ("overexposed", {"damage": Damage(exposure=5)}),
        ("glare", {"damage": Damage(glare=0.6)}),
        ("haze", {"damage": Damage(haze=0.92, noise=2)}),
        ("too_small", {"lens": Field(300, 400, 70)}),
        ("off_frame", {"lens": Field(620, 450, 290)}),
    ],
)
def test_a_bad_frame_is_named_and_not_segmented(analyzer, reason, changes):
    result = analyzer.analyze(phone_frame(**changes).image)
    assert not result.quality.accepted and result.quality.reasons[0] == reason
    assert result.quality.guidance == analyzer.bundle.manifest.gate.guidance[reason]
    assert result.vessels is result.arteries is result.veins is result.disc is None
    assert "segment" not in result.stage_ms and not result.probabilities


def test_a_closed_eye_is_always_rejected_and_mostly_as_no_fundus(analyzer):
    """A brightly lit lid can pass for glare."""
    qualities = [analyzer.analyze(phone_frame(damage=Damage(blink=1), look=look).image).quality for look in range(20)]
    assert all(not quality.accepted and quality.score < 0.1 for quality in qualities)
    assert sum(quality.reasons == ("no_fundus",) for quality in qualities) >= 15


def test_a_small_field_of_220_px_is_accepted(analyzer, retina):
    small = cv2.resize(retina, (222, 222), interpolation=cv2.INTER_AREA)
    assert analyzer.analyze(small).quality.accepted
    assert analyzer.analyze(np.pad(small, ((400, 458), (100, 1598), (0, 0)))).quality.accepted


@pytest.mark.parametrize(
    "picture",
    [
        skimage.data.astronaut(),
        np.zeros((480, 640, 3), np.uint8),
        np.zeros((1, 1, 3), np.uint8),
        np.full((3, 5000, 3), 200, np.uint8),
        np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
        cv2.circle(np.zeros((500, 500, 3), np.uint8), (250, 250), 230, (220, 110, 40), -1),
    ],
)
def test_other_things_are_rejected_but_get_masks_with_the_gate_off(analyzer, picture):
    assert not analyzer.analyze(picture).quality.accepted
    result = edgeretina.Analyzer(backend="onnxruntime", gate=False).analyze(picture)
    assert result.quality.accepted and result.vessels.shape == picture.shape[:2]


def test_the_backends_agree(analyzer, retina):
    ours, theirs = analyzer.analyze(retina), edgeretina.Analyzer(backend="openvino").analyze(retina)
    assert theirs.quality.score == pytest.approx(ours.quality.score, abs=0.02)
    assert agreement(ours.vessels, theirs.vessels) > 0.95


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_threads_share_an_analyzer_and_results_never_change(retina, backend):
    shared, pictures = edgeretina.Analyzer(backend=backend), [retina, retina[::-1], retina[:, ::-1]]
    expected = [shared.analyze(picture).vessels for picture in pictures]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(shared.analyze, pictures * 4))
    assert all(np.array_equal(result.vessels, mask) for result, mask in zip(results, expected * 4, strict=True))


def test_a_missing_backend_is_an_error_and_auto_takes_what_there_is(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert edgeretina.Analyzer().backend == "onnxruntime"
    with pytest.raises(edgeretina.BackendError, match=r"pip install 'edgeretina\[openvino\]'"):
        edgeretina.Analyzer(backend="openvino")
    with pytest.raises(edgeretina.BackendError, match="unknown backend 'onyx'"):
        edgeretina.Analyzer(backend="onyx")


def test_importing_loads_no_runtime():
    heavy = "{'onnxruntime', 'openvino', 'torch', 'matplotlib'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, edgeretina.cli; assert not {heavy} & {{*sys.modules}}"], check=True
    )


def test_a_greyscale_picture_gets_vessels_but_no_artery_or_vein(analyzer, retina):
    result = analyzer.analyze(cv2.cvtColor(retina, cv2.COLOR_RGB2GRAY))
    assert agreement(result.vessels, analyzer.analyze(retina).vessels) > 0.8
    assert result.arteries is result.veins is None and "greyscale" in result.note


def test_with_the_gate_off_the_guidance_stays_true_and_a_bad_frame_is_never_the_best():
    analyzer = edgeretina.Analyzer(backend="onnxruntime", gate=False)
    (result,) = analyzer.stream([np.zeros((90, 90, 3), np.uint8)], capture := analyzer.capture())
    assert result.quality.guidance == analyzer.bundle.manifest.gate.guidance["no_fundus"] and capture.best is None

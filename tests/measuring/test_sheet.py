import cv2
import msgspec
import numpy as np
import pytest

import edgeretina
from edgeretina import InputError, Measurements, measure, measure_result
from edgeretina.measuring import lit_retina


def checked(found):
    """It survives JSON, and exactly the figures that are missing have a reason."""
    assert msgspec.json.decode(msgspec.json.encode(found), type=Measurements) == found
    assert {name for name, value in msgspec.structs.asdict(found).items() if value is None} == set(found.reasons)
    return found


@pytest.fixture
def eye(easel):
    return easel(10).eye()


@pytest.fixture(scope="module")
def result(analyzer, retina):
    return analyzer.analyze(retina)


def test_microns_and_density_need_a_scale_and_the_lit_retina(eye):
    assert set(checked(measure(*eye)).reasons) == {"crae_um", "crve_um", "density", "artery_density", "vein_density"}
    assert not checked(measure(*eye, lit=np.ones_like(eye[0]), microns_per_px=np.float32(5))).reasons


def test_a_ratio_from_fewer_than_six_goes_under_another_name(easel):
    found = checked(measure(*easel(10).eye([8] * 4, [10] * 6)))
    assert found.avr is found.crae is None and "arteries cross the measuring zone: 4" in found.reasons["avr"]
    assert found.crve and (found.matched_ratio, found.matched_count) == (pytest.approx(0.686, rel=0.02), 4)
    assert checked(measure(*easel(10).eye([8], [10] * 6))).matched_ratio is None


def test_a_disc_that_cannot_be_used_is_named_and_the_rest_is_still_measured(easel, eye):
    drawing = easel()
    discs = {
        "No optic disc": None,
        "No optic disc was": np.zeros_like(eye[2]),
        "too small": drawing.circle(12),
        "not round": drawing.stroke([-100, 100], 40),
        "edge cuts": drawing.circle(50, 220),
        "of the measuring zone is in view": drawing.circle(50, 185 + 185j),
    }
    for words, disc in discs.items():
        found = checked(measure(*eye[:2], disc))
        assert words in found.reasons["avr"] and found.crve is None and found.tortuosity > 1


def test_the_zone_and_density_count_lit_retina_only(eye):
    lit = np.ones_like(eye[0])
    lit[:, :230] = False
    found = checked(measure(*eye, lit=lit))
    assert found.zone.in_view == pytest.approx(0.527, abs=0.005) and "Only 52%" in found.reasons["avr"]
    assert found.density == (eye[0] | eye[1])[lit].mean()
    assert checked(measure(*eye, lit=np.zeros_like(lit))).density is None


@pytest.mark.parametrize(
    "store",
    [np.uint8, np.float32, np.asfortranarray, np.ndarray.tolist, lambda m: m * 255, lambda m: m * np.uint8(255)],
)
def test_masks_may_be_stored_in_any_plain_way(eye, store):
    assert measure(*map(store, eye)) == measure(*eye)


@pytest.mark.parametrize(
    ("veins", "words"),
    [
        (None, "veins is None"),
        (np.zeros((480, 479), bool), r"\(480, 479\), but arteries has \(480, 480\)"),
        (np.zeros((480, 480, 3), np.uint8), "Pass a .height, width."),
        (np.zeros((0, 0), bool), "Pass a .height, width."),
        ("veins.png", "Pass a .height, width."),
        (np.full((480, 480), 0.7), "not a mask"),
        (np.full((480, 480), np.nan), "not a mask"),
        (np.arange(480 * 480).reshape(480, 480) % 3, "not a mask"),
        (np.broadcast_to(False, (20_000, 20_000)), "past the limit"),
    ],
    ids=range(9),
)
def test_what_is_not_a_mask_is_refused(eye, veins, words):
    with pytest.raises(InputError, match=words):
        measure(eye[0], veins, eye[2])


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf"), "5"])
def test_a_scale_must_be_a_positive_number(eye, scale):
    with pytest.raises(InputError, match="above 0"):
        measure(*eye, microns_per_px=scale)


def test_masks_that_are_not_vessels_give_reasons(eye):
    arteries, _, disc = eye
    empty, noise = np.zeros_like(disc), np.random.default_rng(0).random(disc.shape) < 0.3
    noise[100:] = False
    for words, masks in {
        "no vessels": (empty, empty),
        "false background": (~arteries, empty),
        "blobs": (disc, empty),
        "too many pieces": (noise, empty),
        "in both": (arteries, arteries),
    }.items():
        assert words in checked(measure(*masks, disc)).reasons["avr"]


def test_any_small_mask_gives_figures_or_reasons():
    random = np.random.default_rng(0)
    for _ in range(150):
        shape, blur = random.integers(1, 60, 2), random.uniform(0.1, 3)
        fields = (cv2.GaussianBlur(random.normal(size=shape), (0, 0), blur) for _ in range(3))
        arteries, veins, disc = (field > np.quantile(field, random.uniform(0.6, 1)) for field in fields)
        checked(measure(arteries, veins, disc, lit=~disc))
        assert np.array_equal(edgeretina.mask_levels(arteries, veins).widths > 0, arteries | veins)


def test_a_photograph_gives_plausible_figures(result):
    found = checked(measure_result(result))
    assert 0.5 < found.matched_ratio < 0.95 and 1 < found.tortuosity < 1.2 and 1.1 < found.fractal_dimension < 1.6
    assert found.density == pytest.approx(result.vessels.sum() / (np.pi * result.field.radius**2), rel=0.1)
    assert result.disc[int(found.zone.y), int(found.zone.x)]


def test_quarter_turns_and_mirror_images_of_real_masks_give_the_same_figures(result):
    masks = result.arteries, result.veins, result.disc
    upright, levels = measure(*masks), edgeretina.mask_levels(*masks[:2])
    for turn in (np.rot90, np.flip, np.fliplr):
        found = measure(*map(turn, masks))
        assert (found.matched_ratio, found.tortuosity) == pytest.approx((upright.matched_ratio, upright.tortuosity))
        assert found.fractal_dimension == pytest.approx(upright.fractal_dimension, rel=0.001)
    turned = edgeretina.mask_levels(*map(np.rot90, masks[:2]))
    assert np.array_equal(turned.artery_vein, np.rot90(levels.artery_vein))


def test_a_rejected_frame_gives_reasons_and_a_grey_one_its_shape(analyzer, retina):
    assert "rejected" in checked(measure_result(analyzer.analyze(np.zeros_like(retina)))).reasons["tortuosity"]
    grey = edgeretina.Analyzer(backend="onnxruntime", threads=1, gate=False).analyze(retina[..., [1, 1, 1]])
    found = checked(measure_result(grey))
    assert "greyscale" in found.reasons["avr"] and found.vein_density is None and found.density > 0
    assert found.tortuosity > 1 and found.vein_widths == ()


def test_shadow_glare_and_the_border_are_not_lit_retina(retina, result):
    spoilt = retina.copy()
    spoilt[:300] //= 10
    spoilt[500:600, 600:700] = 255
    lit = lit_retina(spoilt, result.field)
    assert not lit[:290].any() and not lit[510:590, 610:690].any() and not lit[-50:, :50].any()
    assert lit[310:490, 100:900].all()
    assert not lit_retina(np.zeros_like(retina)).any()


def test_what_is_hidden_is_not_lit_retina(result):
    bare = cv2.distanceTransform((~result.vessels).view(np.uint8), cv2.DIST_L2, 3) > 10
    assert measure_result(result, hidden=bare).density > 1.2 * measure_result(result).density
    with pytest.raises(InputError, match="hidden has shape"):
        measure_result(result, hidden=bare[:1])

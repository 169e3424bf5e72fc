import dataclasses

import cv2
import numpy as np
import pytest

from edgeretina.geometry import Field
from edgeretina.simulate import Damage, Eye, Scene, View, handheld_scenes, random_framing, random_scene, render


@pytest.fixture(scope="module")
def eye():
    """A plain field with one dark, labelled spot, right of and above the middle."""
    image = cv2.circle(np.zeros((400, 400, 3), np.uint8), (200, 200), 195, (200, 110, 50), -1)
    labels = cv2.circle(np.zeros((400, 400, 4), np.uint8), (260, 170), 8, (255, 0, 0, 0), -1)
    inside = image.any(axis=2)
    image[labels[..., 0] > 0] = (20, 5, 5)
    return Eye.cut_out(image, labels, inside, 400)


SCENE = Scene((500, 700), Field(250, 300, 195))


@pytest.mark.parametrize(
    ("view", "spot_xy"),
    [
        (View(), (310, 270)),
        (View(0.5), (370, 240)),
        (View(angle=np.pi), (190, 330)),
        (View(mirrored=True), (190, 270)),
        (View(gaze_xy=(0, 0.2)), (310, 309)),
    ],
)
@pytest.mark.parametrize("handheld", [True, False])
def test_labels_move_with_the_retina(eye, view, spot_xy, handheld):
    shot = render(eye, dataclasses.replace(SCENE, view=view, handheld=handheld))
    spot = shot.labels[..., 0] > 127
    assert np.argwhere(spot).mean(axis=0)[::-1] == pytest.approx(spot_xy, abs=1.5)
    around = cv2.dilate(spot.view(np.uint8), np.ones((15, 15))).view(bool) & ~spot
    assert shot.image[spot, 0].mean() < shot.image[around, 0].mean() - 20


def test_the_aperture_is_the_lens(eye):
    aperture = render(eye, SCENE).aperture
    assert aperture.sum() / 255 == pytest.approx(np.pi * 195**2, rel=0.015)
    assert np.argwhere(aperture > 127).mean(axis=0) + 0.5 == pytest.approx((300, 250), abs=0.6)


@pytest.mark.parametrize("damage", [Damage(shadow=0.6), Damage(glare=0.6), Damage(blink=0.7)])
def test_what_covers_the_retina_unlights_it_but_leaves_the_truth(eye, damage):
    clean, spoilt = render(eye, SCENE), render(eye, dataclasses.replace(SCENE, damage=damage))
    assert spoilt.lit.sum() < 0.75 * clean.lit.sum()
    assert np.array_equal(spoilt.labels, clean.labels)


def test_any_random_scene_renders_the_same_twice(eye):
    random = np.random.default_rng(0)
    for number in range(60):
        scene = random_scene(random, random_framing(random, 200), random.random(), number % 2 == 0)
        image = render(eye, scene).image
        assert image.shape == (*scene.size_wh[::-1], 3) and np.array_equal(image, render(eye, scene).image)


def test_a_clip_shakes_and_has_a_saccade_a_blink_and_a_loss_of_focus():
    scenes = list(handheld_scenes(SCENE, 120))
    assert 1 < np.ptp([scene.lens.x for scene in scenes]) < 30
    assert np.abs(np.diff([scene.view.gaze_xy for scene in scenes], axis=0)).max() > 0.05
    assert max(scene.damage.blink for scene in scenes) == 1 and max(scene.damage.defocus for scene in scenes) > 0.05
    assert np.mean([not scene.damage.faults and not scene.damage.blink for scene in scenes]) > 0.6

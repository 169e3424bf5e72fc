import numpy as np
import pytest

from edgeretina.geometry import Field
from edgeretina.simulate import Eye, Rhythm, Rhythms, Scene, View, render_clip, scenes_at
from edgeretina.simulate.rhythms import widen_veins


@pytest.fixture(scope="module")
def eye():
    """A vein of 9 px down column 60, and an artery like it down column 140."""
    image, labels = np.full((200, 200, 3), 150, np.uint8), np.zeros((200, 200, 4), np.uint8)
    image[:, 56:65] = image[:, 136:145] = 50
    labels[:, 56:65, 2] = labels[:, 136:145, 1] = 255
    return Eye(image, labels, np.full((200, 200), 255, np.uint8), Field(100, 100, 100))


def width(image, row, column):
    return (150.0 - image[row, column - 20 : column + 20, 1]).sum() / 100


def test_only_the_veins_in_the_stretch_widen(eye):
    wide = widen_veins(eye, 0.2, Field(60, 50, 30)).image
    assert [width(wide, 50, 60), width(wide, 150, 60), width(wide, 50, 140)] == pytest.approx([10.8, 9, 9], abs=0.3)


def test_a_rhythm_keeps_its_rate_and_shape():
    assert [Rhythm(120, rise=0.2).level(time_s) for time_s in (0, 0.1, 0.3, 0.5)] == pytest.approx([0, 1, 0.5, 0])


def test_a_clip_flickers_and_shakes_and_knows_its_motion(eye):
    start, times_s = Scene((200, 200), Field(100, 100, 100), handheld=False, view=View(0.99)), [0, 0.5]
    rhythms = Rhythms(flicker=Rhythm(60, 0.2), shake=Rhythm(60, 0.1))
    shots = list(render_clip(eye, scenes_at(start, times_s, shakiness=0), times_s, rhythms))
    assert [shot.image[100, 100, 1] for shot in shots] == [135, 165]
    columns = [(shot.eye_to_frame @ (60, 100, 1))[0] for shot in shots]
    assert columns[1] - columns[0] == pytest.approx(10)
    assert [np.flatnonzero(shot.labels[100, :, 2] > 127).mean() for shot in shots] == pytest.approx(columns, abs=0.5)

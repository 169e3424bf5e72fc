import numpy as np
import pytest

from edgeretina.geometry import Box, Field, Transform
from edgeretina.media import overlay
from edgeretina.media.frame import Frame
from edgeretina.result import Quality, Result


def result_with(outputs, frame, guidance="Hold still."):
    """A 400 px crop at (100, 200), with an artery at x = 240, a vein at x = 360 and a disc from y = 260 to 320."""
    maps = {name: np.zeros((100, 100), np.uint8) for name in ("vessels", "artery", "disc")}
    maps["vessels"][40:70, 32:38] = maps["vessels"][40:70, 62:68] = maps["artery"][:, :50] = 255
    maps["disc"][15:30, 40:60] = 255
    quality = Quality(bool(outputs), 0.9, (), guidance, 1.0, True)
    place = Field(300, 400, 200), Transform(Box(100, 200, 500, 600), (100, 100))
    return Result(quality, *place, {name: maps[name] for name in outputs}, {}, Frame(frame), dict.fromkeys(maps, 128))


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize(
    ("outputs", "colour_at"),
    [
        (
            ("vessels", "artery", "disc"),
            {(240, 420): overlay.ARTERY, (360, 420): overlay.VEIN, (300, 260): overlay.DISC},
        ),
        (("vessels",), {(240, 420): overlay.VESSEL, (360, 420): overlay.VESSEL, (500, 400): overlay.ACCEPTED}),
        ((), {(500, 400): overlay.REJECTED}),
    ],
)
def test_each_part_is_drawn_in_its_place(retina, outputs, colour_at, step):
    picture = overlay.draw_overlay(result_with(outputs, retina[:, :600]), longest_side=1024 // step)
    assert picture.shape == (1024 // step, 600 // step, 3)
    for (x, y), colour in colour_at.items():
        assert np.abs(picture[y // step, x // step] - np.array(colour)).max() < 40


def test_arteries_stand_out_from_an_orange_fundus(retina):
    picture = overlay.draw_overlay(result_with(("vessels", "artery"), retina)).astype(int)
    assert np.linalg.norm(picture[420, 240] - picture[420, 300]) > 120


def test_guidance_is_shown_in_the_bottom_bar(retina):
    one, other = (overlay.draw_overlay(result_with((), retina, guidance)) for guidance in ("Move closer.", "Focus."))
    assert np.nonzero(one != other)[0].min() > 980

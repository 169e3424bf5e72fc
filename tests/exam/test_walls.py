import numpy as np
import pytest

from edgeretina.exam.calibre import DISC_RADIUS_PX, PATCH_PX
from edgeretina.exam.rhythm import waves
from edgeretina.exam.tracking import Disc
from edgeretina.exam.walls import read_walls

TIMES_S = np.arange(100) / 25
BEAT = 0.5 * np.sin(2 * np.pi * 1.25 * TIMES_S)[:, None, None]
Y, X = np.indices((PATCH_PX, PATCH_PX)) - PATCH_PX / 2
DISC = Disc(np.full(2, PATCH_PX / 2), DISC_RADIUS_PX)


def vessel(offset_px, half_width_px=3.5):
    return 0.5 + 0.5 * np.tanh((half_width_px - np.abs(offset_px)) / 1.4)


def swings_px(darkness, light=1.0, artery_share=0.0):
    """Each spot's place from the disc's centre, and its swing at the beat's rate."""
    noise = np.random.default_rng(0).normal(0, 1.5, (len(TIMES_S), *X.shape))
    darkness = np.broadcast_to(darkness, noise.shape)
    patches, vessels = (light * (180 - 50 * darkness) + noise).round().astype(np.uint8), 255 * darkness.mean(axis=0)
    walls = read_walls(patches, TIMES_S, vessels.astype(np.uint8), (artery_share * vessels).astype(np.uint8), DISC)
    return walls.places - DISC.centre, np.abs(walls.outward_px @ waves(TIMES_S, np.array([75.0])))[:, 0]


def crowd(widening_px=0.0, shift_px=0.0):
    """A vein that runs down the middle, against one vessel and across another."""
    vein = vessel(X + shift_px, 3.5 + widening_px * (np.abs(Y) < 20))
    return np.maximum(vein, np.maximum(vessel(X - 6 + shift_px), vessel(Y + 0.5 * (X + shift_px) - 25)))


def on_vein(places):
    return (np.abs(places[:, 0] + 3) < 4) & (np.abs(places[:, 1] + 6) < 7)


def test_a_vein_with_one_free_wall_is_seen_to_widen_where_it_does():
    places, swings = swings_px(crowd(widening_px=0.4 * BEAT))
    assert 0.15 < np.median(swings[on_vein(places)]) < 0.5
    assert np.median(swings[(np.abs(places[:, 0]) < 7) & (places[:, 1] < -35)]) < 0.03


@pytest.mark.parametrize(("shift_px", "flicker"), [(0.4, 0), (0, 0.2)])
def test_a_shift_or_flicker_is_no_widening(shift_px, flicker):
    places, swings = swings_px(crowd(shift_px=shift_px * BEAT), light=1 + flicker * BEAT)
    assert swings[on_vein(places)].max() < 0.03


def test_arteries_are_not_read():
    places, _ = swings_px(crowd(widening_px=0.4 * BEAT), artery_share=0.9)
    assert not on_vein(places).any()

import numpy as np
import pytest

from edgeretina.exam.calibre import DISC_RADIUS_PX, PATCH_PX, read_stations
from edgeretina.exam.pulsation import MAX_NOISE, PRESENT_FROM
from edgeretina.exam.rhythm import read_rhythm
from edgeretina.exam.spectra import waves
from edgeretina.exam.tracking import Disc
from edgeretina.exam.walls import read_walls

TIMES_S = np.arange(100) / 25
BEAT = 0.5 * np.sin(2 * np.pi * 1.25 * TIMES_S)[:, None, None]
Y, X = np.indices((PATCH_PX, PATCH_PX)) - PATCH_PX / 2
DISC = Disc(np.full(2, PATCH_PX / 2), DISC_RADIUS_PX)


def vessel(offset_px, half_width_px=3.5):
    return 0.5 + 0.5 * np.tanh((half_width_px - np.abs(offset_px)) / 1.4)


def filmed(darkness, light=1.0, glare=0.0):
    """The patches, and their vessel map."""
    noise = np.random.default_rng(0).normal(0, 1.5, (len(TIMES_S), *X.shape))
    darkness = np.broadcast_to(darkness, noise.shape)
    patches = (light * (180 - 50 * darkness) + glare + noise).round().clip(0, 255)
    return patches.astype(np.uint8), (255 * darkness.mean(axis=0)).astype(np.uint8)


def swings_px(darkness, light=1.0, artery_share=0.0):
    """Each spot's place from the disc's centre, and its swing at the beat's rate."""
    patches, vessels = filmed(darkness, light)
    walls = read_walls(patches, TIMES_S, vessels, (artery_share * vessels).astype(np.uint8), DISC)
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


def rhythm(darkness, glare=0.0):
    patches, vessels = filmed(darkness, glare=glare)
    stations = read_stations(patches, TIMES_S, vessels, 0 * vessels)
    times_s = TIMES_S[stations.frames]
    walls = read_walls(patches[stations.frames], times_s, vessels, 0 * vessels, DISC)
    return read_rhythm(stations, walls, times_s, np.zeros((len(times_s), 2)), DISC)


@pytest.mark.parametrize("darkness", [crowd(0.4 * BEAT), crowd() * (1 - (0.2 + 0.4 * BEAT) * (np.hypot(X, Y) < 15))])
def test_a_vein_that_widens_or_fades_on_the_disc_alone_is_a_pulse(darkness):
    found = rhythm(darkness)
    assert found.log_odds > PRESENT_FROM and found.rate_bpm == pytest.approx(75, abs=3)


@pytest.mark.parametrize("brightness", [15, 60])
def test_a_reflection_that_swings_over_the_disc_is_no_pulse(brightness):
    reflection = brightness * np.exp(-((X - 50 * BEAT) ** 2 + Y**2) / 100)
    assert rhythm(crowd(), reflection).log_odds < PRESENT_FROM


def test_a_disc_that_is_whited_out_is_not_clear():
    assert rhythm(crowd()).least_noise < MAX_NOISE < rhythm(crowd(), 255 * (np.hypot(X, Y) < 70)).least_noise

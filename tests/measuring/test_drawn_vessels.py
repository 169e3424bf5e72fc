import math

import numpy as np
import pytest

import edgeretina
from edgeretina.measuring.calibre import knudtson, ratio_at
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.segments import Segment
from edgeretina.measuring.shape import fractal_dimension

ANGLES = [0, 7, 22.5, 30, 45, 58, 90, 133, 201, 300]
ALONG = np.linspace(-1, 1, 120)
CURVES = {
    "line": 200 * ALONG + 0j,
    "sine": 200 * ALONG + 25j * np.sin(3 * np.pi * ALONG),
    "half circle": 100 * np.exp(0.5j * np.pi * ALONG),
    "three quarters of a circle": 100 * np.exp(0.75j * np.pi * ALONG),
}


def trunk_of_six(w, k):
    """Knudtson's rounds, written out."""
    narrow, middle, wide = sorted(k * math.hypot(w[rank], w[5 - rank]) for rank in range(3))
    return k * math.hypot(k * math.hypot(narrow, wide), middle)


def test_knudtson_sorts_again_each_round_and_depends_on_the_count():
    uneven = [20, 9, 9, 9, 8, 1]
    assert knudtson(uneven, VEIN) == pytest.approx(trunk_of_six(uneven, 0.95))
    assert knudtson([3, 4], ARTERY) == pytest.approx(0.88 * 5)
    assert [round(ratio_at(count, [8] * 6, [10] * 6), 2) for count in (4, 6)] == [0.69, 0.65]


@pytest.mark.parametrize("degrees", ANGLES)
def test_widths_and_calibres_are_within_three_percent(easel, widths, degrees):
    found = edgeretina.measure(*easel(degrees, scale=1.5).eye(), microns_per_px=8)
    arteries, veins = 1.5 * np.array(widths)
    crae, crve = trunk_of_six(arteries, 0.88), trunk_of_six(veins, 0.95)
    assert found.artery_widths + found.vein_widths == pytest.approx([*arteries, *veins], rel=0.03)
    assert (found.crae, found.crve, found.avr) == pytest.approx((crae, crve, crae / crve), rel=0.015)
    assert (found.crae_dd, found.crve_um) == pytest.approx((crae / 150, 8 * crve), rel=0.015)
    assert (found.matched_ratio, found.matched_count) == (found.avr, 6)


@pytest.mark.parametrize("width", [2.5, 3.3, 4.7])
def test_thin_vessels_are_read_to_a_fraction_of_a_pixel(easel, width):
    for degrees in (5, 33, 71):
        drawing = easel(degrees)
        vessel = drawing.stroke([40, 225], width)
        found = edgeretina.measure(vessel, np.zeros_like(vessel), drawing.circle())
        assert found.artery_widths == pytest.approx([width], rel=0.03)


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("width", [3, 9])
def test_tortuosity_is_within_two_percent(easel, name, width):
    curve = CURVES[name]
    for degrees in ANGLES[:6]:
        vessel = easel(degrees).stroke(curve, width)
        found = edgeretina.measure(vessel, np.zeros_like(vessel), None)
        assert found.tortuosity == pytest.approx(abs(np.diff(curve)).sum() / abs(curve[-1] - curve[0]), rel=0.02)
        assert found.artery_tortuosity == found.tortuosity and found.vein_tortuosity is None


def test_shape_and_density_do_not_turn_with_the_picture(easel, widths):
    figures = []
    for drawing in map(easel, ANGLES):
        masks, lit = drawing.eye(), drawing.circle(235)
        found = edgeretina.measure(*masks, lit=lit)
        assert found.artery_density == masks[0].sum() / lit.sum()
        figures.append([found.tortuosity, found.fractal_dimension, found.density, found.zone.disc_radius])
    assert (np.ptp(figures, axis=0) / np.mean(figures, axis=0)).max() < 0.005


def test_fractal_dimension_is_one_for_a_line_and_as_known_for_kochs_curve(easel):
    koch = np.array([-230 - 50j, 230 - 50j])
    for _ in range(5):
        koch = np.append(koch[:-1, None] + np.diff(koch)[:, None] * [0, 1 / 3, 0.5 + 1j / 12**0.5, 2 / 3], koch[-1])
    for degrees in (0, 25):
        vessel = easel(degrees).stroke(CURVES["line"], 5)
        assert edgeretina.measure(vessel, np.zeros_like(vessel), None).fractal_dimension == pytest.approx(1, abs=0.03)
        points = (koch * np.exp(1j * np.radians(degrees))).view(float).reshape(-1, 2)
        assert fractal_dimension([Segment(points, np.ones(len(points)), 1)]) == pytest.approx(math.log(4, 3), abs=0.03)


def test_only_the_six_widest_count_and_only_inside_the_zone(easel, widths):
    drawing = easel(11)
    arteries, veins, disc = drawing.eye()
    plain = edgeretina.measure(arteries, veins, disc)
    swollen = drawing.spokes([20] * 6, 0) & ~drawing.circle(175)
    found = edgeretina.measure(arteries | swollen | drawing.spokes([3] * 6, 15), veins, disc)
    assert found.artery_widths == pytest.approx(plain.artery_widths, rel=0.01)


def test_a_trunk_never_counts_beside_its_own_branches(easel):
    drawing = easel(20)
    fork = drawing.stroke([40, 125], 12) | drawing.stroke([220 + 50j, 125, 220 - 50j], 8)
    assert len(edgeretina.measure(fork, np.zeros_like(fork), drawing.circle()).artery_widths) <= 2


def test_a_vessel_that_runs_over_the_disc_leaves_it_as_two_straight_ones(easel):
    drawing = easel(20)
    vessel = drawing.stroke([220, 0, -150 + 150j], 9)
    found = edgeretina.measure(vessel, np.zeros_like(vessel), drawing.circle())
    assert found.artery_widths == pytest.approx([9, 9], rel=0.03)
    assert found.tortuosity < 1.005


def test_specks_spots_pinholes_and_small_gaps_change_nothing(easel):
    drawing = easel(17)
    arteries, veins, disc = drawing.eye()
    random = np.random.default_rng(0)
    gaps = drawing.circle(128) & ~drawing.circle(120)
    spot = drawing.circle(9, 135 * np.exp(1j * np.radians(30)))
    specks, pinholes = random.random((2, *disc.shape)) < 0.003
    found = edgeretina.measure(arteries & ~gaps & ~pinholes | spot, veins | specks & ~arteries, disc | specks)
    clean = edgeretina.measure(arteries, veins, disc)
    assert (found.crae, found.crve) == pytest.approx((clean.crae, clean.crve), rel=0.015)
    assert found.tortuosity == pytest.approx(clean.tortuosity, rel=0.005)

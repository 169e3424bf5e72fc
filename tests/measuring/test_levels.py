import numpy as np
import pytest

import edgeretina


def agreement(found, expected):
    return (found & expected).sum() / (found | expected).sum()


@pytest.mark.parametrize("degrees", [0, 31, 45, 110])
def test_each_kind_is_split_at_quarters_of_its_widest_segment(easel, degrees):
    drawing = easel(degrees)
    strokes = [
        drawing.stroke([-120 + y * 1j, 120 + (y + 9) * 1j], width)
        for y, width in zip(range(-160, 160, 40), [3, 6, 10, 16, 4, 10, 15, 24], strict=True)
    ]
    levels = edgeretina.mask_levels(np.any(strokes[:4], 0), np.any(strokes[4:], 0))
    assert [np.unique(levels.widths[stroke]).tolist() for stroke in strokes] == [[number] for number in range(1, 9)]
    assert np.array_equal(levels.artery_vein, (levels.widths + 3) // 4)
    assert np.array_equal(levels.vessels, np.any(strokes, 0))


def test_a_segment_takes_the_kind_of_most_of_it(easel):
    drawing = easel(12)
    arteries, veins, disc = drawing.eye()
    wrong = drawing.circle(150) & ~drawing.circle(100)
    swapped = np.where(wrong, veins, arteries), np.where(wrong, arteries, veins)
    assert np.array_equal(edgeretina.mask_levels(*swapped).artery_vein, arteries + 2 * veins)
    assert edgeretina.measure(*swapped, disc).avr == pytest.approx(edgeretina.measure(arteries, veins, disc).avr, 1e-3)


@pytest.mark.parametrize("crossing_degrees", [90, 55, 30])
@pytest.mark.parametrize("degrees", [0, 19, 45])
def test_a_label_is_carried_across_a_crossing(easel, degrees, crossing_degrees):
    drawing = easel(degrees)
    artery, tail = drawing.stroke([-220, 100], 8), drawing.stroke([0, 100], 8)
    vein = drawing.stroke(np.array([-200, 200]) * np.exp(1j * np.radians(crossing_degrees)), 11)
    assert agreement(edgeretina.mask_levels(artery & ~tail, vein | tail).artery_vein == 1, artery) > 0.9


@pytest.mark.parametrize("crossing_degrees", [80, 35])
@pytest.mark.parametrize("in_both", [True, False])
def test_a_crossing_in_the_zone_widens_and_doubles_nothing(easel, in_both, crossing_degrees):
    drawing = easel(24)
    artery = drawing.stroke([40, 225], 8)
    vein = drawing.stroke(125 + np.array([-60, 100]) * np.exp(1j * np.radians(crossing_degrees)), 11)
    found = edgeretina.measure(artery if in_both else artery & ~vein, vein, drawing.circle())
    assert found.artery_widths + found.vein_widths[:1] == pytest.approx([8, 11], rel=0.03)
    assert found.tortuosity < 1.005


def test_an_artery_and_a_vein_that_touch_stay_two_vessels(easel):
    drawing = easel(24)
    artery, vein = drawing.stroke([40 - 4j, 225 - 4j], 8), drawing.stroke([40 + 6j, 225 + 6j], 12)
    found = edgeretina.measure(artery, vein, drawing.circle())
    assert found.artery_widths + found.vein_widths == pytest.approx([8, 12], rel=0.03)


def test_masks_without_segments_keep_their_pixels_in_the_narrowest_class():
    empty, speck = np.zeros((2, 30, 30), bool)
    speck[4, 4] = True
    assert not edgeretina.mask_levels(empty, empty).widths.any()
    assert np.array_equal(edgeretina.mask_levels(empty, speck).widths, 5 * speck)

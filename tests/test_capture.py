import dataclasses
from itertools import pairwise

import numpy as np
import pytest

from edgeretina.gate import Evidence
from edgeretina.geometry import Box, Field
from edgeretina.locate import Place
from edgeretina.media.frame import Frame, TimedFrame
from edgeretina.simulate import Damage, View, render, sample_eye, sample_scene

EYE, STILL = sample_eye(), sample_scene((480, 640))
BLURRED = dataclasses.replace(STILL, damage=Damage(defocus=0.06))


def frames(scenes):
    return [render(EYE, dataclasses.replace(scene, moment=number)).image for number, scene in enumerate(scenes)]


def evidence(score, pattern=None):
    place = Place(Field(200, 200, 180), Box(20, 20, 380, 380), 0.0)
    return Evidence(
        place, score, 1.0, True, {"blurred": 0.9}, np.zeros((36, 36), np.float32) if pattern is None else pattern
    )


def at(timestamp_s):
    return TimedFrame(Frame(np.zeros((400, 400, 3), np.uint8)), timestamp_s=timestamp_s)


@pytest.mark.parametrize(
    ("margins", "verdicts"),
    [
        ([0.01, -0.01, 0.01, -0.02], [True, True, True, True]),
        ([-0.01, 0.01, -0.01, 0.02], [False, False, False, False]),
        ([-0.3, 0.2, -0.2, 0.2], [False, True, False, True]),
    ],
)
def test_only_a_borderline_score_keeps_the_last_verdict(analyzer, margins, verdicts):
    capture, threshold = analyzer.capture(), analyzer.bundle.manifest.gate.min_score
    assert [not capture.judge(evidence(threshold + margin), at(None)) for margin in margins] == verdicts


@pytest.mark.parametrize(
    ("timestamps_s", "reasons"), [((0, 0.03), ("motion",)), ((0, 1), ()), ((5, 5), ("motion",)), ((5, 1), ("motion",))]
)
def test_motion_is_speed_and_a_broken_clock_counts_as_the_usual_rate(analyzer, timestamps_s, reasons):
    pattern = np.random.default_rng(0).normal(0, 1 / 36, (36, 36)).astype(np.float32)
    capture = analyzer.capture()
    capture.judge(evidence(0.9, pattern), at(timestamps_s[0]))
    assert capture.judge(evidence(0.9, np.roll(pattern, 4, axis=1)), at(timestamps_s[1])) == reasons


def test_the_crop_holds_still_under_noise(analyzer):
    boxes = [result.transform.box for result in analyzer.stream(frames([STILL] * 8))]
    assert len(set(boxes)) == 1


def test_a_retina_that_jumps_behind_a_still_lens_is_motion(analyzer):
    turned = dataclasses.replace(STILL, view=View(STILL.view.span, (STILL.view.gaze_xy[0] - 0.25, 0.05)))
    results = list(analyzer.stream(frames([STILL, STILL, turned, turned])))
    assert [result.quality.reasons for result in results] == [(), (), ("motion",), ()]


def test_the_best_frame_is_kept_until_reset(analyzer):
    capture, hazy = analyzer.capture(), dataclasses.replace(STILL, damage=Damage(defocus=0.012, haze=0.2))
    pictures = frames([BLURRED, hazy, STILL, hazy, BLURRED])
    results = list(analyzer.stream(pictures, capture))
    assert [result.quality.accepted for result in results] == [False, True, True, True, False]
    assert capture.best.index == 2 and np.array_equal(capture.best.frame, pictures[2])
    capture.reset()
    assert capture.best is None


def test_the_best_frame_can_be_made_to_show_the_disc(analyzer):
    elsewhere = dataclasses.replace(STILL, view=View(0.55, (-0.6, 0)))
    capture = analyzer.capture(require_disc=True)
    assert all(result.quality.accepted for result in analyzer.stream(frames([elsewhere] * 2), capture))
    assert capture.best is None


def test_live_takes_a_reused_buffer_and_a_change_of_size(analyzer, retina):
    results, buffer = [], retina.copy()
    with analyzer.live(results.append) as live:
        live.submit(frames([STILL])[0], 0.0)
        live.submit(buffer, 0.0)
        buffer[:] = 0
    assert results[-1].quality.accepted and np.array_equal(results[-1].frame, retina)
    assert all(later.index - earlier.index == later.dropped + 1 for earlier, later in pairwise(results))


def test_a_field_at_the_smallest_size_does_not_flicker(analyzer):
    capture, limit = analyzer.capture(), analyzer.bundle.manifest.gate.min_diameter_px
    places = [Place(Field(200, 200, limit / 2 + change), Box(100, 100, 300, 300), 0.0) for change in (1, -1, 1, -1)]
    assert not any(capture.judge(dataclasses.replace(evidence(0.9), place=each), at(None)) for each in places)

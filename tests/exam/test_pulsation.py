import cv2
import numpy as np
import pytest

from edgeretina.exam import find_pulsation
from edgeretina.exam.beats import find_beats
from edgeretina.exam.rhythm import Reading
from edgeretina.simulate import Rhythm, Rhythms

EVEN_S = np.arange(75) / 15
PULSE = Rhythm(66, 0.18, phase=0.2)


def test_a_pulse_is_timed_by_the_frames_own_clock(film, save, analyzer):
    times_s = EVEN_S + 0.35 * np.sin(EVEN_S * 2 * np.pi / 5)  # from 10 to 26 frames/s
    shots = film(times_s, Rhythms(PULSE, flicker=Rhythm(100, 0.1)))
    found = find_pulsation(save([shot.image for shot in shots], times_s), analyzer)
    assert found.verdict == "present" and "simulation" in found.validation
    assert found.rate_bpm == pytest.approx(66, abs=3) and 3 < found.amplitude_percent < 27
    assert len(found.peak_frames) >= 4 and min(PULSE.level(times_s[at]) for at in found.peak_frames) > 0.7
    assert len(found.trough_frames) >= 4 and max(PULSE.level(times_s[at]) for at in found.trough_frames) < 0.3
    assert sum(stop - start for start, stop in found.intervals) > 60


def test_flicker_focus_and_shake_do_not_pass_for_a_pulse(film, save, analyzer):
    imitations = Rhythms(flicker=Rhythm(72, 0.2), breathing=Rhythm(58, 0.008), shake=Rhythm(90, 0.04))
    found = find_pulsation(save([shot.image for shot in film(EVEN_S, imitations)]), analyzer)
    assert (found.verdict, found.rate_bpm, found.intervals) == ("not_seen", None, ())


@pytest.mark.parametrize(("frame_count", "grey", "cause"), [(30, False, "five seconds"), (3, True, "greyscale")])
def test_a_clip_that_cannot_tell_is_undetermined(film, save, analyzer, frame_count, grey, cause):
    pictures = [shot.image[..., [1, 1, 1] if grey else [0, 1, 2]].copy() for shot in film(EVEN_S[:frame_count])]
    found = find_pulsation(save(pictures), analyzer)
    assert found.verdict == "undetermined" and cause in found.reason


def test_a_fast_pulse_is_found_and_a_grey_frame_does_not_hide_it(film, save, analyzer):
    pictures = [shot.image for shot in film(EVEN_S, Rhythms(Rhythm(150, 0.2)))]
    pictures[-1] = pictures[-1][..., [1, 1, 1]].copy()
    assert find_pulsation(save(pictures), analyzer).rate_bpm == pytest.approx(150, abs=3)


def test_repeated_frames_are_not_good_seconds(film, save, analyzer):
    pictures = [shot.image for shot in film(EVEN_S[::5], Rhythms(PULSE)) for _ in range(5)]
    assert find_pulsation(save(pictures), analyzer).verdict == "undetermined"


def test_a_file_with_no_clock_gives_no_rate(film, analyzer, tmp_path):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", shot.image[..., ::-1])[1].tobytes() for shot in film(EVEN_S[:4])))
    found = find_pulsation(path, analyzer)
    assert found.verdict == "undetermined" and "when its frames were taken" in found.reason


def test_intervals_follow_a_pulse_that_stops_and_leave_out_a_blink():
    frames = np.r_[0:60, 72:300]
    times_s = frames / 30
    vein = 0.05 * np.cos(2 * np.pi * times_s) * (times_s < 6) + np.random.default_rng(0).normal(0, 0.003, len(frames))
    beats = find_beats([(frames, times_s, Reading(9, 60, vein, 0 * vein, 0.01))])
    assert np.ravel(beats.intervals) == pytest.approx([0, 60, 72, 180], abs=6)
    assert beats.peaks[:4] == pytest.approx([30, 90, 120, 150], abs=2)
    assert beats.amplitude == pytest.approx(0.1, rel=0.1)

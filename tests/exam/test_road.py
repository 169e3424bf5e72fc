import json

import cv2
import numpy as np
import pytest
from PIL import Image

from edgeretina import InputError, OutputError
from edgeretina.exam import examine
from edgeretina.exam.warping import moved
from edgeretina.media.recordings import read_video


@pytest.fixture(scope="module")
def both_eyes(film, save, tmp_path_factory):
    """Thirty frames of one eye, a cut to 36 of the other, a blink, and four more of the second."""
    shots = film(np.arange(30) / 15, mirrored=True) + film(np.arange(42) / 15)
    pictures = [shot.image * (number not in (66, 67)) for number, shot in enumerate(shots)]
    out = tmp_path_factory.mktemp("exam")
    return examine(save(pictures), out, eye="left", inverted=True, label="<b>Doe</b> & co"), out, shots


def test_the_other_eye_is_never_mixed_in(both_eyes):
    exam, out, _ = both_eyes
    assert [(span.start, span.stop, span.state) for span in exam.spans] == [(0, 30, "other_eye"), (30, 66, "examined")]
    assert [each.state for each in exam.timeline] == ["other_eye", "examined", "no_fundus", "examined"]
    assert min(*exam.fused.frames, *exam.pulsation.trace.frames, *(each.index for each in exam.keyframes)) >= 30
    assert "more than one eye" in (out / "report.html").read_text()


def test_the_second_keyframes_disc_is_elsewhere(both_eyes):
    exam, _, shots = both_eyes
    first, second = exam.keyframes
    on_eye = moved(np.array(first.disc_xy), cv2.invertAffineTransform(shots[first.index].eye_to_frame))
    assert second.disc_xy == pytest.approx(moved(on_eye, shots[second.index].eye_to_frame), abs=2)
    assert np.hypot(*np.subtract(first.disc_xy, second.disc_xy)) > 3


def test_the_retina_stands_still_in_the_stabilised_clip(both_eyes):
    exam, out, _ = both_eyes

    def vessels(timed):
        green = cv2.GaussianBlur(timed.frame.rgb()[..., 1], (0, 0), 1.5)
        return np.maximum(cv2.medianBlur(green, 31).astype(np.float32) - green, 0)[110:-110, 110:-110]

    first, *rest = map(vessels, read_video(out / exam.stabilised))
    assert len(rest) == 35
    assert (
        np.median(
            [
                np.hypot(*cv2.phaseCorrelate(*(cv2.GaussianBlur(m, (0, 0), 1) for m in (first, each)))[0])
                for each in rest
            ]
        )
        < 0.5
    )


def test_the_fused_picture_has_no_flash_spots(both_eyes):
    exam, out, _ = both_eyes
    keyframe, fused = (np.array(Image.open(out / each.files["picture"])) for each in (exam.keyframes[0], exam.fused))
    white_before, white_after = ((each[120:-120, 120:-120].min(axis=2) > 240).sum() for each in (keyframe, fused))
    assert white_before > 10 and white_after == 0


def test_the_files_are_whole_and_user_text_stays_text(both_eyes):
    exam, out, _ = both_eyes
    stored, page = json.loads((out / "exam.json").read_text()), (out / "report.html").read_text()
    assert (stored["format_version"], stored["eye"], stored["measured_on"]) == (1, "left", "fused")
    assert stored["pulsation"]["verdict"] == "undetermined" and stored["pulsation"]["rate_bpm"] is None
    assert stored["measurements"]["density"] > 0.02
    levels = [
        np.array(Image.open(out / exam.keyframes[1].files[kind])) for kind in ("vessels", "artery_vein", "widths")
    ]
    assert [int(each.max()) for each in levels] == [1, 2, 8]
    assert "<b>Doe" not in page and "b&gt; &amp; co" in page
    assert all(words in page for words in ("not a diagnosis", "simulation only", "Left", "Inverting lens"))


def test_an_earlier_exam_survives_a_second_try_and_a_mistyped_name(both_eyes):
    exam, out, _ = both_eyes
    with pytest.raises(OutputError, match="--overwrite"):
        examine("other.mp4", out)
    with pytest.raises(InputError, match="cannot read"):
        examine("mistyped.mp4", out, overwrite=True)
    with pytest.raises(OutputError, match="both the input"):
        examine(out / exam.stabilised, out, overwrite=True)
    assert (out / "exam.json").exists() and (out / exam.stabilised).exists()


def test_a_clip_without_a_fundus_gives_reasons_and_no_figures(save, tmp_path):
    exam = examine(save([np.zeros((448, 448, 3), np.uint8)] * 3), tmp_path)
    assert (exam.keyframes, exam.measurements, exam.pulsation.verdict) == ((), None, "undetermined")
    assert "No fundus" in (tmp_path / "report.html").read_text()

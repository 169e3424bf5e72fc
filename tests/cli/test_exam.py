import json
from pathlib import Path

from edgeretina.batch.inputs import find_inputs


def test_an_exam_replaces_another_only_when_asked(command, clip):
    outcome = command("exam", clip, "--eye", "right", "--upright", "--microns-per-px", "20")
    exam = json.loads(Path("out/exam/exam.json").read_text())
    assert outcome.code == 0 and "undetermined" in outcome.stdout and "simulation only" in outcome.stdout
    assert (exam["eye"], exam["inverted"], exam["frame_count"], exam["stabilised"]) == ("right", False, 8, None)
    assert [command("exam", clip, *more).code for more in ([], ["--eye", "third"], ["--overwrite"])] == [1, 2, 0]


def test_a_search_for_inputs_passes_over_an_exams_pictures(command, clip, photograph):
    assert command("exam", clip, "--out", "clinic").code == 0
    Path("clinic/keyframes/mine.jpg").write_bytes(photograph)
    assert [item.name for item in find_inputs(["clinic"])] == ["keyframes__mine"]
    Path("clinic/exam.json").unlink()  # as after a kill
    assert [item.name for item in find_inputs(["clinic"])] == ["keyframes__mine"]


def test_a_video_that_breaks_keeps_the_exam_of_its_first_part(command, clip):
    Path("cut.webm").write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    outcome = command("exam", "cut.webm")
    exam = json.loads(Path("out/exam/exam.json").read_text())
    assert outcome.code == 1 and "cut.webm" in outcome.stderr
    assert 0 < exam["frame_count"] < 6 and exam["keyframes"] and "truncated" in exam["error"]


def test_what_is_not_a_video_is_named(command, photograph):
    Path("eye.jpg").write_bytes(photograph)
    outcomes = [command("exam", name) for name in ("eye.jpg", "missing.mp4")]
    assert [each.code for each in outcomes] == [1, 1]
    assert "run --measure" in outcomes[0].stderr and "missing.mp4" in outcomes[1].stderr

import json
import re
from pathlib import Path

from PIL import Image

from edgeretina.batch import sample


def test_the_demo_leaves_a_picture_and_a_time(command, read_results):
    outcome = command("demo")
    *frames, still = read_results("out/demo")
    assert outcome.code == 0
    assert "simulated" in outcome.stdout and "Häggström" in outcome.stdout
    assert re.search(r"Frame time: \d+\.\d ms", outcome.stdout)
    assert len(frames) == sample.FRAME_COUNT and sum(frame["accepted"] for frame in frames) > len(frames) / 3
    assert still["accepted"]
    assert Image.open(re.search("Picture: (.*)", outcome.stdout)[1]).size == sample.SIZE_WH
    assert Path(re.search("Video: +(.*)", outcome.stdout)[1]).is_file()
    pulsation = json.loads(Path("out/demo/exam.json").read_text())["pulsation"]
    assert pulsation["verdict"] == "present" and abs(pulsation["rate_bpm"] - 72) <= 3
    assert Path(re.search("Report: +(.*)", outcome.stdout)[1]).is_file()


def test_the_demo_replaces_its_own_results_and_no_others(command, photograph, monkeypatch):
    monkeypatch.setattr(sample, "FRAME_COUNT", 2)
    Path("a.jpg").write_bytes(photograph)
    assert command("run", "a.jpg", "--out", "mine").code == 0
    assert [command("demo", "--out", out).code for out in ("twice", "twice", "mine")] == [0, 0, 1]
    for written_last in "exam.json", "report.html":  # as after Ctrl-C
        Path("twice", written_last).unlink()
    assert Path("twice/keyframes/1.png").exists() and command("demo", "--out", "twice").code == 0

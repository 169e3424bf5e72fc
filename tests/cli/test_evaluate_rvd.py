"""On a small simulated copy of RVD, made from the CC0 photograph and the model's own masks."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import edgeretina
from edgeretina.simulate import sample_scene
from edgeretina.simulate.eye import LABELS, Eye, find_lit_region
from edgeretina.simulate.rhythms import Rhythm, Rhythms, render_clip

FRAMES, FRAME_RATE, SIDE = 150, 25, 400
NUMBERING = [0, 8, 6, 4, 2, 7, 5, 3, 1]


@pytest.fixture(scope="module")
def original(tmp_path_factory, analyzer, small_retina):
    root = tmp_path_factory.mktemp("rvd")
    for folder in ("images/test", "annotations/test", "clips", "labels"):
        (root / folder).mkdir(parents=True)
    result = analyzer.analyze(small_retina)
    levels = edgeretina.mask_levels(result.arteries, result.veins)
    Image.fromarray(small_retina).save(root / "images/test/0001_7.png")
    for count, classes in {2: levels.vessels, 3: levels.artery_vein, 9: np.uint8(NUMBERING)[levels.widths]}.items():
        Image.fromarray(classes).save(root / f"annotations/test/0001_7_{count}cls.png")

    labels = np.zeros((*small_retina.shape[:2], len(LABELS)), np.uint8)
    labels[result.veins, LABELS.index("vein")] = 255
    eye = Eye.cut_out(small_retina, labels, find_lit_region(small_retina), 480)
    scene = sample_scene((SIDE, SIDE))
    for name, count in {"0001.avi": 10, "0002.avi": FRAMES}.items():
        scenes = [dataclasses.replace(scene, moment=number) for number in range(count)]
        video = cv2.VideoWriter(root / "clips" / name, cv2.VideoWriter.fourcc(*"MJPG"), FRAME_RATE, (SIDE, SIDE))
        for shot in render_clip(eye, scenes, np.arange(count) / FRAME_RATE, Rhythms(pulse=Rhythm(75, 0.2))):
            video.write(shot.image[..., ::-1])
        video.release()
    for name, table in {
        "testing": {"0001.avi": {}, "0002.avi": {}},
        "SVP_classification": {"0001.avi": 0, "0002.avi": 1, "0003.avi": 1},
        "Temporal_localization": {"0002.avi": {"Num_frames": FRAMES, "temporal_localization": [[0, FRAMES]]}},
    }.items():
        (root / f"labels/{name}.json").write_text(json.dumps(table))
    return root


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "<b>rvd")


def test_it_scores_mask_levels_pulsation_and_intervals(command, copy):
    outcome = command("evaluate", copy, "--out", "out", "--backend", "onnxruntime", "--threads", 1)
    assert outcome.code == 0
    scored = json.loads(Path("out/evaluation.json").read_text())["rvd"]
    figures = scored["figures"]
    for level in ("vessels", "artery_vein", "widths"):
        assert figures[level] == {"mIoU": 1, "mAcc": 1, "mFscore": 1, "images": 1}
    assert scored["width_class_order"] == NUMBERING
    assert figures["pulsation"] == {"accuracy": 1, "AUROC": 1, "recall": 1, "undetermined": 1, "videos": 2}
    assert figures["intervals"]["temporal_iou"] > 0.7
    assert "AUROC 1" in outcome.stdout
    with Path("out/per_image.csv").open(encoding="utf-8-sig") as file:
        assert [line["verdict"] for line in csv.DictReader(file)] == ["", "undetermined", "present"]
    page = Path("out/report.html").read_text("utf-8")
    assert "&lt;b&gt;rvd" in page and "<b>rvd" not in page and "mFscore" in page


def test_a_damaged_video_is_named_and_the_rest_are_scored(command, copy):
    (copy / "clips/0002.avi").write_bytes(b"RIFF")
    outcome = command("evaluate", copy, "--out", "out")
    assert outcome.code == 1 and "0002.avi" in outcome.stderr
    figures = json.loads(Path("out/evaluation.json").read_text())["rvd"]["figures"]
    assert figures["pulsation"] == {"accuracy": 1, "AUROC": None, "recall": None, "undetermined": 1, "videos": 1}


def test_a_model_of_vessels_alone_is_scored_on_that_level_alone(command, copy):
    outcome = command("evaluate", copy, "--out", "out", "--model", "m2unet")
    assert outcome.code == 0 and "videos are left out" in outcome.stdout
    assert list(json.loads(Path("out/evaluation.json").read_text())["rvd"]["figures"]) == ["vessels"]


@pytest.mark.parametrize(
    ("spoilt", "text", "words"),
    [
        ("clips/0001.avi", None, "0001.avi, which is nowhere"),
        ("images/test/0001_7.png", None, "has no frame"),
        ("labels/testing.json", None, "no testing.json"),
        ("labels/SVP_classification.json", '{"0001.avi": "yes"}', "SVP_classification.json cannot be read"),
        ("labels/SVP_classification.json", '{"0001.avi": 1}', "lists 0002.avi"),
        ("labels/Temporal_localization.json", "{", "Temporal_localization.json cannot be read"),
    ],
)
def test_a_copy_that_is_not_whole_stops_it_before_it_starts(command, copy, spoilt, text, words):
    (copy / spoilt).unlink()
    if text:
        (copy / spoilt).write_text(text)
    outcome = command("evaluate", copy, "--out", "out")
    assert outcome.code == 1 and words in outcome.stderr and not Path("out").exists()


def test_a_copy_without_videos_gives_the_mask_levels_of_the_split_asked_for(command, copy):
    shutil.rmtree(copy / "clips")
    assert "no labelled validation frames" in command("evaluate", copy, "--split", "val").stderr
    Image.new("L", (480, 480), 3).save(copy / "annotations/test/0001_7_3cls.png")
    assert "has the value 3" in command("evaluate", copy).stderr
    (copy / "annotations/test/0001_7_3cls.png").unlink()
    assert command("evaluate", copy, "--out", "out").code == 0
    scored = json.loads(Path("out/evaluation.json").read_text())["rvd"]
    assert list(scored["figures"]) == ["vessels", "widths"] and scored["width_class_order"] is None

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

HOSTILE = "=<b>[red]"


@pytest.fixture
def index(tmp_path, analyzer, small_retina):
    """Two eyes: one labelled with the model's own vessels, and one with those vessels mirrored."""
    vessels = analyzer.analyze(small_retina).vessels
    for name, pixels in {"a": small_retina, "b": small_retina, "own": vessels, "mirrored": np.fliplr(vessels)}.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "index.csv").write_text(
        "set,split,image,vessels,second_observer\n"
        f"{HOSTILE},test,a.png,own.png,own.png\n"
        f"{HOSTILE},test,b.png,mirrored.png,mirrored.png\n"
    )
    return tmp_path / "index.csv"


def test_it_writes_figures_a_table_and_a_page_that_stands_alone(command, index):
    outcome = command("evaluate", index, "--out", "out", "--backend", "onnxruntime")
    assert outcome.code == 0
    document = json.loads(Path("out/evaluation.json").read_text())
    same, mirrored = (image["dice"] for image in document["images"] if image["reader"] == "model")
    assert same == 1 > 0.3 > mirrored
    model, observer = document["sets"]
    assert model["dice"] == {"mean": (same + mirrored) / 2, "interval": [mirrored, same], "images": 2}
    assert observer["dice"]["mean"] == 1
    assert f"{HOSTILE}   model            dice {model['dice']['mean']:.4f}" in outcome.stdout

    with Path("out/per_image.csv").open(encoding="utf-8-sig") as file:
        assert [line["set"] for line in csv.DictReader(file)] == [f"'{HOSTILE}"] * 4
    page = Path("out/report.html").read_text("utf-8")
    assert HOSTILE not in page and "=&lt;b&gt;[red]" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 6
    assert page.index("b.png") < page.index("a.png")
    assert page.count("<polyline") == 2 and "have no field mask" in page


def test_a_damaged_image_is_named_and_the_rest_are_scored(command, index):
    Path("b.png").write_bytes(Path("b.png").read_bytes()[:5000])
    outcome = command("evaluate", index, "--out", "out")
    assert outcome.code == 1 and "b.png" in outcome.stderr
    document = json.loads(Path("out/evaluation.json").read_text())
    assert document["sets"][0]["dice"]["images"] == len(document["errors"]) == 1
    assert "are in no figure" in Path("out/report.html").read_text("utf-8")


def test_a_label_of_the_wrong_size_stops_it_before_it_starts(command, index):
    Image.new("L", (10, 10)).save("mirrored.png")
    outcome = command("evaluate", index, "--out", "out")
    assert outcome.code == 1 and "mirrored.png is 10×10" in outcome.stderr
    assert not Path("out").exists()


def test_an_earlier_report_is_replaced_only_when_asked(command, index):
    Path("report.html").write_text("earlier")
    assert "--overwrite" in command("evaluate", index, "--out", ".").stderr
    assert Path("report.html").read_text() == "earlier"
    assert command("evaluate", index, "--out", ".", "--overwrite").code == 0
    assert "Worst cases" in Path("report.html").read_text("utf-8")

import runpy
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import edgeretina
from edgeretina.errors import InputError
from edgeretina.evaluation.evaluate import choose_rows, evaluate_rows
from edgeretina.evaluation.gallery import COLOURS, draw_mistakes
from edgeretina.evaluation.index import Row, read_index
from edgeretina.evaluation.scoring import Comparison, score_image
from edgeretina.geometry import Box, Transform
from edgeretina.media.frame import Frame
from edgeretina.result import Quality, Result

BLACK, RED, GREEN, BLUE, WHITE = (0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def result_of(box, **probabilities):
    """For a frame of 8×1 pixels, of which the network saw `box`."""
    maps = {name: np.uint8([values]) for name, values in probabilities.items()}
    quality, frame = Quality(True, 1, (), "", 1, True), Frame(np.zeros((1, 8, 3), np.uint8))
    return Result(quality, None, Transform(box, box.size_wh), maps, {}, frame, dict.fromkeys(maps, 128))


@pytest.fixture
def row(tmp_path):
    pictures = {
        "image": [BLACK] * 8,
        "field": [255] * 7 + [0],
        "vessels": [255, 0, 0, 255, 255, 255, 255, 255],
        "second_observer": [255, 255, 0, 255, 255, 255, 255, 0],
        "artery_vein": [RED, BLACK, BLACK, RED, BLUE, GREEN, WHITE, BLUE],
        "disc": [0] * 6 + [255] * 2,
    }
    for name, pixels in pictures.items():
        Image.fromarray(np.uint8([pixels])).save(tmp_path / f"{name}.png")
    return Row("clinic", "test", "a", **{name: tmp_path / f"{name}.png" for name in pictures})


def test_figures_worked_out_by_hand(row):
    result = result_of(
        Box(1, 0, 8, 1),
        vessels=[10, 200, 250, 250, 150, 250, 250],
        artery=[0, 0, 255, 255, 0, 255, 255],
        disc=[0] * 6 + [255],
    )
    model, observer = score_image(row, result)
    # The first pixel is outside the crop, so it is missed with probability 0. The last is outside the field mask.
    expected = {"dice": 8 / 10, "roc_auc": 7 / 10, "artery_dice": 2 / 5, "vein_dice": 2 / 4, "av_accuracy": 1 / 2}
    assert {name: model.figures[name] for name in expected} == pytest.approx(expected)
    assert model.figures["disc_dice"] == pytest.approx(2 / 3)
    assert (observer.reader, observer.figures["dice"]) == ("second observer", pytest.approx(10 / 11))


def test_only_what_the_model_has_is_scored(row):
    result = result_of(Box(0, 0, 8, 1), vessels=[255] * 8)
    assert not {"artery_dice", "disc_dice"} & score_image(row, result)[0].figures.keys()
    with pytest.raises(InputError, match="no output for these labels"):
        evaluate_rows([replace(row, vessels=None)], lambda image: result)


def test_rows_are_chosen_by_split_and_set(row):
    rows = [row, replace(row, set="other"), replace(row, split="train"), Row("clinic", "test", "b", row.image)]
    assert choose_rows(rows, "test") == rows[:2]
    assert choose_rows(rows, "TEST", ["Other"]) == [rows[1]]
    with pytest.raises(InputError, match="Choose from: clinic, other"):
        choose_rows(rows, "test", ["clinik"])
    with pytest.raises(InputError, match="Pass --split train"):
        choose_rows(rows[2:], "test")
    with pytest.raises(InputError, match="no row has a vessels"):
        choose_rows(rows[3:], "test")


def test_mistakes_are_drawn_in_the_legends_colours():
    region = np.bool_([[1, 1, 1, 1, 0]])
    arteries = Comparison(np.bool_([[1, 0, 1, 1, 1]]), np.bool_([[1, 1, 0, 0, 0]]), region)
    veins = Comparison(np.zeros_like(region), np.bool_([[0, 0, 0, 1, 0]]), region)
    expected = [COLOURS[outcome] for outcome in ("agreed", "missed", "extra", "wrong kind")]
    assert np.array_equal(draw_mistakes([arteries, veins]), [[*expected, BLACK]])


def test_figures_agree_with_the_reference_scorer(shared_data, tmp_path):
    header, *lines = (shared_data / "index.csv").read_text().splitlines()
    for folder in filter(lambda path: path.is_dir(), shared_data.iterdir()):
        (tmp_path / folder.name).symlink_to(folder)
    some = [line for line in lines if line.startswith(("DRIVE,test,01", "DRIVE,test,02", "HRF,test,06_h"))]
    some.append(next(line for line in lines if line.startswith("PALM,test")))
    (tmp_path / "index.csv").write_text("\n".join([header, *some]))
    analyze = edgeretina.Analyzer(backend="onnxruntime", threads=1, gate=False).analyze

    expected = runpy.run_path(shared_data.parent / "tools" / "score.py")["score"](analyze, tmp_path / "index.csv")
    summaries = evaluate_rows(read_index(tmp_path / "index.csv"), analyze).summaries
    ours = {summary.set: summary.figures for summary in summaries if summary.reader == "model"}
    our_name = {"vessels": "dice", "artery": "artery_dice", "vein": "vein_dice", "disc": "disc_dice"}
    assert ours.keys() == expected.keys() == {"DRIVE", "HRF", "PALM"}
    for name, figures in expected.items():
        assert {each: round(ours[name][our_name.get(each, each)].mean, 4) for each in figures} == figures

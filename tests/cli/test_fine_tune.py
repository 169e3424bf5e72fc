import cv2
import numpy as np
from PIL import Image

import edgeretina
from edgeretina.evaluation.metrics import dice
from edgeretina.simulate import render, sample_eye, sample_scene
from edgeretina.training import fine_tuning
from edgeretina.training.examples import locate_field


def test_one_command_adapts_a_shipped_model_and_keeps_its_other_outputs(
    command, monkeypatch, tmp_path, analyzer, small_retina
):
    """This camera's labels are wider than the model draws, and say nothing of arteries or the disc."""
    monkeypatch.setattr(fine_tuning, "STEPS", 40)
    shipped, lines = analyzer.analyze(small_retina), ["image,vessels"]
    wide = cv2.dilate(shipped.vessels.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    for turn in range(3):
        Image.fromarray(np.rot90(small_retina, turn)).save(f"{turn}.png")
        Image.fromarray(np.rot90(wide, turn)).save(f"{turn}_vessels.png")
        lines.append(f"{turn}.png,{turn}_vessels.png")
    (tmp_path / "index.csv").write_text("\n".join(lines))

    outcome = command("train", "live", "--data", "index.csv", "--out", "mine")
    assert outcome.code == 0 and "before" in outcome.stdout
    tuned, everywhere = edgeretina.Analyzer("mine/bundle").analyze(small_retina), np.ones(wide.shape, bool)
    assert edgeretina.Analyzer("mine/bundle").bundle.manifest.name == "mine"
    assert dice(tuned.vessels, wide, everywhere) > dice(shipped.vessels, wide, everywhere) + 0.05
    assert dice(tuned.disc, shipped.disc, everywhere) > 0.8
    assert (tuned.arteries == shipped.arteries)[tuned.vessels & shipped.vessels].mean() > 0.8


def test_a_folder_of_pictures_is_enough(command, tmp_path, photograph):
    (tmp_path / "camera").mkdir()
    (tmp_path / "camera/œil, 1.JPG").write_bytes(photograph)
    (tmp_path / "recipe.toml").write_text(
        f'task = "segmenter"\ndata = "none"\nminutes = 9\nsteps = 1\nteacher = "{fine_tuning.TEACHER}"'
    )
    outcome = command("train", "recipe.toml", "--photographs", "camera", "--out", "mine")
    assert outcome.code == 0 and (tmp_path / "mine/weights.safetensors").is_file()


def test_fine_tuning_needs_pictures(command):
    outcome = command("train", "live", "--out", "mine")
    assert outcome.code == 2 and "--photographs" in outcome.stderr


def test_a_phone_picture_is_cropped_to_its_lens():
    shot = render(sample_eye(), sample_scene((640, 480)))
    assert dice(locate_field(shot.image), shot.aperture > 127, np.ones((480, 640), bool)) > 0.9

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from PIL import Image

import edgeretina
from edgeretina.bundle import SHIPPED, WEIGHTS
from edgeretina.errors import OutputError
from edgeretina.training.checkpoint import load_checkpoint
from edgeretina.training.layers import freeze_norms
from edgeretina.training.networks import build_network, inherit
from edgeretina.training.prepare import choose_rows
from edgeretina.training.recipe import read_recipe
from edgeretina.training.train import train

RECIPES = SHIPPED.parents[1] / "export"
TINY = 'task = "segmenter"\ndata = "index.csv"\nminutes = 60\nsize_px = 256\npatch_px = [96]\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory, analyzer, retina):
    """Four views of the CC0 photograph, model-labelled. The test row's label is unreadable, so using it would fail."""
    folder, vessels = tmp_path_factory.mktemp("data"), analyzer.analyze(retina).vessels
    lines = ["set,split,subject,image,vessels", "own,test,t,t.png,t.png"]
    (folder / "t.png").write_bytes(b"not a picture")
    for turn in range(4):
        Image.fromarray(np.rot90(retina, turn)[::3, ::3]).save(folder / f"{turn}.png")
        Image.fromarray(np.rot90(vessels, turn)[::3, ::3]).save(folder / f"{turn}_vessels.png")
        lines.append(f"own,train,{turn // 2},{turn}.png,{turn}_vessels.png")
    (folder / "index.csv").write_text("\n".join(lines))
    return folder


def write(folder, text):
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


def same_weights(first, second):
    ours, theirs = (load_checkpoint(out / "weights.safetensors").network.state_dict() for out in (first, second))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_a_network_learns_vessels(folder, tmp_path):
    record = train(read_recipe(write(folder, TINY + "steps = 200")), tmp_path)
    assert record.step == 200 and record.validation["own vessels"] > 0.5
    assert str(folder).encode() not in (tmp_path / "weights.safetensors").read_bytes()


def test_validation_holds_out_whole_subjects(folder):
    training, validation = choose_rows(read_recipe(write(folder, TINY)))
    assert len(training) == len(validation) == 2
    assert {row.subject for row in training}.isdisjoint(row.subject for row in validation)


def test_a_killed_run_resumes_to_the_same_weights(folder, tmp_path):
    path = write(folder, TINY + "steps = 12")
    killed = """
import os, signal, sys; from pathlib import Path
from edgeretina.training import loop, recipe, train
loop.SAVE_EVERY_S = 0
train.train(recipe.read_recipe(Path(sys.argv[1])), Path(sys.argv[2]),
            on_step=lambda record, loss: record.step == 5 and os.kill(os.getpid(), signal.SIGKILL))
"""
    assert subprocess.run([sys.executable, "-c", killed, path, tmp_path / "a"]).returncode == -signal.SIGKILL
    steps = []
    train(read_recipe(path), tmp_path / "a", overwrite=True, on_step=lambda record, loss: steps.append(record.step))
    train(read_recipe(path), tmp_path / "b")
    assert steps == list(range(6, 13)) and same_weights(tmp_path / "a", tmp_path / "b")


def test_the_time_budget_ends_a_run_and_another_recipe_cannot_replace_it(folder, tmp_path):
    recipe = replace(read_recipe(write(folder, TINY)), minutes=0.005)
    assert train(recipe, tmp_path).progress >= 1
    with pytest.raises(OutputError, match="another recipe"):
        train(replace(recipe, seed=1), tmp_path)


def test_other_pictures_under_the_same_names_are_not_taken_for_a_finished_run(folder, tmp_path):
    train(read_recipe(write(folder, TINY + "steps = 1")), tmp_path / "run")
    other = shutil.copytree(folder, tmp_path / "other")
    shutil.copy(other / "1.png", other / "0.png")
    with pytest.raises(OutputError, match="other data"):
        train(read_recipe(other / "recipe.toml"), tmp_path / "run")


@pytest.mark.parametrize(
    "text",
    [
        'task = "locator"',
        'task = "gate"\nsegmenter = "{live}"',
        'task = "segmenter"\noutputs = ["vessels", "artery", "disc"]\nteacher = "{live}"\n'
        "simulated = 0.4\nplain = 0.3\npatch_px = [96]",
    ],
)
def test_each_task_lowers_its_loss(folder, tmp_path, text):
    common = '\ndata = "index.csv"\nminutes = 60\nsteps = 50\nvalidation = 0\nsize_px = 96'
    recipe, losses = read_recipe(write(folder, text.format(live=WEIGHTS / "live.safetensors") + common)), []
    train(recipe, tmp_path, on_step=lambda record, loss: losses.append(loss))
    assert np.mean(losses[-15:]) < np.mean(losses[:5])


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("lerning_rate = 1", "unknown field `lerning_rate`"),
        ("Minutes = 1", "given twice"),
        ("validation = 1.5", "validation"),
        ('outputs = ["vessels", "disc"]', "no labels for disc"),
        ("sets = { own = { weight = 0 } }", "no `train` row"),
        ("sets = { onw = { weight = 0 } }", "names 'onw'"),
        ("sets = { OWN = { weight = 0 } }", "no `train` row"),
        ('teacher = "missing.safetensors"', "missing.safetensors cannot be read"),
        ("start_from = [1]", "one path"),
        ("seed = ", "recipe.toml"),
    ],
)
def test_a_bad_recipe_is_named_before_training(folder, tmp_path, extra, message):
    with pytest.raises(edgeretina.InputError, match=message):
        train(read_recipe(write(folder, TINY + extra)), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_recipe_saved_on_windows_in_other_letter_case_is_the_same(folder):
    clean = read_recipe(write(folder, TINY + 'outputs = ["vessels"]\nsets = { Own = { weight = 2 } }'))
    text = TINY.replace('task = "segmenter"', 'Task = "SEGMENTER"').replace("index.csv", ".\\\\index.csv")
    text += 'OUTPUTS = ["Vessels"]\nSets = { Own = { Weight = 2 } }'
    (folder / "windows.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_recipe(folder / "windows.toml") == clean


def test_two_processes_under_torchrun_train_one_network(folder, tmp_path):
    path = write(folder, TINY + "steps = 40\nfrozen_norms = 0.5")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "edgeretina"]
    ended = subprocess.run([*launch, "train", path, "--out", tmp_path / "team"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.count("40 steps") == 1
    alone, team = train(read_recipe(path), tmp_path / "alone"), load_checkpoint(tmp_path / "team/weights.safetensors")
    assert not same_weights(tmp_path / "team", tmp_path / "alone")  # the second process's batches count
    assert team.record.validation["own vessels"] > 0.9 * alone.validation["own vessels"] > 0


def test_a_wider_network_starts_with_the_function_of_the_narrow_one(retina):
    narrow = load_checkpoint(WEIGHTS / "live.safetensors")
    wide = build_network(replace(narrow.record.recipe, widths=(48, 64, 64, 112))).eval()
    assert inherit(wide, narrow.network) and not inherit(narrow.network, wide)
    pixels = torch.tensor(retina[None, 300:428, 300:428]).permute(0, 3, 1, 2).float()
    torch.testing.assert_close(wide(pixels), narrow.network(pixels), atol=1e-3, rtol=1e-3)


def test_frozen_normalisation_trains_the_network_that_is_exported(retina):
    network = load_checkpoint(WEIGHTS / "live.safetensors").network
    pixels = torch.tensor(retina[None, 300:428, 300:428]).permute(0, 3, 1, 2).float()
    exported = network(pixels)
    freeze_norms(network.train())
    torch.testing.assert_close(network(pixels), exported, atol=1e-3, rtol=1e-3)


def test_the_shipped_recipes_made_the_shipped_weights():
    for weights in WEIGHTS.glob("*.safetensors"):
        recipe, stored = read_recipe(RECIPES / f"{weights.stem}.toml"), load_checkpoint(weights).record.recipe
        assert (recipe.minutes, recipe.size_px, recipe.sets) == (stored.minutes, stored.size_px, stored.sets)


def test_a_damaged_or_newer_checkpoint_is_refused(tmp_path):
    whole = (WEIGHTS / "live.safetensors").read_bytes()
    version = json.dumps('"format_version":1')[1:-1].encode()
    for content, message in [(whole[:-9], "not a whole"), (whole.replace(version, version[:-1] + b"9"), "newer")]:
        (tmp_path / "weights").write_bytes(content)
        with pytest.raises(edgeretina.ModelError, match=message):
            load_checkpoint(tmp_path / "weights")

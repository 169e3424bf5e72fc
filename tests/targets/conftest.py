import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeretina
from edgeretina.bundle import WEIGHTS, Bundle
from edgeretina.evaluation.metrics import dice
from edgeretina.export.export import VARIANTS, export_bundle


@pytest.fixture(scope="session")
def project():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """`live` for every target and precision, from no data set. Making it runs each one's parity check."""
    out = tmp_path_factory.mktemp("everything")
    export_bundle({"segmenter": WEIGHTS / "live.safetensors"}, out, VARIANTS)
    return Bundle.open(out)


@pytest.fixture(scope="session")
def photograph(tmp_path_factory, retina):
    path = tmp_path_factory.mktemp("photograph") / "eye.png"
    Image.fromarray(retina).save(path)
    return path


@pytest.fixture
def agreement_with_native(tmp_path, photograph):
    """Dice between the vessels that another Python finds in the photograph, and those that its backend finds here."""

    def measure(python, backend="onnxruntime", env=None):
        out = tmp_path / "other"
        command = [*python, "-c", "from edgeretina.cli import main; main()", "run", photograph]
        subprocess.run([*command, "--out", out, "--backend", backend], cwd=tmp_path, env=env, check=True)
        mask = out / json.loads((out / "results.jsonl").read_text())["files"]["vessels"]
        found = np.array(Image.open(mask).convert("1"))
        return dice(found, edgeretina.Analyzer(backend=backend).analyze(photograph).vessels, np.ones_like(found))

    return measure


@pytest.fixture(scope="session")
def wheel(tmp_path_factory, project):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, project], check=True)
    return next(folder.iterdir())

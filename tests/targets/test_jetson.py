"""The scripts for a Jetson, with a test pattern for its camera and a double for its TensorRT."""

import json
import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def jetpack_6(tmp_path_factory, project):
    """A home in which setup.sh has run, on JetPack 6's Python and NumPy and the last ONNX Runtime for them."""
    home = tmp_path_factory.mktemp("home")
    python, system = shutil.which("python3.10"), home / "system"
    environment = os.environ | {"PYENV_VERSION": "3.10"}
    assert python and not subprocess.run([python, "-V"], env=environment).returncode, "needs python3.10"
    packages = ["numpy<2", "onnxruntime==1.23.*", "polygraphy"]
    subprocess.run([python, "-m", "pip", "install", "-q", "--target", system, *packages], env=environment, check=True)
    shutil.copy(project / "tests/backends/double/tensorrt.py", system)
    environment |= {"PYTHON": python, "PYTHONPATH": str(system), "XDG_CACHE_HOME": str(home / "cache")}
    subprocess.run([project / "runtime/jetson/setup.sh", home / ".local/share/edgeretina"], env=environment, check=True)
    return home, environment


def test_set_up_builds_the_engines_and_leaves_numpy_1_alone(jetpack_6):
    home, _ = jetpack_6
    assert len(list((home / "cache").rglob("*.engine"))) == 3
    assert not list(home.glob(".local/share/edgeretina/lib/*/site-packages/numpy"))


def test_python_3_10_with_onnx_runtime_1_23_gives_the_same_masks(jetpack_6, agreement_with_native):
    home, environment = jetpack_6
    python = [home / ".local/share/edgeretina/bin/python"]
    assert agreement_with_native(python, env=environment) > 0.99
    version = [*python, "-c", "import edgeretina, onnxruntime; print(onnxruntime.__version__)"]
    assert subprocess.check_output(version, env=environment).startswith(b"1.23.")


def test_the_services_command_takes_a_gstreamer_source_through_to_masks(jetpack_6, project, photograph):
    home, environment = jetpack_6
    unit = (project / "runtime/jetson/edgeretina.service").read_text()
    start = unit.replace("\\\n", "").partition("ExecStart=")[2].splitlines()[0]
    start = start.replace("%h", str(home)).replace("%%", "%").replace("$$", "$")
    source = (
        f"filesrc location={photograph} ! pngdec ! imagefreeze is-live=true num-buffers=50 ! videoconvert "
        "! video/x-raw,framerate=10/1"
    )
    subprocess.run(start, shell=True, env=environment | {"SOURCE": source}, check=True, timeout=120)
    (results,) = home.glob("edgeretina/*/results.jsonl")
    records = [json.loads(line) for line in results.read_text().splitlines()]
    assert len(records) > 1 and all(each["backend"] == "tensorrt" and each["files"]["vessels"] for each in records)


def test_systemd_reads_the_unit(project, tmp_path):
    verify = ["systemd-analyze", "--user", "verify", project / "runtime/jetson/edgeretina.service"]
    done = subprocess.run(verify, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0 and "edgeretina.service" not in done.stderr, done.stderr


def test_set_up_names_a_missing_tensorrt(project, tmp_path):
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run([project / "runtime/jetson/setup.sh", tmp_path], env=environment, capture_output=True)
    assert done.returncode and b"apt install nvidia-jetpack" in done.stderr

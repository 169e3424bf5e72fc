"""Other processors, under emulation. It shows that their results are right, and nothing about their speed."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from edgeretina.evaluation.metrics import dice
from edgeretina.media.resize import resize

# ONNX Runtime crashes on import unless this file describes an Arm processor.
CPUINFO = (
    "processor\t: {}\nFeatures\t: fp asimd fphp asimdhp asimdrdm asimddp\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x4\nCPU part\t: 0xd0b\nCPU revision\t: 1\n\n"
)
SEGMENT_CROP = """
import edgeretina, numpy
numpy.save("vessels.npy", edgeretina.Analyzer(backend="onnxruntime")._segmenter(numpy.load("crop.npy"))["vessels"])
"""
SHORT_DEMO = """
import pathlib, shutil
from edgeretina import cli
from edgeretina.batch import sample

def first_runs_inputs(scratch, simulate=sample.sample_inputs):
    inputs = simulate(scratch)
    source, target = ("inputs", scratch) if pathlib.Path("inputs").exists() else (scratch, "inputs")
    shutil.copytree(source, target, dirs_exist_ok=True)
    return inputs

sample.FRAME_COUNT, sample.sample_inputs = 4, first_runs_inputs
cli.main()
"""


@pytest.fixture(scope="module")
def arm_python(tmp_path_factory, wheel):
    """Debian 12's arm64 Python with the wheel installed. The machine's own packages are not touched."""
    folder = tmp_path_factory.mktemp("aarch64")
    root = folder / "root"
    for part in ("state/lists/partial", "cache/archives/partial", "root/proc"):
        (folder / part).mkdir(parents=True)
    (folder / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures::": "arm64",
        "Dir::State": folder / "state",
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder / "cache",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"])  # a third party's list may have no arm64, which does no harm
    subprocess.run(
        [*apt, "install", "--download-only", "--no-install-recommends", "python3.11", "libstdc++6"], check=True
    )
    for package in (folder / "cache/archives").glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, root], check=True)
    (root / "proc/cpuinfo").write_text("".join(map(CPUINFO.format, range(os.cpu_count()))))
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28", "_2_35")]
    target = ["--target", root / "usr/lib/python3/dist-packages", "--python-version=3.11", "--only-binary=:all:"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *target, *platforms, wheel], check=True)
    return ["qemu-aarch64-static", "-cpu", "cortex-a76", "-L", root, root / "usr/bin/python3.11", "-I"]


def test_the_segmenter_on_aarch64_gives_x86s_mask_for_the_same_pixels(arm_python, analyzer, retina, tmp_path):
    segmenter = analyzer.bundle.manifest.segmenter
    np.save(tmp_path / "crop.npy", resize(retina, (segmenter.size_px, segmenter.size_px)))
    masks = []
    for python in (arm_python, [sys.executable]):
        subprocess.run([*python, "-c", SEGMENT_CROP], cwd=tmp_path, check=True)
        masks.append(np.load(tmp_path / "vessels.npy") >= segmenter.thresholds["vessels"])
    assert dice(*masks, np.ones_like(masks[0])) > 0.99


def test_the_wheel_on_aarch64_gives_x86s_masks(arm_python, agreement_with_native):
    """OpenCV's resize rounds differently on Arm, so here the graphs do not get quite the same pixels."""
    assert agreement_with_native(arm_python) > 0.98


def test_the_wheel_on_aarch64_runs_the_demo_with_x86s_masks(arm_python, tmp_path):
    """With a shorter clip, since a frame takes seconds. Arm simulates other pixels, so x86 takes its files."""
    outcomes = []
    for name, python in {"arm": arm_python, "x86": [sys.executable]}.items():
        subprocess.run(
            [*python, "-c", SHORT_DEMO, "demo", "--backend", "onnxruntime", "--out", name], cwd=tmp_path, check=True
        )
        records = [json.loads(line) for line in (tmp_path / name / "results.jsonl").read_text().splitlines()]
        files = [each["files"]["vessels"] for each in records if each["accepted"]]
        outcomes.append((files, np.vstack([Image.open(tmp_path / name / file).convert("1") for file in files])))
    (arm_files, arm), (x86_files, x86) = outcomes
    assert arm_files == x86_files and dice(arm, x86, np.ones_like(arm)) > 0.95


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_a_cpu_without_vnni_gives_the_same_masks(agreement_with_native, backend):
    """oneDNN can be told to keep to AVX2; ONNX Runtime has to be put on an emulated Haswell."""
    emulator = ["qemu-x86_64-static", "-cpu", "Haswell"] if backend == "onnxruntime" else []
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert agreement_with_native([*emulator, sys.executable], backend, env=environment) > 0.99

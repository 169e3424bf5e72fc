"""TensorRT-RTX parses and builds without a GPU. It is another product than TensorRT, so this checks the graphs only."""

import ast
import os
import subprocess
import sys

import pytest
import tensorrt_rtx_bindings

from edgeretina.bundle import SHIPPED, Bundle

BUILD = """
import pathlib, sys, tensorrt_rtx_bindings
sys.modules["tensorrt"] = sys.modules["tensorrt_rtx"] = tensorrt_rtx_bindings
from edgeretina.backends.tensorrt import build_engine
for path in sys.argv[1:]:
    print("built", len(build_engine(pathlib.Path(path).read_bytes())))
"""


def build(paths):
    environment = os.environ | {"POLYGRAPHY_USE_TENSORRT_RTX": "1"}
    return subprocess.run([sys.executable, "-c", BUILD, *paths], env=environment, capture_output=True, text=True)


def test_every_graph_for_tensorrt_builds(everything):
    shipped = [Bundle.open(path.parent) for path in SHIPPED.glob("*/manifest.json")]
    by_hash = {
        stored.sha256: bundle.folder / stored.file
        for bundle in (everything, *shipped)
        for variants in bundle.manifest.graphs.values()
        for name, stored in variants.items()
        if name.startswith("tensorrt")
    }
    done = build(by_hash.values())
    assert done.returncode == 0 and done.stdout.count("built ") == len(by_hash) >= 9, done.stdout + done.stderr


def test_the_cpus_graph_is_refused():
    done = build([SHIPPED / "live/locator.int8.onnx"])
    assert done.returncode and "parse" in done.stderr


@pytest.mark.parametrize("name", ["Runtime", "ICudaEngine", "IExecutionContext"])
def test_the_double_has_no_method_that_the_real_bindings_lack(project, name):
    double = ast.parse((project / "tests/backends/double/tensorrt.py").read_text())
    (kind,) = (each for each in double.body if getattr(each, "name", None) == name)
    assert all(hasattr(getattr(tensorrt_rtx_bindings, name), method.name) for method in kind.body)

"""Nothing leaves the device. strace sees the system calls of native code and of child processes too."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

EDGERETINA = Path(sys.executable).with_name("edgeretina")
NO_ROUTE_OUT = ["unshare", "--map-root-user", "--net"]
LIBRARY = """
import sys, edgeretina
assert edgeretina.Analyzer(backend=sys.argv[1]).analyze("eye.jpg").vessels.any()
"""
SHORT_DEMO = """
import edgeretina.batch.sample, edgeretina.cli
edgeretina.batch.sample.FRAME_COUNT = 2
edgeretina.cli.main()
"""


@pytest.fixture
def traces_of(tmp_path, retina):
    """Runs a program as a new user would, and gives its internet sockets and what it left in its home and /tmp."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    if not shutil.which("unshare") or subprocess.run([*NO_ROUTE_OUT, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, so that a failure of this test sends nothing")
    home, log = tmp_path / "home", tmp_path / "calls.log"
    home.mkdir()
    Image.fromarray(retina).save(tmp_path / "eye.jpg")
    # Nothing is inherited: CI=true, or an opt-out that this process has set, would silence the runtimes for us.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=socket", "--output", log]

    def trace(*arguments):
        subprocess.run([*NO_ROUTE_OUT, *strace, *arguments], cwd=tmp_path, env=environment, check=True, timeout=300)
        sockets = [line for line in log.read_text().splitlines() if "AF_INET" in line]
        return sockets, [path.relative_to(home).as_posix() for path in home.rglob("*")]

    return trace


def test_the_watch_sees_a_socket_and_a_file(traces_of):
    program = "import pathlib, socket; socket.socket(); (pathlib.Path.home() / '.id').touch()"
    sockets, files = traces_of(sys.executable, "-c", program)
    assert len(sockets) == 1 and files == [".id"]


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(
    "program",
    [
        (sys.executable, "-c", LIBRARY),
        (EDGERETINA, "run", "eye.jpg", "--backend"),
        (sys.executable, "-c", SHORT_DEMO, "demo", "--backend"),
    ],
    ids=["library", "run", "demo"],
)
def test_no_internet_socket_and_no_device_id(traces_of, program, backend):
    assert traces_of(*program, backend) == ([], [])

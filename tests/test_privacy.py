"""Nothing leaves the device. strace sees the system calls of native code and of child processes too."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import typer
from PIL import Image

from edgeretina.cli import app
from edgeretina.media.video_writer import encode_frame, write_video

NO_ROUTE_OUT = ["unshare", "--map-root-user", "--net"]
BACKENDS = ("onnxruntime", "openvino")
ON_EACH_BACKEND = [
    "run eye.jpg clip.webm --measure",
    "demo",
    "exam clip.webm",
    "evaluate index.csv",
    "bench --source eye.jpg --model live --frames 2 --paced 0",
]
# `doctor` loads every backend, and `export` checks its ONNX graphs on both.
ONCE = ["doctor", "train recipe.toml --out trained", "export live --out exported --also openvino-int8"]

LIBRARY = """
import sys, edgeretina
assert edgeretina.Analyzer(backend=sys.argv[1]).analyze("eye.jpg").vessels.any()
"""
# One process runs many commands, since loading takes most of the time. Each does all of its work, on fewer pictures.
COMMANDS = """
import sys, edgeretina.batch.sample, edgeretina.cli
edgeretina.batch.sample.FRAME_COUNT = 2
for command in sys.argv[1:]:
    if command.startswith("export"):
        import edgeretina.export.pictures as pictures
        few = lambda self, *arguments, **options: make(self, (), dict.fromkeys(edgeretina.manifest.ROLES, 8), seed=0)
        make, pictures.Pictures.__init__ = pictures.Pictures.__init__, few
    assert not edgeretina.cli.app(command.split(), standalone_mode=False), command
"""
# A camera of the test's own on loopback. It answers, but with no picture.
NAMED_SOURCE = """
import fcntl, http.server, socket, struct, threading, edgeretina.cli
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sh22x", b"lo", 1))  # SIOCSIFFLAGS: up
http.server.HTTPServer.server_bind = lambda self: self.socket.bind(self.server_address)  # without looking up its name
camera = http.server.HTTPServer(("127.0.0.1", 8554), http.server.BaseHTTPRequestHandler)
threading.Thread(target=camera.serve_forever, daemon=True).start()
edgeretina.cli.app(["run", "http://127.0.0.1:8554/eye", "--backend", "onnxruntime"], standalone_mode=False)
"""


@pytest.fixture
def traces_of(tmp_path, retina, analyzer):
    """Runs Python as a new user would, and gives its calls on internet sockets and the files in its home and /tmp."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    if not shutil.which("unshare") or subprocess.run([*NO_ROUTE_OUT, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, so that a failure of this test sends nothing")
    home, log = tmp_path / "home", tmp_path / "calls.log"
    home.mkdir()
    write_inputs(tmp_path, retina[::2, ::2], analyzer)
    # Nothing is inherited: CI=true, or an opt-out that this process has set, would silence the runtimes for us.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
    environment["OMP_NUM_THREADS"] = "1"
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=socket,connect,sendto", "--output", log]

    def trace(program, *arguments):
        command = [*NO_ROUTE_OUT, *strace, sys.executable, "-c", program, *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=600)
        calls = [line for line in log.read_text().splitlines() if "AF_INET" in line]
        return calls, [path.relative_to(home).as_posix() for path in home.rglob("*") if not path.is_dir()]

    return trace


def write_inputs(folder, eye, analyzer):
    for name in ("eye.jpg", "other.jpg"):
        Image.fromarray(eye).save(folder / name, quality=95)
    Image.fromarray(analyzer.analyze(eye).vessels).save(folder / "vessels.png")
    with write_video(folder / "clip.webm", (512, 512)) as video:
        for index in range(4):
            video.write(encode_frame(eye, (512, 512), quality=95), index / 30)
    (folder / "index.csv").write_text("split,image,vessels\ntrain,eye.jpg,vessels.png\ntest,other.jpg,vessels.png\n")
    (folder / "recipe.toml").write_text(
        'task = "segmenter"\ndata = "index.csv"\nminutes = 9\nsteps = 1\nvalidation = 0\nsize_px = 128\npatch_px = [64]'
    )


def test_the_watch_sees_a_socket_and_a_file(traces_of):
    calls, files = traces_of("import pathlib, socket; socket.socket(); (pathlib.Path.home() / '.id').touch()")
    assert len(calls) == 1 and files == [".id"]


def test_every_command_is_watched():
    assert {command.split()[0] for command in ON_EACH_BACKEND + ONCE} == set(typer.main.get_command(app).commands)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_library_opens_no_internet_socket_and_writes_no_device_id(traces_of, backend):
    assert traces_of(LIBRARY, backend) == ([], [])


@pytest.mark.parametrize(
    "commands",
    [*([f"{command} --backend {backend}" for command in ON_EACH_BACKEND] for backend in BACKENDS), ONCE],
    ids=[*BACKENDS, "doctor, train and export"],
)
def test_no_command_opens_an_internet_socket_or_writes_a_device_id(traces_of, commands):
    assert traces_of(COMMANDS, *commands) == ([], [])


def test_a_named_source_is_the_only_address_reached(traces_of):
    calls, files = traces_of(NAMED_SOURCE)
    reached = {tuple(re.findall(r'htons\((\d+)\)|"(.*?)"', call)) for call in calls if "socket(" not in call}
    assert (reached, files) == ({(("8554", ""), ("", "127.0.0.1"))}, [])

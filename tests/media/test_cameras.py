"""Against real servers on loopback: GStreamer's for RTSP, and ffmpeg's for HTTP-MJPEG."""

import base64
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgeretina.errors import SourceError
from edgeretina.media.sources import open_frames

pytestmark = pytest.mark.usefixtures("no_thread_left")


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start_server(*command):
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        return servers[-1]

    yield start_server
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def serve_rtsp(start):
    def serve(port=0):
        python = Path("/usr/bin/python3")
        server = python.exists() and start(python, Path(__file__).with_name("rtsp_server.py"), str(port))
        if not server or not (line := server.stdout.readline()):
            pytest.skip("needs GStreamer's RTSP server; see tests/apt-packages.txt")
        return server, int(line)

    return serve


@pytest.fixture
def serve_mjpeg(start, ffmpeg):
    def serve(port=0):
        with socket.create_server(("127.0.0.1", port)) as vacant:
            port = vacant.getsockname()[1]
        command = "ffmpeg -nostdin -f lavfi -i color=red:160x120:r=30,realtime -f mpjpeg -listen 1"
        server = start(*command.split(), f"http://127.0.0.1:{port}")
        # It serves one client only, so a trial connection would use it up.
        while f"0100007F:{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
            assert server.poll() is None
            time.sleep(0.02)
        return server, port

    return serve


@pytest.fixture(params=["rtsp", "http"])
def camera(request):
    """A way to start the server, and its URL for a port."""
    serve = request.getfixturevalue("serve_rtsp" if request.param == "rtsp" else "serve_mjpeg")
    return serve, f"{request.param}://nurse:hunter2@127.0.0.1:{{}}/eye".format


def test_a_slow_reader_skips_frames_and_a_restarted_server_is_rejoined(camera):
    serve, url = camera
    server, port = serve()
    with closing(open_frames(url(port))) as frames:
        seen = [next(frames)]
        time.sleep(0.4)
        seen.append(next(frames))
        server.kill()
        server.wait()
        serve(port)
        seen += islice(frames, 6)

    assert seen[0].frame.rgb()[60, 80].tolist() == pytest.approx([255, 0, 0], abs=20)
    assert len(seen) == 8
    assert seen[1].dropped > 0
    for earlier, later in pairwise(seen):
        assert later.index == earlier.index + 1 + later.dropped
        assert later.timestamp_s > earlier.timestamp_s


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "stalls"])
def test_a_lost_server_ends_in_an_error_without_the_password(camera, capfd, fate):
    serve, url = camera
    server, port = serve()
    frames = open_frames(url(port), timeout_s=2)
    next(frames)
    server.send_signal(fate)
    with pytest.raises(SourceError, match=f"127.0.0.1:{port}/eye: no frame for 2 s") as caught:
        list(frames)
    assert "hunter2" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])


def test_a_program_may_end_with_its_stream_still_open(serve_mjpeg):
    program = (
        "import sys; from edgeretina.media.sources import open_frames; kept = open_frames(sys.argv[1]); next(kept)"
    )
    subprocess.run([sys.executable, "-c", program, f"http://127.0.0.1:{serve_mjpeg()[1]}"], check=True, timeout=60)


def test_a_wrong_password_is_an_error_that_does_not_repeat_it(serve_rtsp, capfd):
    url = f"rtsp://nurse:letmein@127.0.0.1:{serve_rtsp()[1]}/eye?token=letmein"
    with pytest.raises(SourceError, match="check the address and the password") as caught:
        next(open_frames(url))
    assert "letmein" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])


@pytest.mark.usefixtures("start")
def test_a_recording_behind_a_url_is_not_replayed_for_ever(ffmpeg, tmp_path):
    ffmpeg("-f lavfi -i color=red:64x48:d=0.2 -movflags +faststart", tmp_path / "clip.mp4")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(SourceError, match="download it"):
            next(open_frames(f"http://127.0.0.1:{server.server_port}/clip.mp4"))


@pytest.mark.usefixtures("start")
def test_a_phone_that_asks_for_a_password_and_then_turns_on_its_side(patch):
    class Phone(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"nurse:hunter@2").decode():
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="eye"\r\n\r\n')
                return
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n")
            with suppress(ConnectionError):
                while True:
                    jpeg = cv2.imencode(".jpg", np.rot90(patch) if turned.is_set() else patch)[1].tobytes()
                    self.wfile.write(
                        b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(0.02)

    turned = threading.Event()
    with HTTPServer(("127.0.0.1", 0), Phone) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        with closing(open_frames(f"http://nurse:hunter%402@127.0.0.1:{server.server_port}/video")) as frames:
            assert next(frames).frame.size_wh == (303, 201)
            turned.set()
            assert any(timed.frame.size_wh == (201, 303) for timed in islice(frames, 50))
        server.shutdown()


@pytest.mark.parametrize(("source", "name"), [(63, "camera 63"), ("63", "camera 63"), ("/dev/video63", "/dev/video63")])
def test_a_missing_camera_is_named(source, name):
    with pytest.raises(SourceError, match=f"{name}.*plugged in"):
        next(open_frames(source))

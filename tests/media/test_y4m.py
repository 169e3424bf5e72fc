import os
import sys
from contextlib import ExitStack

import pytest

from edgeretina.errors import InputError, SourceError
from edgeretina.media.sources import is_live, open_frames

pytestmark = pytest.mark.usefixtures("no_thread_left")

HEADER, FRAME = b"YUV4MPEG2 W4 H2 F10:1\n", b"FRAME\n" + bytes(12)


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


@pytest.fixture
def redirect(tmp_path, monkeypatch):
    with ExitStack() as files:

        def to_stdin(content):
            (tmp_path / "in.y4m").write_bytes(content)
            monkeypatch.setattr(sys, "stdin", files.enter_context((tmp_path / "in.y4m").open()))

        yield to_stdin


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p"])
def test_a_redirected_file_gives_every_frame(ffmpeg, redirect, patch, difference, pixel_format):
    command = f"-f rawvideo -pix_fmt rgb24 -s 303x201 -r 20 -i - -pix_fmt {pixel_format} -f yuv4mpegpipe -"
    redirect(ffmpeg(command, input=patch.tobytes() * 5))
    frames = list(open_frames("-"))
    assert not is_live("-")
    assert [timed.timestamp_s for timed in frames] == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])
    assert difference(frames[-1].frame.rgb(), patch) < 1.5


def test_a_pipe_ends_on_its_newest_frame_and_accounts_for_the_rest(pipe):
    pipe.write(HEADER + FRAME * 49 + b"YUV4MPEG2 W6 H2 F10:1 Cmono\n" + FRAME)
    pipe.close()
    frames = list(open_frames("-"))
    assert is_live("-")
    assert (frames[-1].index, frames[-1].frame.size_wh) == (49, (6, 2))
    assert sum(1 + timed.dropped for timed in frames) == 50


def test_a_silent_writer_is_an_error(pipe):
    pipe.write(HEADER + FRAME)
    frames = open_frames("-", timeout_s=0.1)
    assert next(frames).index == 0
    with pytest.raises(SourceError, match="stalled"):
        next(frames)


def test_ctrl_c_does_not_wait_for_a_silent_writer(pipe):
    pipe.write(HEADER + FRAME)
    frames = open_frames("-", timeout_s=3600)
    next(frames)
    with pytest.raises(KeyboardInterrupt):
        frames.throw(KeyboardInterrupt())


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (b"", InputError, "empty"),
        (b"\xff\xd8\x1b[2J", InputError, "not 8-bit 4:2:0 Y4M"),
        (b"YUV4MPEG2 W4 H2 C444\n", InputError, "-pix_fmt yuv420p"),
        (b"YUV4MPEG2 W-4 H2\n", InputError, "not 8-bit"),
        (b"YUV4MPEG2 W99999 H99999\n", InputError, "250 megapixels"),
        (HEADER, SourceError, "before its first frame"),
        (HEADER + FRAME * 2 + FRAME[:-1], SourceError, "after 2 frames"),
    ],
)
def test_bad_input_is_explained(redirect, content, error, message):
    redirect(content)
    with pytest.raises(error, match=message):
        list(open_frames("-"))

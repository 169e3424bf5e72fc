import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgeretina.errors import InputError
from edgeretina.media.sources import display_name, is_live, open_frames


@pytest.mark.parametrize("name", ["eye.BMP", "no suffix"])
def test_a_photograph_is_one_frame_without_a_time(tmp_path, patch, name):
    Image.fromarray(patch).save(tmp_path / name, "BMP")
    (timed,) = open_frames(tmp_path / name)
    assert (timed.index, timed.timestamp_s, timed.dropped) == (0, None, 0)
    assert np.array_equal(timed.frame.rgb(), patch)


def test_a_generator_may_refill_one_buffer():
    def refill(buffer):
        for level in range(3):
            buffer[:] = level
            yield buffer

    frames = list(open_frames(refill(np.empty((4, 4, 3), np.uint8))))
    assert [(timed.index, timed.frame.rgb().max()) for timed in frames] == [(0, 0), (1, 1), (2, 2)]


def test_an_array_is_a_source_only_if_it_holds_many_pictures(patch):
    assert len(list(open_frames(np.stack([patch, patch])))) == 2
    with pytest.raises(InputError, match="list of pictures"):
        next(open_frames(patch))


def test_text_and_named_pipes_are_not_videos(tmp_path):
    (tmp_path / "notes.txt").write_text("left eye, dilated\n" * 500)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in ("notes.txt", "not a video"), ("pipe", "not a file"):
        with pytest.raises(InputError, match=cause):
            next(open_frames(tmp_path / name))


def test_other_protocols_are_refused():
    with pytest.raises(InputError, match="rtsp"):
        next(open_frames("file:///nowhere.mp4"))


@pytest.mark.parametrize(
    ("source", "name", "live"),
    [
        (0, "camera 0", True),
        ("/dev/video2", "/dev/video2", True),
        (Path("0"), "0", False),
        ("eyes/a@b=c.mp4", "eyes/a@b=c.mp4", False),
        ("C:\\eyes\\a@2x.png", "C:\\eyes\\a@2x.png", False),
        ("nurse:hunter2@phone:8554/eye", "***@phone:8554/eye", False),
        ("phone:8080/video?p=hunter2", "phone:8080/video?p=***", False),
        ("phone/user=nurse_password=hunter2", "phone/user=***", False),
        ([], "frames", False),
        ("http://phone:8080/?action=stream", "http://phone:8080/?action=stream", True),
        ("RTSP://nurse:hunter2@phone/eye", "RTSP://***@phone/eye", True),
        ("rtsp://nurse:hun@ter/2#@phone/eye", "rtsp://***@phone/eye", True),
        ("http://phone/v?channel=2&p=hunter2", "http://phone/v?channel=2&p=***", True),
        ("http://phone/v?p=hun@ter2", "http://***", True),
        ("rtsp://phone/user=nurse_password=hunter2_channel=1", "rtsp://phone/user=***", True),
        ("rtsp://phone/channel=1_password=hunter2", "rtsp://phone/channel=***", True),
    ],
)
def test_names_hide_secrets(source, name, live):
    assert (display_name(source), is_live(source)) == (name, live)


def test_a_file_that_only_looks_like_an_address_keeps_its_name(tmp_path):
    (path := tmp_path / "10:30@clinic.jpg").touch()
    assert display_name(path) == str(path)


def test_a_url_that_lost_a_slash_still_hides_its_password():
    assert display_name(Path("rtsp://nurse:hunter2@camera/eye")) == "rtsp://***@camera/eye"

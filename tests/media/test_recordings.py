import os
import select
import shutil
import socket

import numpy as np
import pytest

from edgeretina.errors import InputError
from edgeretina.media.sources import open_frames, video_facts

CODECS = {
    "mp4": "-c:v libx264 -preset veryfast -crf 12 -pix_fmt yuv420p -movflags +faststart",
    "avi": "-c:v mjpeg -q:v 2",
    "webm": "-c:v libvpx -deadline realtime -b:v 2M",
}


@pytest.fixture(scope="module")
def picture(patch):
    return patch[:96, :128]


@pytest.fixture(scope="module")
def encode(ffmpeg, picture):
    """30 frames at 30 frames/s. The noise spreads the file's bytes over all of them."""
    clip = (picture + np.random.default_rng(0).integers(-3, 1, (30, 96, 128, 1))).clip(0).astype(np.uint8)

    def write(path, options):
        ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s 128x96 -r 30 -i - {options}", path, input=clip.tobytes())
        return path

    return write


@pytest.fixture(scope="module")
def clips(encode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {suffix: encode(folder / f"clip.{suffix}", options) for suffix, options in CODECS.items()}


@pytest.mark.parametrize("suffix", CODECS)
def test_every_frame_arrives_with_its_time(clips, picture, difference, suffix):
    frames = list(open_frames(clips[suffix]))
    assert [(timed.index, timed.dropped) for timed in frames] == [(index, 0) for index in range(30)]
    assert [timed.timestamp_s for timed in frames] == pytest.approx(np.arange(30) / 30, abs=1e-3)
    assert difference(frames[0].frame.rgb(), picture) < 4
    assert video_facts(clips[suffix]) == (30, 30)


@pytest.mark.parametrize("name", ["левый глаз 100%d.MP4", "http:clip.mp4", "no suffix", os.fsdecode(b"\xe9.mp4")])
def test_awkward_names(clips, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert len(list(open_frames(shutil.copy(clips["mp4"], name)))) == 30


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_as_a_player_shows_it(ffmpeg, clips, difference, tmp_path, degrees):
    path = tmp_path / "portrait.mov"
    movie = clips["mp4"].read_bytes()
    cosine, sine = (round(turn(np.radians(degrees))) << 16 for turn in (np.cos, np.sin))
    matrix_at = movie.index(b"tkhd") + 44  # ffmpeg's option for this differs between versions
    path.write_bytes(
        movie[:matrix_at] + np.array([cosine, sine, 0, -sine, cosine], ">i4").tobytes() + movie[matrix_at + 20 :]
    )
    shown = np.frombuffer(ffmpeg("-i", path, *["-frames", "1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]), np.uint8)
    shape = (96, 128, 3) if degrees == 180 else (128, 96, 3)
    assert difference(next(open_frames(path)).frame.rgb(), shown.reshape(shape)) < 2


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_variable_frame_rate_keeps_true_times(encode, tmp_path, suffix):
    path = encode(tmp_path / f"uneven.{suffix}", f"-vf select='lt(n,9)+not(mod(n,7))' -fps_mode vfr {CODECS[suffix]}")
    expected = np.array([*range(9), 14, 21, 28]) / 30
    assert [timed.timestamp_s for timed in open_frames(path)] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["bare.mjpeg", "bare.avi"])
def test_jpegs_in_a_row_are_a_video_and_not_one_photograph(encode, tmp_path, name):
    assert len(list(open_frames(encode(tmp_path / name, "-f mjpeg")))) == 30


def test_a_trimmed_video_is_not_called_broken(ffmpeg, clips, tmp_path):
    ffmpeg("-ss 0.5 -i", clips["mp4"], "-c", "copy", tmp_path / "trimmed.mp4")
    assert len(list(open_frames(tmp_path / "trimmed.mp4"))) == 15


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_longer_sound_is_no_break_and_hides_none(encode, tmp_path, suffix):
    path = encode(tmp_path / f"sound.{suffix}", f"-f lavfi -i sine=d=2:r=8000 {CODECS[suffix]}")
    assert len(list(open_frames(path))) == 30
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="truncated"):
        list(open_frames(path))


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_broken_video_gives_its_good_frames_and_then_an_error(clips, tmp_path, capfd, suffix, zero_filled):
    whole = clips[suffix].read_bytes()
    path = tmp_path / f"broken.{suffix}"
    path.write_bytes(whole[: len(whole) * 2 // 3].ljust(len(whole) * zero_filled, b"\0"))
    frames = []
    with pytest.raises(InputError, match=r"broken.*truncated or damaged") as caught:
        frames.extend(open_frames(path))
    assert 5 < len(frames) < 30
    assert f"first {len(frames)} frames" in str(caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"<html>", "not a video")])
def test_the_cause_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.mp4.*{cause}"):
        list(open_frames(tmp_path / "bad.mp4"))


def test_frames_over_the_limit_are_refused_before_the_first(clips, monkeypatch):
    monkeypatch.setattr("edgeretina.media.recordings.MAX_PIXELS", 128 * 96 - 1)
    with pytest.raises(InputError, match=r"clip\.mp4.*megapixels"):
        next(open_frames(clips["mp4"]))


@pytest.mark.parametrize("name", ["posing.mp4", "posing.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"],
    ids=["hls", "concat"],
)
def test_a_playlist_does_not_reach_the_network(tmp_path, playlist, name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / name).write_text(playlist.format(f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"))
        with pytest.raises(InputError):
            list(open_frames(tmp_path / name))
        assert not select.select([listener], [], [], 0)[0]

import numpy as np
import pytest

from edgeretina.media.sources import open_frames
from edgeretina.media.video_writer import encode_frame, write_video


def round_trip(path, size_wh, pictures, timestamps_s):
    with write_video(path, size_wh) as video:
        for picture, timestamp_s in zip(pictures, timestamps_s, strict=True):
            video.write(encode_frame(picture, size_wh), timestamp_s)
    read = list(open_frames(path))
    return [timed.frame.rgb().astype(int) for timed in read], [round(timed.timestamp_s * 1000) for timed in read]


@pytest.mark.parametrize(
    ("timestamps_s", "expected_ms"),
    [
        ([0, 0.033, 0.1, 0.11, 70.0], [0, 33, 100, 110, 70_000]),
        ([5000.0, 5000.04], [0, 40]),
        ([1, 1.05, 1.05, 0.2, 0.3], [0, 50, 100, 150, 250]),
        ([0], [0]),
    ],
    ids=["variable rate", "late start", "clock stands and steps back", "one frame"],
)
def test_frames_keep_their_times(tmp_path, retina, timestamps_s, expected_ms):
    pictures = [retina[::16, ::16]] * len(timestamps_s)
    assert round_trip(tmp_path / "a.webm", (64, 64), pictures, timestamps_s)[1] == expected_ms


def test_colours_survive_and_another_size_is_fitted_between_bars(tmp_path):
    colour = (230, 40, 90)
    pictures = [np.full((*shape, 3), colour, np.uint8) for shape in [(61, 121), (200, 200)]]
    (first, second), _ = round_trip(tmp_path / "a.webm", (121, 61), pictures, [0, 1])
    assert first.shape == second.shape == (61, 121, 3)
    assert np.abs(first - colour).max() <= 6
    assert np.abs(second[30, 60] - colour).max() <= 6
    assert second[:, :20].max() <= 6

import sys
import threading

import numpy as np
import pytest

from edgeretina.errors import EdgeRetinaError, InputError
from edgeretina.live import Live
from edgeretina.media.frame import Frame

BLACK = np.zeros((4, 6, 3), np.uint8)


def unchanged(timed):
    return timed


@pytest.fixture(autouse=True)
def worker_ends():
    before = threading.enumerate()
    yield
    assert set(threading.enumerate()) <= set(before)


def test_a_busy_callback_blocks_nothing_and_the_newest_frame_is_finished():
    seen, busy, release = [], threading.Event(), threading.Event()

    def on_result(timed):
        seen.append(timed)
        busy.set()
        assert release.wait(10)

    buffer = BLACK.copy()
    with Live(unchanged, on_result) as live:
        for level, timestamp_s in enumerate([5.0, 5.0, 6.0, 1.0]):
            buffer[:] = level
            live.submit(buffer, timestamp_s)
            assert busy.wait(10)
        buffer[:] = 255
        release.set()

    summary = [(timed.index, timed.dropped, timed.timestamp_s, timed.frame.rgb().max()) for timed in seen]
    assert summary == [(0, 0, 5.0, 0), (3, 2, 1.0, 3)]


@pytest.mark.parametrize(
    ("frame", "layout"),
    [
        (np.zeros((4, 6, 4), np.uint8), {}),
        (BLACK, {"format": "BGR"}),
        (Frame(BLACK), {}),
        (bytearray(72), {"format": "NV21", "size_wh": (4, 6), "row_stride": 8, "rotation": 90}),
    ],
)
def test_what_submit_takes(frame, layout):
    seen = []
    with Live(unchanged, seen.append) as live:
        live.submit(frame, 0.0, **layout)
    assert seen[0].frame.rgb().shape == (4, 6, 3)


def test_every_frame_from_many_threads_is_counted():
    seen = []
    with Live(unchanged, seen.append) as live:
        cameras = [threading.Thread(target=lambda: [live.submit(BLACK, 0.0) for _ in range(200)]) for _ in range(4)]
        for camera in cameras:
            camera.start()
        for camera in cameras:
            camera.join()
    assert sum(1 + timed.dropped for timed in seen) == seen[-1].index + 1 == 800


@pytest.mark.parametrize(
    ("process", "on_result", "step", "cause"),
    [
        (unchanged, lambda _: 1 / 0, "callback", ZeroDivisionError),
        (unchanged, sys.exit, "callback", SystemExit),
        (lambda _: 1 / 0, unchanged, "analysis", ZeroDivisionError),
    ],
)
def test_a_failure_on_the_last_frame_surfaces_on_leaving(process, on_result, step, cause):
    with pytest.raises(EdgeRetinaError, match=f"{step} raised") as caught, Live(process, on_result) as live:
        live.submit(BLACK, 0.0)
    assert isinstance(caught.value.__cause__, cause)


def test_a_failure_stops_a_camera_loop():
    with pytest.raises(EdgeRetinaError, match="callback raised"), Live(unchanged, lambda _: 1 / 0) as live:
        while True:
            live.submit(BLACK, 0.0)


def test_ctrl_c_is_not_hidden_by_a_failure():
    with pytest.raises(KeyboardInterrupt), Live(unchanged, lambda _: 1 / 0) as live:
        live.submit(BLACK, 0.0)
        raise KeyboardInterrupt


def test_misuse_is_explained_and_a_bad_frame_does_not_end_the_session():
    seen = []
    live = Live(unchanged, seen.append)
    with pytest.raises(InputError, match="inside"):
        live.submit(BLACK, 0.0)
    with live:
        with pytest.raises(InputError, match="float"):
            live.submit(BLACK / 255, 0.0)
        with pytest.raises(InputError, match="rotation"):
            live.submit(Frame(BLACK), 0.0, rotation=90)
        live.submit(BLACK, 0.0)
    with pytest.raises(InputError, match="inside"):
        live.submit(BLACK, 0.0)
    with pytest.raises(InputError, match="once"), live:
        pass
    assert [timed.index for timed in seen] == [0]

"""Cameras, local or on the network, with timeouts and reconnection."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator, Iterator
from itertools import takewhile

import cv2

from edgeretina.arrays import Pixels
from edgeretina.errors import SourceError
from edgeretina.media.decoder import open_decoder
from edgeretina.media.frame import Frame

_RETRY_PAUSE_S = 0.25
_MAX_DAMAGED_IN_A_ROW = 5  # one bad JPEG is not worth a reconnection
_MJPEG = int.from_bytes(b"MJPG", "little")


def read_camera(
    target: str | int, name: str, timeout_s: float, stop: threading.Event
) -> Generator[tuple[Frame, float | None], None, None]:
    """Timestamps are times of arrival: MJPEG carries none, and RTSP's start again at each connection."""
    if isinstance(target, str) and "://" in target:
        # Half the time goes to noticing a stall, and half to reconnecting. Each decoding thread holds back a frame.
        wait_ms = round(timeout_s * 1000 / 2)
        api = cv2.CAP_FFMPEG
        settings = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, wait_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, wait_ms]
        settings += [cv2.CAP_PROP_N_THREADS, 1]
        advice = "check the address and the password, and that the camera is serving"
    else:
        api, settings = cv2.CAP_ANY if isinstance(target, int) else cv2.CAP_V4L2, []
        advice = "check that the camera is plugged in, that you may use it, and that no other program does"

    first_s = latest_s = None
    while not stop.is_set():
        with open_decoder(target, api, *settings) as capture:
            if capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1:  # reconnecting would replay it for ever
                raise SourceError(f"{name} is a recording, not a camera: download it and pass the file")
            for bgr in takewhile(lambda _: not stop.is_set(), _pictures(capture, api)):
                latest_s = time.monotonic()
                first_s = first_s or latest_s
                yield Frame(bgr, "BGR"), latest_s - first_s
        if latest_s is None:
            raise SourceError(f"{name}: cannot get a picture; {advice}")
        if time.monotonic() - latest_s > timeout_s:
            raise SourceError(f"{name}: no frame for {timeout_s:g} s, and reconnecting failed; {advice}")
        stop.wait(_RETRY_PAUSE_S)


def _pictures(capture: cv2.VideoCapture, api: int) -> Iterator[Pixels]:
    # OpenCV stretches every frame to the size of the first, which distorts the eye when a phone is turned on its side.
    # JPEGs stand alone, so they are taken undecoded and keep their own size.
    is_mjpeg = api == cv2.CAP_FFMPEG and capture.get(cv2.CAP_PROP_FOURCC) == _MJPEG
    undecoded = is_mjpeg and capture.set(cv2.CAP_PROP_FORMAT, -1)
    damaged = 0
    while damaged < _MAX_DAMAGED_IN_A_ROW and (read := capture.read())[0]:
        bgr = cv2.imdecode(read[1], cv2.IMREAD_COLOR) if undecoded else read[1]
        damaged = damaged + 1 if bgr is None else 0
        if bgr is not None:
            yield bgr

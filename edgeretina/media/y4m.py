"""Y4M on standard input: a line that describes the pictures, and then raw frames."""

from __future__ import annotations

import io
import math
import os
import select
import sys
import threading
import time
from collections.abc import Generator
from typing import Any, NamedTuple

from edgeretina.errors import InputError, SourceError
from edgeretina.media.frame import Frame
from edgeretina.media.photographs import MAX_PIXELS
from edgeretina.media.planes import PixelFormat, plane_shapes

_MAX_LINE_BYTES = 1024
_STOP_CHECK_S = 0.2
_FORMATS: dict[str, PixelFormat] = {"mono": "GRAY", **dict.fromkeys(("420", "420jpeg", "420mpeg2", "420paldv"), "I420")}
_ADVICE = "make it with `ffmpeg -i INPUT -pix_fmt yuv420p -f yuv4mpegpipe -`"


class _Header(NamedTuple):
    format: PixelFormat
    size_wh: tuple[int, int]
    full_range: bool
    frame_period_s: float | None


def read_standard_input(timeout_s: float, stop: threading.Event) -> Generator[tuple[Frame, float | None], None, None]:
    """Timestamps follow the stated frame rate. A further header, as from a restarted encoder, may change the size."""
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(f"standard input: no Y4M video is piped in; {_ADVICE}")
    stream = io.BufferedReader(_TimedPipe(sys.stdin.fileno(), timeout_s, stop))
    header = _parse_header(stream.readline(_MAX_LINE_BYTES))
    count, clock_s = 0, 0.0
    while line := stream.readline(_MAX_LINE_BYTES):
        if line.startswith(b"YUV4MPEG2"):
            header = _parse_header(line)
            continue
        size = sum(map(math.prod, plane_shapes(header.format, header.size_wh)))
        if not line.startswith(b"FRAME") or len(pixels := stream.read(size)) < size:
            raise SourceError(f"standard input: the video breaks off after {count} frames")
        frame = Frame(pixels, header.format, size_wh=header.size_wh, full_range=header.full_range)
        yield frame, clock_s if header.frame_period_s else None
        count, clock_s = count + 1, clock_s + (header.frame_period_s or 0)
    if not count:
        raise SourceError("standard input: the video ends before its first frame")


def _parse_header(line: bytes) -> _Header:
    magic, *words = line.decode("latin-1").split() or [""]
    fields = {word[0]: word[1:] for word in words}
    try:
        width, height, frames, seconds = map(int, (fields["W"], fields["H"], *fields.get("F", "0:0").split(":")))
        format = _FORMATS[fields.get("C", "420")]
        if magic != "YUV4MPEG2" or min(width, height) < 1 or min(frames, seconds) < 0:
            raise ValueError
    except (KeyError, ValueError):
        cause = f"it starts with {line[:80]!r}, which is not 8-bit 4:2:0 Y4M" if line else "it is empty"
        raise InputError(f"standard input: {cause}; {_ADVICE}") from None
    if width * height > MAX_PIXELS:
        raise InputError(f"standard input: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return _Header(format, (width, height), "XCOLORRANGE=FULL" in words, seconds / frames if frames else None)


class _TimedPipe(io.RawIOBase):
    """A plain read would wait for ever on a silent writer, and no other thread could end it."""

    def __init__(self, descriptor: int, timeout_s: float, stop: threading.Event) -> None:
        self._descriptor, self._timeout_s, self._stop = descriptor, timeout_s, stop

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        deadline_s = time.monotonic() + self._timeout_s
        while not self._stop.is_set():
            if select.select([self._descriptor], [], [], _STOP_CHECK_S)[0]:
                return os.readv(self._descriptor, [buffer])
            if time.monotonic() > deadline_s:
                raise SourceError(f"standard input: nothing for {self._timeout_s:g} s; its writer has stalled")
        return 0

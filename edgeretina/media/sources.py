"""Anything that gives frames, behind one call."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Generator, Iterable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from edgeretina.errors import InputError
from edgeretina.media.addresses import SCHEMES, URL, without_secrets
from edgeretina.media.cameras import read_camera
from edgeretina.media.frame import TimedFrame
from edgeretina.media.mailbox import newest_frames
from edgeretina.media.photographs import PHOTOGRAPH_SUFFIXES, Picture, as_frame, is_photograph
from edgeretina.media.recordings import VIDEO_SUFFIXES, read_video, video_facts
from edgeretina.media.y4m import read_standard_input

__all__ = [
    "PHOTOGRAPH_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Source",
    "display_name",
    "is_live",
    "is_still",
    "open_frames",
    "video_facts",
]

Source: TypeAlias = str | os.PathLike[str] | int | Iterable[Picture | TimedFrame]

TIMEOUT_S = 10.0  # long enough for a phone to rejoin its Wi-Fi


def open_frames(source: Source, timeout_s: float = TIMEOUT_S) -> Generator[TimedFrame, None, None]:
    """Every frame of a file or an iterable; the newest frame of a live source. Closing this releases the source.

    A live source that gives no frame for `timeout_s` ends in a SourceError.
    """
    if (camera := _camera(source)) is not None:
        if isinstance(camera, str) and (url := URL.match(camera)) and url[1] not in SCHEMES:
            raise InputError(f"{display_name(source)}: a camera's URL starts with one of {', '.join(SCHEMES)}")
        yield from newest_frames(partial(read_camera, camera, display_name(source), timeout_s))
    elif is_live(source):
        yield from newest_frames(partial(read_standard_input, timeout_s))
    elif _is_standard_input(source):
        for index, (frame, timestamp_s) in enumerate(read_standard_input(timeout_s, threading.Event())):
            yield TimedFrame(frame, index, timestamp_s)
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        yield from [TimedFrame(as_frame(path))] if is_still(path) else read_video(path)
    elif isinstance(source, Iterable) and not _is_one_array(source):
        for index, picture in enumerate(source):
            # Copied, since a generator may refill one buffer. What this function gave needs no copy.
            yield picture if isinstance(picture, TimedFrame) else TimedFrame(as_frame(picture).copy(), index)
    else:
        raise InputError(f"cannot stream one {type(source).__name__}: pass a path, a camera, or a list of pictures")


def is_still(path: Path) -> bool:
    """FFmpeg would open a photograph too, but it leaves a JPEG on its side, and of a tiled HEIC it gives one tile."""
    suffix = path.suffix.lower()
    return suffix not in (".mjpeg", ".mjpg") and is_photograph(path, named_as_video=suffix in VIDEO_SUFFIXES)


def is_live(source: Source) -> bool:
    """Whether frames may be dropped. A pipe is live, since it may carry a camera; a file redirected to "-" is not."""
    if _is_standard_input(source):
        return sys.stdin is None or not sys.stdin.seekable()
    return _camera(source) is not None


def display_name(source: Source) -> str:
    """A name that is safe to print and to store: a URL loses its user, password and query values."""
    if isinstance(camera := _camera(source), int):
        return f"camera {camera}"
    return without_secrets(os.fspath(source)) if isinstance(source, str | os.PathLike) else "frames"


def _camera(source: Source) -> str | int | None:
    """The index, device or URL to open; None for any other source."""
    if isinstance(source, int):
        return source
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    if url := URL.match(name):
        return f"{url[1].lower()}://{url[2]}"
    if isinstance(source, str) and re.fullmatch("[0-9]{1,3}", name):
        return int(name)
    return name if name.startswith(("/dev/video", "/dev/v4l/")) else None


def _is_standard_input(source: Source) -> bool:
    return isinstance(source, str) and source == "-"


def _is_one_array(source: object) -> bool:
    """Iterating over one picture would give its rows."""
    return isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4))

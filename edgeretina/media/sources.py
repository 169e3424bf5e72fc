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

Source: TypeAlias = str | os.PathLike[str] | int | Iterable[Picture]

TIMEOUT_S = 10.0  # long enough for a phone to rejoin its Wi-Fi

_SCHEMES = ("rtsp", "rtsps", "http", "https")
# One slash is enough after a camera's scheme: pathlib and hurried typing both lose the other.
_URL = re.compile(rf"(\w[\w+.-]+(?=://)|(?i:{'|'.join(_SCHEMES)}))://?(.*)", re.DOTALL)
# Cameras have many names for a password, so every value is hidden but those known to be harmless.
_PARAMETER = re.compile(r"([\w.-]*)=[^&]*")
_HARMLESS_PARAMETER = re.compile(r"(action|camera|channel|fps|resolution|stream|subtype)=\w*", re.IGNORECASE)


def open_frames(source: Source, timeout_s: float = TIMEOUT_S) -> Generator[TimedFrame, None, None]:
    """Every frame of a file or an iterable; the newest frame of a live source. Closing this releases the source.

    A live source that gives no frame for `timeout_s` ends in a SourceError.
    """
    if (camera := _camera(source)) is not None:
        if isinstance(camera, str) and (url := _URL.match(camera)) and url[1] not in _SCHEMES:
            raise InputError(f"{display_name(source)}: a camera's URL starts with one of {', '.join(_SCHEMES)}")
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
            yield TimedFrame(as_frame(picture).copy(), index)  # a generator may refill one buffer
    else:
        raise InputError(f"cannot stream one {type(source).__name__}: pass a path, a camera, or a list of pictures")


def is_still(path: Path) -> bool:
    """FFmpeg would open a photograph too, but of a tiled HEIC it gives one tile."""
    return path.suffix.lower() not in VIDEO_SUFFIXES and is_photograph(path)


def is_live(source: Source) -> bool:
    """Whether frames may be dropped. A pipe is live, since it may carry a camera; a file redirected to "-" is not."""
    if _is_standard_input(source):
        return sys.stdin is None or not sys.stdin.seekable()
    return _camera(source) is not None


def display_name(source: Source) -> str:
    """A name that is safe to print and to store: a URL loses its user, password and query values."""
    if isinstance(camera := _camera(source), int):
        return f"camera {camera}"
    if not isinstance(source, str | os.PathLike):
        return "frames"
    if not (url := _URL.match(name := os.fspath(source))):
        return name
    credentials, _, address = url[2].rpartition("@")  # the last one, since people leave passwords unescaped
    if re.search(r"[/?].*=", credentials):  # the @ may be inside a value, and what follows it the rest of a secret
        return f"{url[1]}://***"
    address = _PARAMETER.sub(
        lambda pair: pair[0] if _HARMLESS_PARAMETER.fullmatch(pair[0]) else f"{pair[1]}=***", address
    )
    return f"{url[1]}://{'***@' if credentials else ''}{address}"


def _camera(source: Source) -> str | int | None:
    """The index, device or URL to open; None for any other source."""
    if isinstance(source, int):
        return source
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    if url := _URL.match(name):
        return f"{url[1].lower()}://{url[2]}"
    if isinstance(source, str) and re.fullmatch("[0-9]{1,3}", name):
        return int(name)
    return name if name.startswith(("/dev/video", "/dev/v4l/")) else None


def _is_standard_input(source: Source) -> bool:
    return isinstance(source, str) and source == "-"


def _is_one_array(source: object) -> bool:
    """Iterating over one picture would give its rows."""
    return isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4))

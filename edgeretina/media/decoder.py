"""OpenCV's video decoder, opened quietly and always released."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2


@contextmanager
def open_decoder(target: str | int, api: int, *settings: int) -> Iterator[cv2.VideoCapture]:
    """`settings` alternate OpenCV's property ids and their values. Check `isOpened()` on what this gives."""
    # FFmpeg's messages can quote a URL with its password. Failures reach the user as our own errors instead.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # it moved there after 4.12, which JetPack 6 needs
    # A file name that is not UTF-8 crashes OpenCV unless it is passed as bytes.
    name = os.fsencode(target) if isinstance(target, str) and not target.isprintable() else target
    capture = cv2.VideoCapture(name, api, settings)  # type: ignore[arg-type]
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # its default varies by version, and Frame turns only the crop
        yield capture
    finally:
        capture.release()

"""The true colours of phones' video: HLG, an iPhone's default, and BT.709. OpenCV sees to both from 4.13 on.

Before that it takes all video to be BT.601, which leaves HLG pale, with a quarter of the fundus's red missing.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels

_FIRST_CONVERTING_SWSCALE = 9  # FFmpeg 8's
_COLOUR_BOX = re.compile(rb"colrncl[cx]\0.\0(.)\0(.)", re.DOTALL)  # of MOV and MP4: primaries, transfer, matrix
_HLG_TRANSFER, _BT709_MATRIX = b"\x12", b"\x01"
_REFERENCE_WHITE = 0.203  # of a 1000 cd/m² display (BT.2408). Brighter light is clipped, as OpenCV clips it
_DISPLAY_GAMMA = 2.4
_LEVELS = 2**14  # of linear light; enough to tell the darkest 8-bit values that show a vessel apart


def _to_yuv(red: float, blue: float) -> Floats:
    """From BGR, given the two colours' shares of luma."""
    luma = np.array([blue, 1 - red - blue, red])
    return np.stack([luma, ((1, 0, 0) - luma) / (1 - blue), ((0, 0, 1) - luma) / (1 - red)])


_BT601, _BT709, _BT2020 = _to_yuv(0.299, 0.114), _to_yuv(0.2126, 0.0722), _to_yuv(0.2627, 0.0593)
_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])  # in BGR


def colour_correction(path: Path) -> Callable[[Pixels], Pixels] | None:
    """What this video's decoded BGR frames need, if anything."""
    swscale = re.search(r"swscale: +YES \((\d+)", cv2.getBuildInformation())
    if not swscale or int(swscale[1]) >= _FIRST_CONVERTING_SWSCALE:
        return None
    transfer, matrix = _colour_tags(path)
    if transfer == _HLG_TRANSFER:
        return _from_hlg
    return (lambda bgr: _with_matrix(bgr, _BT709)) if matrix == _BT709_MATRIX else None


def _colour_tags(path: Path) -> tuple[bytes, ...]:
    """The transfer function and the matrix that a MOV or MP4 states. OpenCV does not tell them."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = 0
        while start < len(content):
            size, kind = int.from_bytes(content[start : start + 4], "big"), content[start + 4 : start + 8]
            size = int.from_bytes(content[start + 8 : start + 16], "big") if size == 1 else size
            if kind == b"moov" and (box := _COLOUR_BOX.search(content[start : start + size])):
                return box.groups()
            if size < 8 or not kind.isalpha():
                break
            start += size
    return b"", b""


def _with_matrix(bgr: Pixels, to_yuv: Floats) -> Pixels:
    return cv2.transform(bgr, np.linalg.inv(to_yuv) @ _BT601)


def _from_hlg(bgr: Pixels) -> Pixels:
    """BT.2100's way from signal to displayed light, and then BT.709's primaries and gamma."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    scene_of_signal = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.559911) / 0.178833) + 0.284669) / 12)
    scene = cv2.LUT(_with_matrix(bgr, _BT2020), scene_of_signal)
    gain = cv2.transform(scene, _BT2020[:1]) ** 0.2 * ((_LEVELS - 1) / _REFERENCE_WHITE)
    light = (cv2.transform(scene, _TO_BT709) * gain[..., None]).clip(0, _LEVELS - 1).astype(np.uint16)
    ordinary: Pixels = (255 * np.linspace(0, 1, _LEVELS) ** (1 / _DISPLAY_GAMMA)).round().astype(np.uint8)[light]
    return ordinary

"""A picture as a camera delivers it. Only the pixels that someone asks for are converted and turned upright."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.errors import InputError
from edgeretina.geometry import Box
from edgeretina.media.planes import Buffer, PixelFormat, split_planes
from edgeretina.media.resize import resize

Rotation: TypeAlias = Literal[0, 90, 180, 270]

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_PACKED_TO_RGB = {
    "BGR": cv2.COLOR_BGR2RGB,
    "RGBA": cv2.COLOR_RGBA2RGB,
    "BGRA": cv2.COLOR_BGRA2RGB,
    "GRAY": cv2.COLOR_GRAY2RGB,
}
_BT601_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


class Frame:
    """A view of the caller's pixels, which must not change while it is in use; `copy()` lifts that condition.

        Frame(bgr_array, "BGR")
        Frame(buffer, "NV21", size_wh=(1280, 720), row_stride=1536, full_range=True, rotation=90)
        Frame((y, u, v), "I420")

    Args:
        pixels: a uint8 array, a buffer of bytes, or one of either for each plane.
        size_wh: the size as stored, before `rotation`. Given for buffers, and left out for shaped arrays.
        row_stride: bytes from one row of a buffer to the next, for the first plane or for each.
        full_range: the YUV (BT.601) values span 0 to 255, not 16 to 235.
        rotation: the clockwise turn, in degrees, that makes the picture upright.
        mirrored: after that turn, left and right still have to be swapped.
    """

    def __init__(
        self,
        pixels: Buffer | Sequence[Buffer],
        format: PixelFormat = "RGB",
        *,
        size_wh: tuple[int, int] | None = None,
        row_stride: int | Sequence[int] | None = None,
        full_range: bool = False,
        rotation: Rotation = 0,
        mirrored: bool = False,
    ) -> None:
        if rotation not in (0, *_TURNS):
            raise InputError(f"rotation={rotation!r}: give the clockwise turn in degrees, 0, 90, 180 or 270")
        self._planes = split_planes(pixels, format, size_wh, row_stride)
        self.format, self.full_range, self.rotation, self.mirrored = format, full_range, rotation, mirrored

    def __repr__(self) -> str:
        return f"<Frame {self.format}, upright {self.size_wh[0]}×{self.size_wh[1]}>"

    @property
    def size_wh(self) -> tuple[int, int]:
        """The size when upright."""
        height, width = self._planes[0].shape[:2]
        return (height, width) if self.rotation % 180 else (width, height)

    def resized(self, box: Box, size_wh: tuple[int, int], max_halvings: int = 8) -> Pixels:
        """`box` of the upright picture, as new contiguous RGB of `size_wh`."""
        left, top, right, bottom = self._stored_box(box)
        stored_wh = size_wh[::-1] if self.rotation % 180 else size_wh
        first, *chroma = self._planes
        crops = [first[top:bottom, left:right]]
        crops += [plane[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2] for plane in chroma]
        return self._upright_rgb([resize(crop, stored_wh, max_halvings) for crop in crops])

    def rgb(self) -> Pixels:
        """The whole picture as upright RGB. If it was given that way, this is the caller's own array."""
        first, *chroma = self._planes
        return self._upright_rgb([first, *(resize(plane, (first.shape[1], first.shape[0])) for plane in chroma)])

    def copy(self) -> Frame:
        """The same frame, owning its pixels."""
        twin = copy.copy(self)
        twin._planes = [plane.copy() for plane in self._planes]
        return twin

    def _stored_box(self, box: Box) -> Box:
        (left, top, right, bottom), (width, height) = box, self.size_wh
        if self.mirrored:
            left, right = width - right, width - left
        for _ in range(0, int(self.rotation), 90):
            left, top, right, bottom, width, height = top, width - right, bottom, width - left, height, width
        return Box(left, top, right, bottom)

    def _upright_rgb(self, planes: list[Pixels]) -> Pixels:
        """The planes all have one size here."""
        pixels = planes[0]
        if len(planes) > 1:
            pixels = cv2.transform(cv2.merge(planes), self._yuv_to_rgb())
        elif self.format != "RGB":
            pixels = cv2.cvtColor(pixels, _PACKED_TO_RGB[self.format])
        if self.rotation:
            pixels = cv2.rotate(pixels, _TURNS[self.rotation])
        return cv2.flip(pixels, 1) if self.mirrored else pixels

    def _yuv_to_rgb(self) -> Pixels:
        """An affine matrix. OpenCV's own 4:2:0 conversions know only limited range and even sizes."""
        black, gains = (0, (1.0, 1.0, 1.0)) if self.full_range else (16, (255 / 219, 255 / 224, 255 / 224))
        matrix = _BT601_TO_RGB[:, (0, 2, 1) if self.format == "NV21" else (0, 1, 2)] * gains
        return np.column_stack([matrix, -matrix @ (black, 128, 128)])


@dataclass(frozen=True)
class TimedFrame:
    frame: Frame
    index: int = 0  # counts every frame that the source offered
    timestamp_s: float | None = None  # None if the source has no clock
    dropped: int = 0  # frames skipped just before this one

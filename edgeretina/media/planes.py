"""Where each pixel format keeps its planes in memory. Callers' arrays and buffers are checked here, and not copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.errors import InputError

PixelFormat: TypeAlias = Literal["RGB", "BGR", "RGBA", "BGRA", "GRAY", "NV12", "NV21", "I420"]
Buffer: TypeAlias = Pixels | bytes | bytearray | memoryview

# Channels in each plane. Planes after the first have half its width and height, rounded up.
PLANE_CHANNELS: dict[PixelFormat, tuple[int, ...]] = {
    "RGB": (3,),
    "BGR": (3,),
    "RGBA": (4,),
    "BGRA": (4,),
    "GRAY": (1,),
    "NV12": (1, 2),
    "NV21": (1, 2),
    "I420": (1, 1, 1),
}


def plane_shapes(format: PixelFormat, size_wh: tuple[int, int]) -> list[tuple[int, int, int]]:
    (width, height), (first, *chroma) = size_wh, PLANE_CHANNELS[format]
    return [(height, width, first), *(((height + 1) // 2, (width + 1) // 2, channels) for channels in chroma)]


def split_planes(
    pixels: Buffer | Sequence[Buffer],
    format: PixelFormat,
    size_wh: tuple[int, int] | None,
    row_stride: int | Sequence[int] | None,
) -> list[Pixels]:
    """The arguments are those of `Frame`."""
    if format not in PLANE_CHANNELS:
        raise InputError(f"format={format!r} is unknown: use one of {', '.join(PLANE_CHANNELS)}")
    parts = list(pixels) if isinstance(pixels, list | tuple) else [pixels]
    plane_count = len(PLANE_CHANNELS[format])
    if len(parts) not in (1, plane_count):
        raise InputError(f"got {len(parts)} planes, and {format} has {plane_count}: pass an array or a buffer for each")
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != np.uint8:
            raise InputError(f"the array holds {part.dtype}: scale it to 0 to 255 and convert it with .astype('uint8')")
    if size_wh is not None:
        return _lay_over_buffers([_bytes_of(part) for part in parts], format, size_wh, row_stride)

    arrays = [part for part in parts if isinstance(part, np.ndarray) and part.ndim in (2, 3) and part.size]
    if len(arrays) == len(parts) and row_stride is None:
        height, width = arrays[0].shape[:2]
        if [np.atleast_3d(array).shape for array in arrays] == plane_shapes(format, (width, height)):
            return arrays
        if len(arrays) < plane_count and arrays[0].ndim == 2 and height % 3 == 0:  # OpenCV's way to hold 4:2:0
            return _lay_over_buffers([arrays[0].ravel()], format, (width, height * 2 // 3), None)
    got = ", ".join(f"shape {part.shape}" if isinstance(part, np.ndarray) else type(part).__name__ for part in parts)
    shape = f"(height, width, {PLANE_CHANNELS[format][0]})" if plane_count == 1 else "(height × 3/2, width)"
    raise InputError(f"got {got}: {format} takes an array of shape {shape}, or a buffer with size_wh and row_stride")


def _bytes_of(part: object) -> Pixels:
    try:
        return np.frombuffer(part, np.uint8)  # type: ignore[call-overload, no-any-return]
    except (TypeError, ValueError, BufferError) as error:
        raise InputError(f"with size_wh, the pixels must be a contiguous buffer of bytes: {error}") from None


def _lay_over_buffers(
    buffers: list[Pixels], format: PixelFormat, size_wh: tuple[int, int], row_stride: int | Sequence[int] | None
) -> list[Pixels]:
    if np.shape(size_wh) != (2,) or not all(isinstance(side, int | np.integer) and side > 0 for side in size_wh):
        raise InputError(f"size_wh={size_wh!r}: give the width and the height as positive whole numbers")
    shapes = plane_shapes(format, size_wh)
    row_bytes = [width * channels for _, width, channels in shapes]
    if row_stride is not None and np.asarray(row_stride).dtype.kind not in "iu":
        raise InputError(f"row_stride={row_stride!r}: give whole numbers of bytes")
    if row_stride is None:
        strides = row_bytes
    elif isinstance(row_stride, Sequence):
        strides = list(row_stride)
    else:
        strides = [row_stride, *((row_stride + 1) // 2 * channels for *_, channels in shapes[1:])]
    described = f"{format} of {size_wh[0]}×{size_wh[1]} with row strides {strides}"
    if len(strides) != len(shapes) or any(stride < row for stride, row in zip(strides, row_bytes, strict=True)):
        raise InputError(f"{described}: strides count bytes, and must be at least {row_bytes}")

    planes: list[Pixels] = []
    start = 0
    for number, (shape, stride) in enumerate(zip(shapes, strides, strict=True)):
        buffer, start = (buffers[number], 0) if len(buffers) > 1 else (buffers[0], start)
        end = start + (shape[0] - 1) * stride + row_bytes[number]  # the last row need not be padded
        # Spare bytes without a stated stride mean a wrong size or format, which would give a sheared picture.
        spare = row_stride is None and buffer.size > end and (len(buffers) > 1 or number == len(shapes) - 1)
        if len(buffers) < len(shapes) == number + 1 and buffer.size > start + shape[0] * stride and not spare:
            raise InputError(
                f"a buffer of {buffer.size} bytes does not fit {described}: if rows are padded between the planes, "
                "pass each plane on its own"
            )
        if buffer.size < end or spare:
            raise InputError(f"a buffer of {buffer.size} bytes does not fit {described}: check all three")
        planes.append(np.ndarray(shape, np.uint8, buffer, start, (stride, shape[2], 1)))
        start += shape[0] * stride
    return planes

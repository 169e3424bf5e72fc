import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeretina.errors import InputError
from edgeretina.geometry import Box
from edgeretina.media.frame import Frame
from edgeretina.media.resize import resize

PACKED = {"RGB": [0, 1, 2], "BGR": [2, 1, 0], "RGBA": [0, 1, 2, 0], "BGRA": [2, 1, 0, 1]}
YUV = ["NV12", "NV21", "I420"]


def planes_of(rgb, format, full_range):
    if format in PACKED:
        return [rgb[..., PACKED[format]]]
    y, v, u = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).astype(float))
    if not full_range:
        y, u, v = 16 + y * 219 / 255, 128 + (u - 128) * 224 / 255, 128 + (v - 128) * 224 / 255
    half_wh = (y.shape[1] + 1) // 2, (y.shape[0] + 1) // 2
    u, v = (cv2.resize(plane, half_wh) for plane in (u, v))
    chroma = {"I420": [u, v], "NV12": [np.dstack([u, v])], "NV21": [np.dstack([v, u])]}[format]
    return [plane.round().astype(np.uint8) for plane in (y, *chroma)]


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    format=st.sampled_from([*PACKED, *YUV]),
    rotation=st.sampled_from([0, 90, 180, 270]),
    mirrored=st.booleans(),
    full_range=st.booleans(),
    joined=st.booleans(),
    padding=st.integers(0, 9),
    size_wh=st.tuples(st.integers(120, 303), st.integers(120, 201)),
    margins=st.tuples(*[st.integers(0, 40)] * 4),
    target_wh=st.tuples(*[st.integers(8, 150)] * 2),
)
def test_every_layout_gives_the_upright_picture(
    patch, difference, format, rotation, mirrored, full_range, joined, padding, size_wh, margins, target_wh
):
    upright = patch[Box.whole(size_wh).slices]
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, rotation // 90)
    rows = [
        np.pad(plane.reshape(len(plane), -1), ((0, 0), (0, padding)), constant_values=255)
        for plane in planes_of(stored, format, full_range)
    ]
    buffers = [plane.tobytes() for plane in rows]
    frame = Frame(
        b"".join(buffers) if joined else buffers,
        format,
        size_wh=stored.shape[1::-1],
        row_stride=[plane.shape[1] for plane in rows],
        full_range=full_range,
        rotation=rotation,
        mirrored=mirrored,
    )
    box = Box(margins[0], margins[1], size_wh[0] - margins[2], size_wh[1] - margins[3])
    crop = frame.resized(box, target_wh)

    assert frame.size_wh == size_wh
    assert crop.flags.c_contiguous
    assert difference(frame.rgb(), upright) <= (1.2 if format in YUV else 0)
    assert difference(crop, resize(upright[box.slices], target_wh)) <= (1.5 if format in YUV else 0.3)


@pytest.mark.parametrize("format", YUV)
def test_yuv_arrays_agree_with_opencv(patch, difference, format):
    stacked = np.concatenate([plane.ravel() for plane in planes_of(patch[:200, :300], format, False)]).reshape(300, 300)
    expected = cv2.cvtColor(stacked, getattr(cv2, f"COLOR_YUV2RGB_{format}"))
    assert difference(Frame(stacked, format).rgb(), expected) < 1


@pytest.mark.parametrize("format", YUV)
def test_one_stride_serves_all_planes_and_the_last_row_needs_no_padding(patch, format):
    planes = planes_of(patch[:200, :300], format, False)
    rows = [plane.reshape(len(plane), -1) for plane in planes]
    padded = b"".join(np.pad(plane, ((0, 0), (0, plane.shape[1] // 15))).tobytes() for plane in rows)
    frame = Frame(padded[:-10], format, size_wh=(300, 200), row_stride=320)
    assert np.array_equal(frame.rgb(), Frame(planes, format).rgb())


def test_upright_rgb_is_not_copied_until_asked(patch):
    pixels = patch.copy()
    frame = Frame(pixels)
    kept = frame.copy()
    assert frame.rgb() is pixels
    pixels[:] = 0
    assert np.array_equal(kept.rgb(), patch)


@pytest.mark.parametrize(
    ("pixels", "layout", "message"),
    [
        (bytes(48), {}, "size_wh"),
        (bytes(47), {"size_wh": (4, 4)}, "47 bytes"),
        (bytes(64), {"size_wh": (4, 4)}, "64 bytes"),
        (bytes(48), {"size_wh": (4, 4), "row_stride": 4}, r"at least \[12\]"),
        (bytes(48), {"size_wh": (4, -4)}, "positive"),
        (bytes(48), {"size_wh": (4.0, 4)}, "whole"),
        (bytes(48), {"size_wh": (4, 4), "rotation": 45}, "clockwise"),
        (bytes(32), {"size_wh": (4, 4), "format": "YUYV"}, "NV12"),
        ([bytes(16)] * 3, {"size_wh": (4, 4), "format": "NV12"}, "3 planes"),
        ("text", {"size_wh": (4, 4)}, "buffer"),
        (np.zeros((4, 4, 3), np.uint8), {"format": "BGRA"}, r"\(height, width, 4\)"),
        (np.zeros((4, 4), np.uint8), {"format": "I420"}, "3/2"),
    ],
)
def test_a_wrong_layout_is_explained(pixels, layout, message):
    with pytest.raises(InputError, match=message):
        Frame(pixels, **layout)


def test_rows_of_padding_between_planes_are_not_read_as_colour():
    with pytest.raises(InputError, match="pass each plane on its own"):
        Frame(bytes(1920 * 1088 * 3 // 2), "NV12", size_wh=(1920, 1080), row_stride=1920)

"""The second pass over a clip, once it is known which frames matter: stabilise, fetch the keyframes, and fuse."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.batch.overlap import overlap
from edgeretina.exam.fusion import Fusion
from edgeretina.exam.survey import Sighting
from edgeretina.exam.warping import centring, scale_of, source_box, to_input, warp
from edgeretina.geometry import Transform
from edgeretina.media.frame import Frame, TimedFrame
from edgeretina.media.overlay import fitted
from edgeretina.media.recordings import read_video
from edgeretina.media.video_writer import encode_frame, write_video

MAX_SIDE_PX = 640  # of the stabilised clip; encoding time grows with the area
ROOM = 1.1  # times the anchor's crop, for the field to move in
WORKERS = 2


def stabilise(frame: Frame, sighting: Sighting, anchor: Sighting) -> Pixels:
    """A square in which the retina lies as it does in the crop of `anchor`."""
    side, (left, top, right, bottom) = _side_px(anchor), anchor.box
    middle = np.array([left + right - 1, top + bottom - 1]) / 2
    from_anchor = centring(middle, side, side / (ROOM * max(anchor.box.size_wh)))
    matrix = from_anchor @ np.linalg.inv(anchor.to_chart) @ sighting.to_chart
    used = source_box(matrix, (side, side), frame.size_wh)
    crop = Transform(used, fitted(used.size_wh, round(max(used.size_wh) * scale_of(matrix))))
    return warp(frame.resized(used, crop.size_wh), matrix @ to_input(crop), (side, side))


def replay(
    video: Path,
    keyframes: list[Sighting],
    fused: list[Sighting],
    steadied: list[Sighting],
    clip_file: Path,
    on_frame: Callable[[], object],
) -> tuple[list[Pixels], Fusion]:
    """The keyframes' pictures, and a fusion over the first of them. `steadied`, if there are any, go to `clip_file`."""
    anchor, size_wh = keyframes[0], (_side_px(keyframes[0]),) * 2
    to_keep, to_fuse, to_steady = ({each.number: each for each in group} for group in (keyframes, fused, steadied))
    fusion = Fusion(anchor)
    pictures: dict[int, Pixels] = {}

    def work(timed: TimedFrame) -> tuple[TimedFrame, bytes | None]:
        if sighting := to_steady.get(timed.index):
            return timed, encode_frame(stabilise(timed.frame, sighting, anchor), size_wh)
        return timed, None

    def finish(made: tuple[TimedFrame, bytes | None]) -> None:
        timed, encoded = made
        if clip and encoded:
            clip.write(encoded, timed.timestamp_s or 0.0)
        if timed.index in to_keep:
            pictures[timed.index] = timed.frame.rgb()
        if timed.index in to_fuse:
            fusion.add(timed.frame.rgb(), to_fuse[timed.index])
        on_frame()

    with ExitStack() as stack:
        clip = stack.enter_context(write_video(clip_file, size_wh)) if steadied else None
        frames = stack.enter_context(closing(read_video(video)))
        overlap(itertools.islice(frames, max([*to_keep, *to_fuse, *to_steady]) + 1), work, finish, WORKERS)
    return [pictures[each.number] for each in keyframes], fusion


def _side_px(anchor: Sighting) -> int:
    return min(round(ROOM * max(anchor.box.size_wh) / 2) * 2, MAX_SIDE_PX)

"""The frames to time, decoded once into a scratch folder. Every run sees the same ones, and holds one at a time."""

from __future__ import annotations

import itertools
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.batch.inputs import find_inputs
from edgeretina.bench.results import Spread
from edgeretina.errors import InputError
from edgeretina.media.files import write_atomically, writing
from edgeretina.media.frame import Frame
from edgeretina.media.overlay import encode_jpeg
from edgeretina.media.resize import resize
from edgeretina.media.sources import is_live, open_frames
from edgeretina.simulate import demo_clip

DEMO_SIZE_WH = (1920, 1080)
DEMO_FRAMES = 60  # steady stretches, a saccade and a blink
SCRATCH_BYTES = 600_000_000  # reading stops here, and the runs go round the frames read


@dataclass
class Clip:
    size: str = ""
    files: list[Path] = field(default_factory=list)  # upright RGB, as .npy
    stage_ms: dict[str, Spread] = field(default_factory=dict)  # of reading the source, if this is its own size


def write_demo(folder: Path, frame_count: int) -> str:
    """As JPEGs, which is how a USB or phone camera sends its frames."""
    for index, frame in enumerate(demo_clip(min(frame_count, DEMO_FRAMES), DEMO_SIZE_WH)):
        write_atomically(folder / f"{index:03}.jpg", encode_jpeg(frame))
    return str(folder)


def prepare_clips(source: str, sizes_wh: Sequence[tuple[int, int]], frame_count: int, scratch: Path) -> list[Clip]:
    """One for each size, or one of the source's own size."""
    clips: dict[tuple[int, int] | None, Clip] = {size_wh: Clip() for size_wh in sizes_wh} or {None: Clip()}
    stored_bytes, own_sizes = 0, set()
    with closing(_read(source)) as frames:
        for index, frame in enumerate(itertools.islice(frames, frame_count)):
            own_sizes.add(frame.size_wh)
            upright = frame.rgb()
            for number, (size_wh, clip) in enumerate(clips.items()):
                pixels = _fit(upright, size_wh) if size_wh else upright
                clip.files.append(scratch / f"{number}-{index}.npy")
                with writing(scratch):
                    np.save(clip.files[-1], pixels)
                stored_bytes += pixels.nbytes
            if stored_bytes > SCRATCH_BYTES:
                break
    if not own_sizes:
        raise InputError(f"{source} gave no frame. Name a photograph, a folder, a video or a camera.")
    own_wh = own_sizes.pop() if len(own_sizes) == 1 else None
    for size_wh, clip in clips.items():
        clip.size = "{}x{}".format(*shown_wh) if (shown_wh := size_wh or own_wh) else "mixed"
        if size_wh in (None, own_wh) and source != "-" and not is_live(source):
            clip.stage_ms = _time_reading(source, len(clip.files))
    return list(clips.values())


def _read(source: str) -> Generator[Frame, None, None]:
    for item in find_inputs([source]):
        if item.error:
            raise InputError(item.error)
        with closing(open_frames(item.source)) as frames:
            yield from (timed.frame for timed in frames)


def _time_reading(source: str, frame_count: int) -> dict[str, Spread]:
    """A pass of its own: a video decoder's threads would work ahead, unseen, while a frame was being stored."""
    times_ms: dict[str, list[float]] = {"decode": [], "convert": []}
    with closing(_read(source)) as frames:
        asked = time.perf_counter()
        for frame in itertools.islice(frames, frame_count):
            decoded = time.perf_counter()
            frame.rgb()
            times_ms["decode"].append(1000 * (decoded - asked))
            asked = time.perf_counter()
            times_ms["convert"].append(1000 * (asked - decoded))
    return {stage: spread for stage, times in times_ms.items() if (spread := Spread.of(times))}


def _fit(pixels: Pixels, size_wh: tuple[int, int]) -> Pixels:
    """Scaled without stretching and centred on black. The size is turned to lie as the picture does."""
    height, width = pixels.shape[:2]
    full_width, full_height = sorted(size_wh, reverse=width >= height)
    scale = min(full_width / width, full_height / height)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    left, top = (full_width - width) // 2, (full_height - height) // 2
    canvas = np.zeros((full_height, full_width, 3), np.uint8)
    canvas[top : top + height, left : left + width] = resize(pixels, (width, height))
    return canvas

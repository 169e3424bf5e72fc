"""Video files: every frame, upright, with its true timestamp."""

from __future__ import annotations

import itertools
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

import cv2

from edgeretina.errors import InputError
from edgeretina.media.addresses import refuse_address
from edgeretina.media.decoder import open_decoder
from edgeretina.media.frame import Frame, Rotation, TimedFrame
from edgeretina.media.photographs import MAX_PIXELS
from edgeretina.media.video_colours import colour_correction

VIDEO_SUFFIXES = frozenset(
    {
        ".mp4",
        ".m4v",
        ".mov",
        ".3gp",
        ".avi",
        ".webm",
        ".mkv",
        ".mts",
        ".m2ts",
        ".mpg",
        ".mpeg",
        ".wmv",
        ".mjpeg",
        ".mjpg",
        ".y4m",
    }
)

_LENGTH_SLACK_S = 0.1  # a stated length may be the sound's, which ends a packet or two after the picture
_READS_PAST_A_FAILURE = 30  # each failed read passes over one damaged packet
_TEXT_CODEC = int.from_bytes(b"ansi", "little")  # FFmpeg would show a text file as a film of a terminal
_MATROSKA_SEGMENT, _MATROSKA_SOUND_TRACK = b"\x18\x53\x80\x67", b"\x83\x81\x02"


class VideoFacts(NamedTuple):
    frame_count: int | None  # as the header has it, which may be off; None if it does not say
    frame_rate_hz: float  # the average


def video_facts(path: str | os.PathLike[str]) -> VideoFacts:
    with _open_video(Path(path)) as capture:
        return _facts(capture)


def read_video(path: Path) -> Generator[TimedFrame, None, None]:
    """A video that breaks gives the frames before the break, and then an InputError."""
    with _open_video(path) as capture:
        facts = _facts(capture)
        rotation = cast(Rotation, round(capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90) % 4 * 90)
        count, correct = 0, colour_correction(path)
        while (decoded := capture.read())[0]:
            timestamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            bgr = correct(decoded[1]) if correct else decoded[1]
            yield TimedFrame(Frame(bgr, "BGR", rotation=rotation), count, timestamp_s)
            count += 1
        # OpenCV reports a damaged packet as it reports the end.
        damaged = any(capture.grab() for _ in range(_READS_PAST_A_FAILURE))
    if damaged or not count or _is_shorter_than_stated(path, facts, count):
        raise InputError(f"{path}: the video is truncated or damaged; only its first {count} frames could be read")


@contextmanager
def _open_video(path: Path, *settings: int) -> Iterator[cv2.VideoCapture]:
    refuse_address(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file; `run` takes a folder, or Y4M from a pipe as the source '-'")
        with path.open("rb") as file:
            empty = not file.peek(1)
    except OSError as error:
        raise InputError(f"{path}: cannot read this video: {error.strerror}") from None
    # An absolute path cannot pass for a URL. FFmpeg then lets a playlist inside it reach files only, not the network.
    with open_decoder(str(path.absolute()), cv2.CAP_FFMPEG, *settings) as capture:
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
            cause = "the file is empty" if empty else "it is not a video, is truncated, or has an unknown codec"
            raise InputError(f"{path}: cannot read this video: {cause}")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise InputError(f"{path}: its frames have more than {MAX_PIXELS // 10**6} megapixels; scale it down")
        yield capture


def _facts(capture: cv2.VideoCapture) -> VideoFacts:
    count, rate_hz = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    return VideoFacts(int(count) if count > 0 else None, rate_hz if rate_hz > 0 else 25.0)  # FFmpeg's own default


def _is_shorter_than_stated(path: Path, facts: VideoFacts, decoded_count: int) -> bool:
    """Healthy files also decode to fewer frames than stated: trimmed ones, and ones with a variable frame rate."""
    if facts.frame_count is None or decoded_count >= facts.frame_count or _is_whole_matroska_with_sound(path):
        return False
    with _open_video(path, cv2.CAP_PROP_FORMAT, -1) as packets:  # not decoded, and trimmed frames are among them
        times_s = sorted(packets.get(cv2.CAP_PROP_POS_MSEC) / 1000 for _ in iter(packets.grab, False))
    longest_gap_s = max((later - earlier for earlier, later in itertools.pairwise(times_s)), default=0)
    missing_s = facts.frame_count / facts.frame_rate_hz - max(times_s, default=0)
    return len(times_s) < facts.frame_count and missing_s > max(2 * longest_gap_s, _LENGTH_SLACK_S)


def _is_whole_matroska_with_sound(path: Path) -> bool:
    """WebM and MKV state one length for all tracks, so a longer sound track would look like missing frames."""
    with path.open("rb") as file:
        header = file.read(8192)
    before, _, segment = header.partition(_MATROSKA_SEGMENT)
    if _MATROSKA_SOUND_TRACK not in segment:
        return False
    width = 9 - segment[0].bit_length()  # the size is preceded by a marker bit that gives its width
    stated_bytes = int.from_bytes(segment[:width], "big") & ((1 << 7 * width) - 1)
    return len(before) + len(_MATROSKA_SEGMENT) + width + stated_bytes <= path.stat().st_size

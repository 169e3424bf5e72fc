"""WebM video that plays in a browser, with every frame at its own time.

A lossy WebP picture is a VP8 key frame, so Pillow is the encoder and this file adds only the container. OpenCV's own
VP8 writer takes seven times as long, knows only a constant frame rate and prints warnings that cannot be silenced.
PyAV's wheel bundles GPL codecs. Key frames do not depend on each other, so any thread can encode any frame.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
from PIL import Image, ImageOps

from edgeretina.arrays import Pixels
from edgeretina.media.files import replacing

WEBP_HEADER_BYTES = 20  # "RIFF", size, "WEBP", "VP8 ", size
SEEK_INTERVAL_MS = 1000
FIRST_INTERVAL_MS = 33  # how long a frame is shown while the timestamps have given no interval

# The Matroska elements used here (RFC 9559).
ELEMENT_IDS = {
    "EBML": "1A45DFA3", "DocType": "4282", "DocTypeVersion": "4287", "DocTypeReadVersion": "4285",
    "Segment": "18538067", "SeekHead": "114D9B74", "Seek": "4DBB", "SeekID": "53AB", "SeekPosition": "53AC",
    "Info": "1549A966", "TimestampScale": "2AD7B1", "Duration": "4489", "MuxingApp": "4D80", "WritingApp": "5741",
    "Tracks": "1654AE6B", "TrackEntry": "AE", "TrackNumber": "D7", "TrackUID": "73C5", "TrackType": "83",
    "CodecID": "86", "Video": "E0", "PixelWidth": "B0", "PixelHeight": "BA",
    "Colour": "55B0", "MatrixCoefficients": "55B1", "Range": "55B9",
    "TransferCharacteristics": "55BA", "Primaries": "55BB",
    "Cluster": "1F43B675", "Timestamp": "E7", "SimpleBlock": "A3",
    "Cues": "1C53BB6B", "CuePoint": "BB", "CueTime": "B3", "CueTrackPositions": "B7", "CueTrack": "F7",
    "CueClusterPosition": "F1",
}  # fmt: skip
KEY_FRAME_OF_TRACK_1 = b"\x81\x00\x00\x80"  # at its cluster's own time


def encode_frame(rgb: Pixels, size_wh: tuple[int, int], quality: int = 80) -> bytes:
    """One frame for `VideoWriter.write`. A picture of another size is fitted between black bars."""
    # Pillow keeps four bytes a pixel, and takes them as they are; three it would copy, holding other threads up.
    rgbx, webp = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), io.BytesIO()
    picture = Image.frombuffer("RGBX", (rgb.shape[1], rgb.shape[0]), rgbx, "raw", "RGBX", 0, 1)
    if picture.size != size_wh:
        picture = ImageOps.pad(picture, size_wh, Image.Resampling.BILINEAR)
    picture.save(webp, "WEBP", quality=quality, method=0)
    return webp.getvalue()[WEBP_HEADER_BYTES:]


class VideoWriter:
    """Made by `write_video`."""

    def __init__(self, file: BinaryIO, size_wh: tuple[int, int]) -> None:
        self._file, self._size_wh = file, size_wh
        self._cues: list[bytes] = []
        self._next_cue_ms = self._time_ms = 0
        self._interval_ms = FIRST_INTERVAL_MS
        self._source_ms: int | None = None
        file.write(_elements(EBML=_elements(DocType=b"webm", DocTypeVersion=4, DocTypeReadVersion=2)))
        file.write(_opening("Segment", 0))
        self._segment_start = file.tell()
        file.write(self._describe(cues_at=0))

    def write(self, frame: bytes, timestamp_s: float) -> None:
        """The video starts at the first frame. If the clock stands still or steps back, the last interval is reused."""
        source_ms = round(timestamp_s * 1000)
        if self._source_ms is not None:
            if source_ms > self._source_ms:
                self._interval_ms = source_ms - self._source_ms
            self._time_ms += self._interval_ms
        self._source_ms = source_ms
        if self._time_ms >= self._next_cue_ms:
            place = _elements(CueTrack=1, CueClusterPosition=self._position)
            self._cues.append(_elements(CuePoint=_elements(CueTime=self._time_ms, CueTrackPositions=place)))
            self._next_cue_ms = self._time_ms + SEEK_INTERVAL_MS
        cluster = _elements(Timestamp=self._time_ms, SimpleBlock=KEY_FRAME_OF_TRACK_1 + frame)
        self._file.write(_elements(Cluster=cluster))

    def finish(self) -> None:
        cues_at = self._position
        self._file.write(_elements(Cues=b"".join(self._cues)))
        opening = _opening("Segment", self._position)
        self._file.seek(self._segment_start - len(opening))
        self._file.write(opening + self._describe(cues_at))

    @property
    def _position(self) -> int:
        return self._file.tell() - self._segment_start

    def _describe(self, cues_at: int) -> bytes:
        width, height = self._size_wh
        duration = struct.pack(">d", self._time_ms + self._interval_ms)
        # WebP is sRGB through BT.601 at limited range. Unless told so, players assume BT.709 for large frames.
        colour = _elements(MatrixCoefficients=6, Range=1, TransferCharacteristics=13, Primaries=1)
        video = _elements(PixelWidth=width, PixelHeight=height, Colour=colour)
        track = _elements(TrackNumber=1, TrackUID=1, TrackType=1, CodecID=b"V_VP8", Video=video)
        return _elements(
            SeekHead=_elements(Seek=_elements(SeekID=bytes.fromhex(ELEMENT_IDS["Cues"]), SeekPosition=cues_at)),
            Info=_elements(TimestampScale=10**6, Duration=duration, MuxingApp=b"edgeretina", WritingApp=b"edgeretina"),
            Tracks=_elements(TrackEntry=track),
        )


@contextmanager
def write_video(path: Path, size_wh: tuple[int, int]) -> Iterator[VideoWriter]:
    """`path` appears when the block ends well."""
    with replacing(path) as partial, partial.open("wb") as file:
        writer = VideoWriter(file, size_wh)
        yield writer
        writer.finish()


def _elements(**values: bytes | int) -> bytes:
    # Every number and size takes eight bytes, so the description can be rewritten in place at the end.
    bodies = {name: value.to_bytes(8, "big") if isinstance(value, int) else value for name, value in values.items()}
    return b"".join(_opening(name, len(body)) + body for name, body in bodies.items())


def _opening(name: str, size: int) -> bytes:
    return bytes.fromhex(ELEMENT_IDS[name]) + b"\x01" + size.to_bytes(7, "big")

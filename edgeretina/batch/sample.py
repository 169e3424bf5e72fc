"""The demo's inputs, made as real files so that they take the same road as a user's."""

from pathlib import Path

from edgeretina.batch.inputs import Input
from edgeretina.media.files import write_atomically
from edgeretina.media.overlay import encode_jpeg
from edgeretina.media.video_writer import encode_frame, write_video
from edgeretina.simulate import FRAME_RATE, demo_clip

SIZE_WH = (720, 1280)
FRAME_COUNT = 90
LABELS = ("demo:clip", "demo:still")


def sample_inputs(folder: Path) -> list[Input]:
    """Write the simulated clip, and its first frame as a photograph, into `folder`."""
    clip, still = folder / "clip.webm", folder / "still.jpg"
    with write_video(clip, SIZE_WH) as video:
        for index, frame in enumerate(demo_clip(FRAME_COUNT, SIZE_WH)):
            video.write(encode_frame(frame, SIZE_WH, quality=95), index / FRAME_RATE)
            if index == 0:
                write_atomically(still, encode_jpeg(frame))
    return [Input(str(clip), LABELS[0], clip.stem, is_stream=True), Input(str(still), LABELS[1], still.stem)]

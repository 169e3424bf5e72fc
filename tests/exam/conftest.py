import dataclasses

import numpy as np
import pytest

from edgeretina.exam.sample import sample_eye_with_veins
from edgeretina.media.video_writer import encode_frame, write_video
from edgeretina.simulate import Damage, Rhythms, View, render_clip, sample_scene, scenes_at

SIZE_WH = (448, 448)


@pytest.fixture(scope="session")
def film(analyzer):
    """Shots of the sample eye's disc at these times."""
    eye = sample_eye_with_veins(analyzer)

    def shots(times_s, rhythms=None, mirrored=False, **scene):
        view = View(0.6, (-0.7 if mirrored else 0.7, 0.1), mirrored=mirrored)
        start = dataclasses.replace(sample_scene(SIZE_WH), view=view, damage=Damage(noise=2), **scene)
        return list(render_clip(eye, scenes_at(start, times_s), times_s, rhythms or Rhythms()))

    return shots


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    def video(pictures, times_s=None):
        path = tmp_path_factory.mktemp("video") / "clip.webm"
        with write_video(path, SIZE_WH) as writer:
            for picture, time_s in zip(pictures, np.arange(999) / 15 if times_s is None else times_s, strict=False):
                writer.write(encode_frame(picture, SIZE_WH, quality=95), time_s)
        return path

    return video

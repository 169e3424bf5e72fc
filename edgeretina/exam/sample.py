"""The demo's exam: the sample photograph filmed by hand, with a simulated pulse in its veins."""

import dataclasses
from pathlib import Path

import numpy as np

from edgeretina.analyzer import Analyzer
from edgeretina.media.video_writer import encode_frame, write_video
from edgeretina.simulate import Rhythm, Rhythms, View, render_clip, sample_eye, sample_scene, scenes_at
from edgeretina.simulate.eye import LABELS, Eye

LABEL = "demo (simulated lens, motion and pulse)"
SIZE_WH = (576, 576)
FRAME_RATE = 18  # low, to keep the demo quick
PULSE = Rhythm(rate_bpm=72, size=0.15, rise=0.6)


def sample_eye_with_veins(analyzer: Analyzer) -> Eye:
    """The photograph has no labels, so its veins are model-labelled."""
    eye = sample_eye()
    if (veins := analyzer.analyze(eye.image).veins) is not None:
        eye.labels[veins, LABELS.index("vein")] = 255
    return eye


def write_sample_clip(path: Path, analyzer: Analyzer, frame_count: int) -> None:
    start = dataclasses.replace(sample_scene(SIZE_WH), view=View(0.6, (0.7, 0.1)))
    times_s = np.arange(frame_count) / FRAME_RATE
    shots = render_clip(sample_eye_with_veins(analyzer), scenes_at(start, times_s), times_s, Rhythms(PULSE))
    with write_video(path, SIZE_WH) as video:
        for shot, time_s in zip(shots, times_s, strict=True):
            video.write(encode_frame(shot.image, SIZE_WH, quality=95), time_s)

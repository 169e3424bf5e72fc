import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edgeretina.cli import main
from edgeretina.media.video_writer import encode_frame, write_video


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `edgeretina` with these arguments, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["edgeretina", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def read_results():
    return lambda folder: [json.loads(line) for line in Path(folder, "results.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def small_retina(retina):
    return cv2.resize(retina, (480, 480), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="session")
def photograph(small_retina):
    """The bytes of a JPEG that says where it was taken."""
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x010E], exif[0x8825] = "Patient Doe", {1: "N", 2: (59.0, 20.0, 0.0)}
    Image.fromarray(small_retina).save(file, "JPEG", quality=95, exif=exif)
    return file.getvalue()


@pytest.fixture(scope="session")
def clip(small_retina, tmp_path_factory):
    """Six frames of fundus and two black ones, at uneven times."""
    path = tmp_path_factory.mktemp("clip") / "clip.webm"
    frames = [small_retina] * 6 + [np.zeros_like(small_retina)] * 2
    with write_video(path, (480, 480)) as video:
        for frame, timestamp_s in zip(frames, [0, 0.04, 0.08, 0.2, 0.24, 0.28, 0.32, 0.36], strict=True):
            video.write(encode_frame(frame, (480, 480), quality=95), timestamp_s)
    return path

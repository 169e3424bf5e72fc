"""The reference picture and its expected outputs, which every backend is checked against on the device."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from edgeretina.backends import Runner
from edgeretina.backends.self_check import SURE, SURELY_NOT, UNSURE, decode, run_whole
from edgeretina.export.folder import store
from edgeretina.manifest import Manifest, Reference, Role
from edgeretina.media.resize import resize
from edgeretina.simulate import sample_eye

SIDE_PX, BORDER_PX = 448, 8
DOUBT = 56  # levels either side of a threshold, across which INT8 may rightly carry a pixel
# At least three times the errors of any sound target, and far below those of a mask that is shifted by a pixel.
TOLERANCES: dict[Role, float] = {"locator": 0.05, "gate": 0.15, "segmenter": 0.05}


def write_reference(folder: Path, manifest: Manifest, float_runners: Mapping[Role, Runner]) -> Reference:
    picture = np.pad(resize(sample_eye().image, (SIDE_PX - 2 * BORDER_PX,) * 2), [(BORDER_PX,) * 2] * 2 + [(0, 0)])
    jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    outputs = run_whole(decode(jpeg), manifest, float_runners)
    levels, thresholds, maps = outputs.pop("segmenter"), manifest.segmenter.thresholds, {}
    for name, threshold in thresholds.items():
        expected = np.where(levels[name] >= threshold, SURE, SURELY_NOT).astype(np.uint8)
        expected[np.abs(levels[name].astype(int) - threshold) < DOUBT] = UNSURE
        if name == "artery":  # it means nothing off the vessels
            expected[levels["vessels"] < thresholds["vessels"]] = UNSURE
        png = cv2.imencode(".png", expected, [cv2.IMWRITE_PNG_COMPRESSION, 9])[1].tobytes()
        maps[name] = store(folder, f"reference.{name}.png", png)
    values = {
        role: {
            name: tuple(each.ravel().astype(float).round(4).tolist())
            for name, each in named.items()
            if name != "pattern"
        }
        for role, named in outputs.items()
    }
    return Reference(store(folder, "reference.jpg", jpeg), values, maps, TOLERANCES)

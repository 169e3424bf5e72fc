"""What each graph will see in use, for choosing its INT8 ranges."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.evaluation.index import Row, read_image
from edgeretina.manifest import Role
from edgeretina.media.resize import pad_to_square, resize
from edgeretina.simulate import Eye, random_close_up, random_framing, random_scene, render, sample_eye
from edgeretina.training.augment import recolour

IMAGES = {"locator": 96, "gate": 96, "segmenter": 36}
WORST_SEVERITY = {"locator": 0.8, "gate": 1.0, "segmenter": 0.3}  # the segmenter sees only what the gate lets through
EYES = 36


def calibration_eyes(rows: Sequence[Row]) -> list[Eye]:
    """`train` rows from each set in turn, or the bundled photograph if there are none."""
    by_set: dict[str, list[Row]] = {}
    for row in rows:
        if row.split == "train":
            by_set.setdefault(row.set, []).append(row)
    in_turn = [each[at] for at in range(EYES) for each in by_set.values() if at < len(each)]
    return [Eye.unlabelled(read_image(row.image)) for row in in_turn[:EYES]] or [sample_eye()]


def calibration_images(role: Role, size_px: int, eyes: Sequence[Eye]) -> list[Pixels]:
    random, images = np.random.default_rng(0), []
    for number in range(IMAGES[role]):
        framing = random_framing(random, 2 * size_px) if role == "locator" else random_close_up(random, 600)
        handheld = bool(random.random() < 0.4)
        scene = random_scene(random, framing, WORST_SEVERITY[role] * random.random(), handheld)
        frame = render(eyes[number % len(eyes)], scene if handheld or number % 2 else scene.undamaged()).image
        size_wh = (scene.size_wh[0] // 2, scene.size_wh[1] // 2) if role == "locator" else (size_px, size_px)
        images.append(pad_to_square(recolour(resize(frame, size_wh), random, 0.5), size_px))
    return images

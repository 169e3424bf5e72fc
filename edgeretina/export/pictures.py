"""What each graph will see in use: one lot of pictures to calibrate it, and another to check it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.evaluation.index import Row, read_image
from edgeretina.manifest import Role
from edgeretina.media.resize import pad_to_square, resize
from edgeretina.simulate import Eye, random_close_up, random_framing, random_scene, render, sample_eye
from edgeretina.training.augment import recolour

WORST_SEVERITY = {"locator": 0.8, "gate": 1.0, "segmenter": 0.3}  # the segmenter sees only what the gate lets through


@dataclass(frozen=True)
class Pictures:
    """Simulated frames of `rows`, or of the bundled photograph if there are none."""

    rows: Sequence[Row]
    counts: dict[Role, int]
    seed: int

    @cached_property
    def _eyes(self) -> list[Eye]:
        return [Eye.unlabelled(read_image(row.image)) for row in self.rows] or [sample_eye()]

    def for_graph(self, role: Role, size_px: int) -> list[Pixels]:
        random, images = np.random.default_rng(self.seed), []
        for number in range(self.counts[role]):
            framing = random_framing(random, 2 * size_px) if role == "locator" else random_close_up(random, 600)
            handheld = bool(random.random() < 0.4)
            scene = random_scene(random, framing, WORST_SEVERITY[role] * random.random(), handheld)
            eye = self._eyes[number % len(self._eyes)]
            frame = render(eye, scene if handheld or number % 2 else scene.undamaged()).image
            size_wh = (scene.size_wh[0] // 2, scene.size_wh[1] // 2) if role == "locator" else (size_px, size_px)
            images.append(pad_to_square(recolour(resize(frame, size_wh), random, 0.5), size_px))
        return images


def calibration_and_check(rows: Sequence[Row]) -> tuple[Pictures, Pictures]:
    """No row is in both, and only `train` rows calibrate."""
    calibrating = _from_each_set([row for row in rows if row.split == "train"], 36)
    checking = _from_each_set([row for row in rows if row not in calibrating], 12)
    return (
        Pictures(calibrating, {"locator": 96, "gate": 96, "segmenter": 36}, seed=0),
        Pictures(checking, {"locator": 40, "gate": 40, "segmenter": 12}, seed=1),
    )


def _from_each_set(rows: Sequence[Row], count: int) -> list[Row]:
    by_set: dict[str, list[Row]] = {}
    for row in rows:
        by_set.setdefault(row.set, []).append(row)
    return [each[at] for at in range(count) for each in by_set.values() if at < len(each)][:count]

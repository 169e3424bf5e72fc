"""The pictures that the gate learns from, each with the verdict that it should get.

A simulated frame's score is the share of the segmenter's Dice that survives the damage. A real photograph has no
undamaged twin, so its grade only bounds its score.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from torch import nn

from edgeretina.arrays import Pixels
from edgeretina.evaluation.metrics import dice
from edgeretina.geometry import Box
from edgeretina.media.resize import resize
from edgeretina.simulate import Damage, Shot, View, random_close_up, random_scene, render
from edgeretina.simulate.scene import direction
from edgeretina.training.augment import recolour
from edgeretina.training.distillation import segment
from edgeretina.training.examples import Example
from edgeretina.training.grades import Grade
from edgeretina.training.other_things import other_thing

SCORE_BOUNDS = {"good": (0.9, 1.0), "usable": (0.72, 0.87), "reject": (0.0, 0.5), None: (0.84, 1.0)}
BEST_SCORE = 0.97
LEAST_CLEAN_DICE = 0.62  # a frame that is poor even without damage should not score as if it were perfect
UNLIT_ALLOWANCE = 0.15  # the share of the retina that may be lost to shade or glare before it costs score
DARKEST_RGB, BRIGHTEST_RGB = ((0, 0, 0), (26, 20, 20)), ((245, 245, 0), (255, 255, 255))
SMALL_FIELD_PX = (205, 375)


@dataclasses.dataclass(frozen=True)
class Case:
    image: Pixels
    pattern: Pixels  # the share of each 8 px cell that is vessel
    maps: Pixels  # likewise lit retina and disc, for 16 px cells
    bounds: tuple[float, float]
    fundus: float = 1.0
    lit: float = 0.0
    faults: tuple[str, ...] = ()


def _visible(shot: Shot) -> Pixels:
    """Underexposure and clipping hide the retina, whether the simulator or the real camera caused them."""
    too_dark, clipped = (cv2.inRange(shot.image, low, high) for low, high in (DARKEST_RGB, BRIGHTEST_RGB))
    return cv2.subtract(shot.lit, cv2.bitwise_or(too_dark, clipped))


class Cases:
    """Examples must carry the segmenter's labels."""

    def __init__(self, size_px: int, segmenter: nn.Module, segmenter_px: int, grades: Mapping[Path, Grade]) -> None:
        self.size_px, self.segmenter, self.segmenter_px, self.grades = size_px, segmenter, segmenter_px, grades

    def grade(self, example: Example) -> Grade | None:
        return self.grades.get(example.row.image.resolve())

    def sound(self, examples: Sequence[Example]) -> list[Example]:
        """Those whose vessels the segmenter can be trusted to have found."""
        return [
            e for e in examples if not e.use.handheld and ((grade := self.grade(e)) is None or grade.name == "good")
        ]

    def simulated(self, example: Example, random: np.random.Generator) -> Case:
        framing = random_close_up(random, self.segmenter_px * random.uniform(0.8, 1.05))
        scene = random_scene(random, framing, random.random() ** 1.4, handheld=random.random() < 0.6)
        blink = random.uniform(0.3, 1.2) * (scene.handheld and random.random() < 0.04)
        damage = dataclasses.replace(scene.damage, blink=blink)
        if random.random() < 0.22:  # smear is the hardest fault to learn: vessels that run along it stay sharp
            damage = Damage(smear_xy=direction(random, random.uniform(0.03, 0.3)), noise=damage.noise)
        scene = dataclasses.replace(scene, damage=damage)
        clean = render(example.eye, scene.undamaged())
        shot = clean if random.random() < 0.06 else render(example.eye, scene)
        box = self._field_box(clean)
        truth, inside = (
            self._crop(plane, box) > 127 for plane in (cv2.extractChannel(clean.labels, 0), clean.aperture)
        )
        kept, possible = (
            dice(segment(self.segmenter, self._crop(each.image, box))["vessels"] > 127, truth, inside)
            for each in (shot, clean)
        )
        # The segmenter copes with more shade than a person who has to read the picture does.
        still_lit = cv2.mean(_visible(shot))[0] / max(cv2.mean(_visible(clean))[0], 1)
        score = min(kept / max(possible, LEAST_CLEAN_DICE), still_lit + UNLIT_ALLOWANCE, BEST_SCORE)
        case = self._case(shot, random, (score, score), shot.scene.damage.faults)
        return dataclasses.replace(case, fundus=0.0) if shot.scene.damage.blink > 0.6 else case

    def _crop(self, pixels: Pixels, box: Box) -> Pixels:
        return resize(pixels[box.slices], (self.segmenter_px, self.segmenter_px))

    def real(self, example: Example, random: np.random.Generator) -> Case:
        grade, eye = self.grade(example), example.eye
        scene = random_scene(random, random_close_up(random, 2 * self.size_px), 0, handheld=False)
        if grade and grade.name != "good":  # cutting a poor photograph down could cut its fault away
            side = 2 * self.size_px
            lens = dataclasses.replace(scene.lens, x=side / 2, y=side / 2, radius=0.495 * side)
            scene = dataclasses.replace(
                scene, size_wh=(side, side), lens=lens, view=View(angle=random.uniform(0, 2 * np.pi))
            )
        eye = dataclasses.replace(eye, image=recolour(eye.image, random, 0.8))
        shot = render(
            eye,
            dataclasses.replace(
                scene, damage=Damage(noise=scene.damage.noise / 2, jpeg_quality=scene.damage.jpeg_quality)
            ),
        )
        return self._case(shot, random, SCORE_BOUNDS[grade.name if grade else None], grade.reasons if grade else ())

    @staticmethod
    def _field_box(shot: Shot) -> Box:
        left, top, right, bottom = box = Box.around(shot.aperture)
        margin = 0.01 * max(box.size_wh)
        return Box.covering(left - margin, top - margin, right + margin, bottom + margin, shot.scene.size_wh)

    def _case(
        self, shot: Shot, random: np.random.Generator, bounds: tuple[float, float], faults: tuple[str, ...]
    ) -> Case:
        side, box = self.size_px, self._field_box(shot)
        crop = shot.image[box.slices]
        if random.random() < 0.35:  # the same verdict is wanted for a small picture of the same eye
            scale = random.uniform(*SMALL_FIELD_PX) / max(box.size_wh)
            crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        vessels, _, _, disc = cv2.split(cv2.copyTo(shot.labels, (shot.lit > 80).view(np.uint8))[box.slices])
        lit = _visible(shot)
        return Case(
            resize(resize(crop, (2 * side, 2 * side)), (side, side)),
            resize(vessels, (side // 8,) * 2),
            resize(cv2.merge([lit[box.slices], disc]), (side // 16,) * 2),
            bounds,
            lit=cv2.mean(lit, shot.aperture)[0] / 255,
            faults=faults,
        )

    def other_thing(self, random: np.random.Generator) -> Case:
        side = self.size_px
        image = resize(other_thing(random, *random_close_up(random, 1.3 * side)), (side, side))
        return Case(
            image, np.zeros((side // 8,) * 2, np.uint8), np.zeros((side // 16, side // 16, 2), np.uint8), (0, 0), 0.0
        )

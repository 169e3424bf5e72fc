"""Training a segmenter: clean and simulated patches, against human labels and a teacher's."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edgeretina.arrays import Pixels
from edgeretina.evaluation.metrics import dice
from edgeretina.media.resize import resize
from edgeretina.simulate import Eye, random_close_up, random_scene, render
from edgeretina.training.augment import add_reflections, random_patch, recolour, retouch
from edgeretina.training.distillation import segment
from edgeretina.training.examples import Example, Pool, Urn
from edgeretina.training.losses import segmentation_loss
from edgeretina.training.recipe import SegmenterRecipe
from edgeretina.training.task import Tensors, stack

PLAIN_STRENGTH = 0.35  # of the usual changes in scale and colour
WORST_SEVERITY = 0.55  # past this the gate rejects most frames, and the student would learn to guess


class SegmenterTask:
    def __init__(self, recipe: SegmenterRecipe, training: Sequence[Example], validation: Sequence[Example]) -> None:
        self.recipe, self.validation = recipe, validation
        self.urn = Urn([example for example in training if example.teaches & set(recipe.outputs)])
        self.simulated = Pool(self._simulate, uses=5, capacity=200)

    def batch(self, random: np.random.Generator, progress: float) -> Tensors:
        sides = self.recipe.patch_px
        side = sides[min(int(progress * len(sides)), len(sides) - 1)]
        examples, images, labels = zip(*(self._patch(side, random) for _ in range(self.recipe.batch)), strict=True)
        teaches: Tensors = {
            name: torch.tensor([name in each.teaches for each in examples]) for name in self.recipe.outputs
        }
        return {"image": stack(images), "labels": stack(labels), **teaches}

    def _patch(self, side: int, random: np.random.Generator) -> tuple[Example, Pixels, Pixels]:
        kind = random.random()
        example = (self.simulated if kind < self.recipe.simulated else self.urn).draw(random)
        if kind > 1 - self.recipe.plain:
            image, labels = random_patch(example.eye, self.recipe.size_px, side, False, random, PLAIN_STRENGTH)
            return example, recolour(image, random, PLAIN_STRENGTH), labels
        # A disc fills a fiftieth of the field; patches placed at random would seldom show one.
        on_disc = random.random() < (0.1 if example.row.vessels else 0.7 if example.row.disc else 0.3)
        image, labels = random_patch(example.eye, self.recipe.size_px, side, on_disc, random)
        image = recolour(image, random)
        if kind >= self.recipe.simulated and random.random() < 2.5 * self.recipe.simulated:
            image = add_reflections(image, self.recipe.size_px, random)
        return example, retouch(image, random), labels

    def _simulate(self, random: np.random.Generator) -> Example:
        example = self.urn.draw(random)
        if example.use.handheld:
            return example
        framing = random_close_up(random, self.recipe.size_px * random.uniform(0.4, 1.2))
        shot = render(
            example.eye, random_scene(random, framing, WORST_SEVERITY * random.random(), random.random() < 0.8)
        )
        visible = cv2.copyTo(shot.labels, (shot.lit > 40).view(np.uint8))
        return dataclasses.replace(example, eye=Eye(shot.image, visible, shot.aperture, shot.scene.lens))

    def loss(self, outputs: Tensors, batch: Tensors) -> Tensor:
        return segmentation_loss(
            outputs, batch["labels"].permute(0, 3, 1, 2).contiguous() / 255, batch, self.recipe.loss
        )

    def validate(self, network: nn.Module) -> dict[str, float]:
        figures = defaultdict(list)
        for example in self.validation:
            wanted = example.teaches & set(self.recipe.outputs) - {"coarse"}
            if not wanted:
                continue
            eye = example.eye
            maps = segment(network, resize(eye.image, (self.recipe.size_px,) * 2))
            vessels, artery, vein, disc = np.moveaxis(eye.labels > 127, 2, 0)
            for name in wanted:
                found = resize(maps[name], (eye.inside.shape[1], eye.inside.shape[0])) > 127
                if name == "artery":
                    figure = float((found == artery)[artery | vein].mean())
                else:
                    figure = dice(found, disc if name == "disc" else vessels, eye.inside > 127)
                figures[f"{example.row.set} {name}"].append(figure)
        return {name: float(np.mean(values)) for name, values in sorted(figures.items())}

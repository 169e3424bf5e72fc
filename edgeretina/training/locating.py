"""Training the locator on simulated frames of every shape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import Box
from edgeretina.media.resize import pad_to_square, resize
from edgeretina.simulate import random_framing, random_scene, render
from edgeretina.simulate.eye import enclosing_field
from edgeretina.training.augment import recolour, reorient, retouch
from edgeretina.training.examples import Example, Pool, Urn
from edgeretina.training.other_things import other_thing
from edgeretina.training.recipe import LocatorRecipe
from edgeretina.training.task import Tensors, collate, predict

OVERSAMPLING = 2  # frames are drawn at twice the thumbnail's size, as the analyzer samples them
OTHER_THINGS = 0.14
VALIDATION_FRAMES = 400


@dataclass(frozen=True)
class Sighting:
    thumbnail: Pixels
    aperture: Pixels  # oversampled; empty if there is no fundus
    off_centre: float  # lens radii from the lens's centre to the middle of the part of it that is in the frame


class LocatorTask:
    def __init__(self, recipe: LocatorRecipe, training: Sequence[Example], validation: Sequence[Example]) -> None:
        self.recipe, self.validation = recipe, validation
        self.urn = Urn(training)
        self.pool = Pool(lambda random: self._simulate(self.urn, random), uses=5, capacity=6000)

    def _simulate(self, urn: Urn, random: np.random.Generator) -> Sighting:
        (width, height), lens = random_framing(random, OVERSAMPLING * self.recipe.size_px)
        size_wh = width - width % OVERSAMPLING, height - height % OVERSAMPLING
        thumbnail_wh = width // OVERSAMPLING, height // OVERSAMPLING
        if random.random() < OTHER_THINGS:
            return Sighting(
                resize(other_thing(random, size_wh, lens), thumbnail_wh), np.zeros(size_wh[::-1], np.uint8), 0
            )
        example = urn.draw(random)
        handheld = not example.use.handheld and random.random() < 0.55
        scene = random_scene(random, (size_wh, lens), 0.85 * random.random() ** 2, handheld)
        shot = render(example.eye, scene if handheld or random.random() < 0.5 else scene.undamaged())
        left, top, right, bottom = Box.around(shot.aperture)
        off_centre = np.hypot((left + right) / 2 - lens.x, (top + bottom) / 2 - lens.y) / lens.radius
        # With no edge in sight, nobody can tell where the centre is.
        return Sighting(resize(shot.image, thumbnail_wh), shot.aperture, off_centre * (shot.aperture.mean() < 250))

    def _targets(self, image: Pixels, aperture: Pixels, off_centre: float) -> dict[str, Floats]:
        side = OVERSAMPLING * self.recipe.size_px
        aperture = pad_to_square(aperture, side)
        inside = aperture > 127
        found, box, circle = inside.any(), np.zeros(4), np.full(3, side)
        if found:
            field = enclosing_field(inside)
            box, circle = np.array(Box.around(inside)), np.array([field.x, field.y, field.radius])
        return {
            "image": pad_to_square(image, self.recipe.size_px),
            "inside": resize(aperture, (self.recipe.size_px // 8,) * 2).reshape(-1, 1) / 255,
            "found": np.array([found]),
            "box": box / side,
            "circle": circle / side,
            "off_centre": np.array([off_centre]),
        }

    def batch(self, random: np.random.Generator, progress: float) -> Tensors:
        samples = []
        for _ in range(self.recipe.batch):
            sighting = self.pool.draw(random)
            image, aperture = reorient(random, sighting.thumbnail, sighting.aperture)
            samples.append(self._targets(retouch(recolour(image, random), random), aperture, sighting.off_centre))
        return collate(samples)

    def loss(self, outputs: Tensors, batch: Tensors) -> Tensor:
        # Errors count in radii; the floor keeps tiny fields, which get a second look anyway, from dominating.
        weight = batch["found"] / batch["circle"][:, 2:].clamp(min=0.15)
        places = sum((weight * (outputs[name] - batch[name]).abs()).mean() for name in ("box", "circle"))
        off_centre = (batch["found"] * (outputs["off_centre"] - batch["off_centre"]).abs()).mean()
        found, inside = (
            functional.binary_cross_entropy_with_logits(outputs[name], batch[name]) for name in ("found", "inside")
        )
        return 4 * places + off_centre + 0.5 * found + inside

    def validate(self, network: nn.Module) -> dict[str, float]:
        if not self.validation:
            return {}
        random, urn = np.random.default_rng(0), Urn(self.validation)
        sightings = [self._simulate(urn, random) for _ in range(VALIDATION_FRAMES)]
        batch = collate([self._targets(each.thumbnail, each.aperture, each.off_centre) for each in sightings])
        outputs, present = predict(network, list(batch["image"].numpy())), batch["found"][:, 0] > 0
        errors = ((outputs["circle"] - batch["circle"]).abs().amax(1) / batch["circle"][:, 2])[present]
        called = outputs["found"][:, 0] > 0
        return {
            "median circle error in radii": float(errors.median()),
            "90th percentile circle error in radii": float(torch.quantile(errors, 0.9)),
            "fundi found": float(called[present].float().mean()),
            "other things found": float(called[~present].float().mean()),
        }

"""Training the gate."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.arrays import Floats, Pixels
from edgeretina.errors import InputError
from edgeretina.simulate.scene import FAULTS
from edgeretina.training.augment import recolour, reorient
from edgeretina.training.examples import Example, Pool, Urn
from edgeretina.training.gate_cases import SCORE_BOUNDS, Case, Cases
from edgeretina.training.recipe import GateRecipe
from edgeretina.training.task import Tensors, collate, predict

FAULTS_MATTER_BELOW = 0.8  # a reason is only ever given for a frame with a low score
SMALLEST_DISC = 0.004  # of the crop's area: about a third of a disc in a 45° field
VALIDATION_FRAMES = 400


class GateTask:
    def __init__(
        self, recipe: GateRecipe, training: Sequence[Example], validation: Sequence[Example], cases: Cases
    ) -> None:
        self.recipe, self.validation, self.cases = recipe, validation, cases
        if not (trusted := cases.sound(training)):
            raise InputError("the gate needs table-top photographs to simulate from, ungraded or graded good.")
        sound, everything = Urn(trusted), Urn(training)
        self.pools = [
            Pool(lambda random: cases.simulated(sound.draw(random), random), uses=18, capacity=6000),
            Pool(lambda random: cases.real(everything.draw(random), random), uses=14, capacity=3000),
            Pool(cases.other_thing, uses=8, capacity=1000),
        ]

    @staticmethod
    def _targets(case: Case, image: Pixels, pattern: Pixels, maps: Pixels) -> dict[str, Floats]:
        return {
            "image": image,
            "pattern": np.minimum(pattern / 128, 1),  # few cells are more than half vessel
            "maps": maps.reshape(-1, 2) / 255,
            "bounds": np.array(case.bounds),
            "fundus": np.array([case.fundus]),
            "lit": np.array([case.lit]),
            "disc": np.array([maps[..., 1].mean() / 255 > SMALLEST_DISC]),
            "faults": np.isin(FAULTS, case.faults),
        }

    def batch(self, random: np.random.Generator, progress: float) -> Tensors:
        samples = []
        for kind in random.choice(len(self.pools), self.recipe.batch, p=[0.55, 0.32, 0.13]):
            case = self.pools[kind].draw(random)
            image, pattern, maps = reorient(random, case.image, case.pattern, case.maps)
            samples.append(self._targets(case, recolour(image, random, 0.35), pattern, maps))
        return collate(samples)

    def loss(self, outputs: Tensors, batch: Tensors) -> Tensor:
        def entropy(name: str, weight: Tensor | None = None) -> Tensor:
            return functional.binary_cross_entropy_with_logits(outputs[name], batch[name], weight)

        low, high = batch["bounds"].split(1, dim=1)
        nearest_allowed = outputs["score"].detach().sigmoid().clamp(low, high)
        score = functional.binary_cross_entropy_with_logits(outputs["score"], nearest_allowed)
        named = (high < FAULTS_MATTER_BELOW) * batch["faults"].amax(1, keepdim=True) * batch["fundus"]
        # Nearly every photograph shows the disc, so always saying so would otherwise cost little.
        disc_weight = high.clamp(min=0.2) * (1 + 5 * (1 - batch["disc"]))
        judged = (
            0.5 * entropy("fundus")
            + 0.5 * entropy("lit")
            + 0.3 * entropy("disc", disc_weight)
            + entropy("faults", named)
        )
        return 4 * score + judged + 3 * entropy("pattern") + entropy("maps")

    def validate(self, network: nn.Module) -> dict[str, float]:
        def scores(cases: Sequence[Case]) -> Floats:
            return predict(network, [case.image for case in cases])["score"][:, 0].sigmoid().numpy()

        random, figures = np.random.default_rng(0), {}
        if sound := self.cases.sound(self.validation):
            urn = Urn(sound)
            cases = [self.cases.simulated(urn.draw(random), random) for _ in range(VALIDATION_FRAMES)]
            figures["mean error of simulated scores"] = float(
                np.abs(scores(cases) - [case.bounds[0] for case in cases]).mean()
            )
        for name in SCORE_BOUNDS:
            graded = [e for e in self.validation if (grade.name if (grade := self.cases.grade(e)) else None) == name]
            if graded:
                figures[f"median score of {name or 'ungraded'} photographs"] = float(
                    np.median(scores([self.cases.real(e, random) for e in graded]))
                )
        return figures

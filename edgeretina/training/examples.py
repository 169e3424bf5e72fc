"""The `train` rows of a data set: split by subject, held in memory, and drawn from by set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

import numpy as np

from edgeretina.analyzer import Analyzer
from edgeretina.arrays import Mask, Pixels
from edgeretina.evaluation.index import Row, read_artery_vein, read_image, read_mask
from edgeretina.simulate.eye import Eye, find_lit_region
from edgeretina.training.recipe import CommonRecipe, SetUse

Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    row: Row
    use: SetUse
    eye: Eye
    teaches: frozenset[str]  # the outputs that it has labels for


def split_by_subject(rows: Sequence[Row], share: float) -> tuple[list[Row], list[Row]]:
    """(training, validation): `share` of each set's subjects is held out, but never all of them.

    The choice does not depend on the recipe's seed, so that a teacher never saw its student's validation rows.
    """
    held_out = set()
    for set_name in {row.set for row in rows}:
        subjects = sorted({row.subject for row in rows if row.set == set_name})
        count = min(int(np.ceil(share * len(subjects))), len(subjects) - 1)
        held_out |= {(set_name, subjects[at]) for at in np.random.default_rng(0).permutation(len(subjects))[:count]}
    return (
        [row for row in rows if (row.set, row.subject) not in held_out],
        [row for row in rows if (row.set, row.subject) in held_out],
    )


def outputs_taught(row: Row, use: SetUse) -> frozenset[str]:
    files = {"coarse" if use.coarse else "vessels": row.vessels, "artery": row.artery_vein, "disc": row.disc}
    return frozenset(name for name, path in files.items() if path)


@cache
def _analyzer() -> Analyzer:
    return Analyzer(backend="onnxruntime", threads=1, gate=False)


def locate_field(image: Pixels) -> Mask:
    """What the analyzer would segment: a phone's picture has a room around the lens, not a black border."""
    result, inside = _analyzer().analyze(image), np.zeros(image.shape[:2], bool)
    box = result.transform.box
    inside[box.slices] = result.field.fill(box) if result.field else True
    return inside


def load_example(row: Row, recipe: CommonRecipe, max_side: int) -> Example:
    image = read_image(row.image)
    labels = np.zeros((*image.shape[:2], 4), np.uint8)
    if row.vessels:
        labels[..., 0] = read_mask(row.vessels)
    if row.artery_vein:
        artery, vein, _ = read_artery_vein(row.artery_vein)
        labels[..., 1], labels[..., 2] = artery & ~vein, vein & ~artery
    if row.disc:
        labels[..., 3] = read_mask(row.disc)
    if row.field:
        inside = read_mask(row.field)
    else:
        inside = locate_field(image) if recipe.find_field == "locator" else find_lit_region(image)
    use = recipe.use_of(row.set)
    return Example(row, use, Eye.cut_out(image, labels * 255, inside, max_side), outputs_taught(row, use))


class Urn:
    """Draws a set by its weight, then one of its examples."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        sizes = Counter(example.row.set for example in examples)
        self._bounds = np.cumsum([example.use.weight / sizes[example.row.set] for example in examples])

    def draw(self, random: np.random.Generator) -> Example:
        return self.examples[int(np.searchsorted(self._bounds, random.uniform(0, self._bounds[-1])))]


class Pool(Generic[Item]):
    """Simulating a frame costs more than learning from it, so each is drawn about `uses` times."""

    def __init__(self, make: Callable[[np.random.Generator], Item], uses: int, capacity: int) -> None:
        self._make, self._uses, self._capacity = make, uses, capacity
        self._items: list[Item] = []

    def draw(self, random: np.random.Generator) -> Item:
        if len(self._items) >= self._capacity / 25 and random.random() > 1 / self._uses:
            return self._items[random.integers(len(self._items))]
        if len(self._items) == self._capacity:
            del self._items[0]
        self._items.append(self._make(random))
        return self._items[-1]

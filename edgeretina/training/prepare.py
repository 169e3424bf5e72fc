"""From a recipe to its task: choose the rows, check them, load them and have them labelled."""

from __future__ import annotations

import dataclasses
import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.errors import InputError
from edgeretina.evaluation.data_sets import read_data_set
from edgeretina.evaluation.index import Row, check_rows
from edgeretina.media.files import write_atomically
from edgeretina.training.checkpoint import Checkpoint, load_checkpoint
from edgeretina.training.distillation import TAUGHT, distil, model_labels
from edgeretina.training.examples import Example, load_example, outputs_taught, split_by_subject
from edgeretina.training.gate_cases import Cases
from edgeretina.training.gating import GateTask
from edgeretina.training.grades import read_grades
from edgeretina.training.locating import LocatorTask
from edgeretina.training.recipe import GateRecipe, LocatorRecipe, Recipe, SegmenterRecipe
from edgeretina.training.segmentation import SegmenterTask
from edgeretina.training.task import Task

Track: TypeAlias = Callable[[Sequence[Any], str], Iterable[Any]]  # wraps a slow loop in a progress bar


def choose_rows(recipe: Recipe) -> tuple[list[Row], list[Row]]:
    """(training, validation). `test` rows are never among them."""
    rows = read_data_set(recipe.data)
    present = {row.set.casefold(): row.set for row in rows}
    if unknown := [name for name in recipe.sets if name.casefold() not in present]:
        raise InputError(
            f"the recipe's [sets] names {unknown[0]!r}, but {recipe.data} has {', '.join(present.values())}."
        )
    rows = [row for row in rows if row.split != "test" and recipe.use_of(row.set).weight]
    if isinstance(recipe, SegmenterRecipe) and not recipe.teacher:
        rows = [row for row in rows if outputs_taught(row, recipe.use_of(row.set)) & set(recipe.outputs)]
    named = [row for row in rows if row.split == "validation"]
    training, carved = split_by_subject(
        [row for row in rows if row.split == "train"], 0 if named else recipe.validation
    )
    if not training:
        raise InputError(f"{recipe.data} has no `train` row that this recipe can learn from.")
    if isinstance(recipe, SegmenterRecipe) and not recipe.teacher:
        taught = set().union(*(outputs_taught(row, recipe.use_of(row.set)) for row in training))
        if untaught := [name for name in recipe.outputs if name not in taught]:
            raise InputError(
                f"{recipe.data} has no labels for {', '.join(untaught)}. Name a teacher, or fewer outputs."
            )
    check_rows(rows)
    return training, named + carved


def prepare_task(
    recipe: Recipe, training_rows: list[Row], validation_rows: list[Row], out: Path, device: str, track: Track
) -> Task:
    def load(max_side: int) -> tuple[list[Example], list[Example]]:
        examples = [load_example(row, recipe, max_side) for row in track(training_rows + validation_rows, "Loading")]
        return examples[: len(training_rows)], examples[len(training_rows) :]

    if isinstance(recipe, LocatorRecipe):
        return LocatorTask(recipe, *load(2 * recipe.size_px))
    if isinstance(recipe, GateRecipe):
        grades = read_grades(recipe.grades, recipe.data.parent) if recipe.grades else {}
        segmenter = Labeller(recipe.segmenter, out, "cpu")
        training, validation = (
            [
                dataclasses.replace(each, eye=dataclasses.replace(each.eye, labels=segmenter(each)))
                for each in track(part, "Labelling")
            ]
            for part in load(segmenter.size_px * 9 // 8)
        )
        cases = Cases(recipe.size_px, segmenter.checkpoint.network, segmenter.size_px, grades)
        return GateTask(recipe, training, validation, cases)
    teacher = Labeller(recipe.teacher, out, device) if recipe.teacher else None
    training, validation = load(recipe.size_px * 3 // 2)
    if teacher:
        training = [distil(example, teacher(example), recipe.teacher_share) for example in track(training, "Labelling")]
    return SegmenterTask(recipe, training, validation)


class Labeller:
    """A trained segmenter. Its labels are kept in the run's folder, so that a resumed run need not wait for them."""

    def __init__(self, path: Path, out: Path, device: str) -> None:
        self.checkpoint: Checkpoint = load_checkpoint(path)
        recipe = self.checkpoint.record.recipe
        if not isinstance(recipe, SegmenterRecipe) or not set(recipe.outputs) >= TAUGHT:
            raise InputError(f"{path} cannot label pictures: it needs the outputs {', '.join(sorted(TAUGHT))}.")
        self.size_px = recipe.size_px
        self.checkpoint.network.to(device)
        self._folder, self._digest = out / "labels", hashlib.sha256(path.read_bytes()).digest()

    def __call__(self, example: Example) -> Pixels:
        path = self._folder / f"{hashlib.sha256(self._digest + example.eye.image.tobytes()).hexdigest()[:24]}.npz"
        if not path.exists():
            packed = io.BytesIO()
            np.savez_compressed(packed, labels=model_labels(self.checkpoint.network, self.size_px, example.eye))
            write_atomically(path, packed.getvalue())
        with np.load(path) as stored:
            return np.asarray(stored["labels"])

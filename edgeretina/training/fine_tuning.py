"""The recipe that adapts a shipped model to a user's own camera."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeretina.bundle import WEIGHTS
from edgeretina.evaluation.index import Row
from edgeretina.training.checkpoint import load_checkpoint
from edgeretina.training.recipe import SegmenterRecipe

TEACHER = WEIGHTS / "fine.safetensors"
MINUTES, STEPS = 10, 1500


def fine_tuning_recipe(weights: Path, data: Path) -> SegmenterRecipe:
    """`fine` labels whatever the user did not, so that the model keeps the outputs that the data has no labels for."""
    trained = load_checkpoint(weights).record.recipe
    assert isinstance(trained, SegmenterRecipe)
    return SegmenterRecipe(
        data=data,
        minutes=MINUTES,
        steps=STEPS,
        start_from=weights,
        teacher=TEACHER,
        teacher_share=0,
        network=trained.network,
        outputs=trained.outputs,
        widths=trained.widths,
        size_px=trained.size_px,
        patch_px=trained.patch_px[-1:],
        loss=trained.loss,
        plain=0.5,
        frozen_norms=1,
        learning_rate=5e-4,
        find_field="locator",
    )


@contextmanager
def index_of(rows: Sequence[Row]) -> Iterator[Path]:
    """An index of pictures with no labels, for as long as the run lasts."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "photographs.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("set", "image"), *((row.set, row.image.resolve()) for row in rows)])
        yield path

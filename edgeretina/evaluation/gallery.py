"""The images that a model does worst on, with its mistakes drawn."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.evaluation.evaluate import Analyze
from edgeretina.evaluation.index import Row, read_image
from edgeretina.evaluation.scoring import MODEL, Comparison, Score, compare
from edgeretina.media.overlay import draw_overlay, encode_jpeg, fitted
from edgeretina.media.resize import resize

CASES_PER_TASK = 3
PICTURE_SIDE = 480

# A task's title: each comparison drawn for it, with the figure that ranks it.
TASKS = {
    "Vessels": {"vessels": "dice"},
    "Arteries and veins": {"arteries": "artery_dice", "veins": "vein_dice"},
    "Disc": {"disc": "disc_dice"},
}
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"agreed": (150, 150, 150), "missed": (240, 228, 66), "extra": (86, 180, 233), "wrong kind": (213, 94, 0)}


@dataclass(frozen=True)
class Case:
    task: str
    row: Row
    dice: float
    jpegs: dict[str, bytes]  # by what each shows


def worst_cases(scores: list[Score], analyze: Analyze) -> Iterator[Case]:
    """For each set and task, the worst first. They are analysed again, so that no run keeps every image's masks."""
    for set_name in dict.fromkeys(score.row.set for score in scores):
        own = [score for score in scores if (score.row.set, score.reader) == (set_name, MODEL)]
        for task, figure_of_part in TASKS.items():
            names = {*figure_of_part.values()}
            ranked = [
                (fmean(each.figures[name] for name in names), each.row) for each in own if names <= {*each.figures}
            ]
            for dice, row in heapq.nsmallest(CASES_PER_TASK, ranked, key=lambda pair: pair[0]):
                result = analyze(read_image(row.image))
                comparisons = compare(row, result)
                pictures = {
                    "photograph": result.frame,
                    "model's output": draw_overlay(result, PICTURE_SIDE),
                    "mistakes": draw_mistakes([comparisons[part] for part in figure_of_part]),
                }
                size_wh = fitted((result.frame.shape[1], result.frame.shape[0]), PICTURE_SIDE)
                jpegs = {name: encode_jpeg(resize(picture, size_wh)) for name, picture in pictures.items()}
                yield Case(task, row, dice, jpegs)


def draw_mistakes(kinds: list[Comparison]) -> Pixels:
    """RGB in `COLOURS`, black where nothing was labelled, found or counted."""
    found = np.any([kind.found & kind.region for kind in kinds], axis=0)
    truth = np.any([kind.truth & kind.region for kind in kinds], axis=0)
    agreed = np.any([kind.found & kind.truth & kind.region for kind in kinds], axis=0)
    picture = np.zeros((*found.shape, 3), np.uint8)
    # Each is painted over those before it.
    for outcome, mask in {"missed": truth, "extra": found, "wrong kind": found & truth, "agreed": agreed}.items():
        picture[mask] = COLOURS[outcome]
    return picture

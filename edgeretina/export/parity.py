"""Proof that an exported model still works: its outputs beside the float model's, on pictures it was not tuned on."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import TypeAlias

import numpy as np

from edgeretina.analyzer import Analyzer
from edgeretina.arrays import Mask, Pixels
from edgeretina.backends import Outputs, Runner
from edgeretina.errors import ModelError
from edgeretina.evaluation.index import Row, read_image
from edgeretina.evaluation.scoring import compare
from edgeretina.manifest import Manifest, Role

DICE_BUDGET = 0.005
MIN_SET_IMAGES = 10  # a smaller set's mean moves by the budget when a crop moves by a pixel, so it counts only in ALL
ALL = "all"
# The least agreement with the float model. Masks are held to theirs only where no labels can judge them.
MIN_AGREEMENT = {"found": 0.9, "field": 0.97, "verdicts": 0.85, "score": 0.97, "pattern": 0.95, "levels": 0.9}
MIN_MASK_AGREEMENT = {"vessels": 0.95, "artery": 0.9, "disc": 0.9}
LABELLED_AS = {"vessels": "vessels", "artery": "arteries", "disc": "disc"}

Seen: TypeAlias = dict[Role, Outputs]  # each output, stacked over the pictures
Dice: TypeAlias = dict[str, dict[str, list[float]]]  # by data set and mask, for each image


class ParityError(ModelError):
    """An exported model is further from its float model than the budget allows."""


def run_all(runners: Mapping[Role, Runner], pictures: Mapping[Role, Sequence[Pixels]]) -> tuple[Seen, float]:
    """Also gives the milliseconds that the three graphs take together."""
    seen, total_ms = {}, 0.0
    for role, runner in runners.items():
        outputs, times_ms = [], []
        for picture in pictures[role]:
            start = time.perf_counter()
            outputs.append(runner(picture))
            times_ms.append(1e3 * (time.perf_counter() - start))
        seen[role] = {name: np.stack([each[name] for each in outputs]) for name in outputs[0]}
        total_ms += median(times_ms)
    return seen, total_ms


def measure_agreement(exact: Seen, seen: Seen, manifest: Manifest) -> dict[str, float]:
    """From 0 to 1. Both models get the very same pixels, so a crop that moves cannot blur the comparison."""
    found, verdicts, masks = zip(*(_decisions(each, manifest) for each in (exact, seen)), strict=True)
    places = [np.concatenate([each["locator"]["box"], each["locator"]["circle"]], -1)[:, 0] for each in (exact, seen)]
    errors_in_radii = (np.abs(places[0] - places[1]).mean(1) / np.abs(places[0][:, -1]))[found[0]]
    patterns = exact["gate"]["pattern"].ravel(), seen["gate"]["pattern"].ravel()
    levels = exact["segmenter"]["vessels"], seen["segmenter"]["vessels"]  # these differ even where masks are empty
    agreement = {
        "found": np.mean(found[0] == found[1]),
        "field": 1 - np.median(errors_in_radii) if found[0].any() else 1,
        "verdicts": np.mean(verdicts[0] == verdicts[1]),
        "score": 1 - np.abs(exact["gate"]["score"] - seen["gate"]["score"]).mean(),
        "pattern": 2 * np.dot(*patterns) / sum(np.dot(each, each) for each in patterns),
        "levels": (2 * np.minimum(*levels).sum() + 1) / (sum(each.sum() for each in levels) + 1),
    }
    for name in masks[0]:
        within = masks[0]["vessels"] if name == "artery" else True
        first, second = masks[0][name] & within, masks[1][name] & within
        agreement[name] = (2 * (first & second).sum() + 1) / (
            first.sum() + second.sum() + 1
        )  # Dice; 1 if both are empty
    return {name: round(float(value), 4) for name, value in agreement.items()}


def _decisions(seen: Seen, manifest: Manifest) -> tuple[Mask, Mask, dict[str, Mask]]:
    gate = seen["gate"]
    return (
        seen["locator"]["found"].ravel() >= manifest.locator.min_found,
        (gate["score"] >= manifest.gate.min_score) & (gate["fundus"] >= manifest.gate.min_fundus),
        {name: seen["segmenter"][name] >= level for name, level in manifest.segmenter.thresholds.items()},
    )


def score_labels(rows: Sequence[Row], analyzers: Sequence[Analyzer]) -> list[Dice]:
    """The whole road, locator included, for each analyzer. Each photograph is decoded once."""
    scores: list[Dice] = [defaultdict(lambda: defaultdict(list)) for _ in analyzers]
    for row in rows:
        image = read_image(row.image)
        for analyzer, dice in zip(analyzers, scores, strict=True):
            for mask, comparison in compare(row, analyzer.analyze(image)).items():
                dice[row.set][mask].append(comparison.dice)
                dice[ALL][mask].append(dice[row.set][mask][-1])
    return scores


def means(dice: Dice, less: Dice | None = None) -> dict[str, dict[str, float]]:
    return {
        name: {mask: round(fmean(each) - (fmean(less[name][mask]) if less else 0), 4) for mask, each in masks.items()}
        for name, masks in sorted(dice.items())
    }


def find_excesses(agreement: Mapping[str, float], dice: Dice, exact: Dice, budget: float) -> list[str]:
    unlabelled = {
        name: least for name, least in MIN_MASK_AGREEMENT.items() if LABELLED_AS[name] not in dice.get(ALL, ())
    }
    excesses = [
        f"agreement on {name} is {agreement[name]:.3f}, under {least:g}"
        for name, least in (MIN_AGREEMENT | unlabelled).items()
        if not agreement.get(name, 1) >= least  # NaN is an excess too
    ]
    return excesses + [
        f"Dice of {mask} falls by {-change:.4f} on {name}, more than {budget:g}"
        for name, changes in means(dice, exact).items()
        for mask, change in changes.items()
        if not -change <= budget and (name == ALL or (mask == "vessels" and len(dice[name][mask]) >= MIN_SET_IMAGES))
    ]

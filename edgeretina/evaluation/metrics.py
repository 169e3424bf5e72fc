"""Figures of agreement between masks. Only pixels in `region` count, and a ratio with nothing to divide by is 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.measuring.skeleton import skeleton

BOOTSTRAP_DRAWS = 2000


def dice(found: Mask, truth: Mask, region: Mask) -> float:
    found, truth = found & region, truth & region
    return _ratio(2 * _count(found & truth), _count(found) + _count(truth))


def centreline_dice(found: Mask, truth: Mask, region: Mask) -> float:
    """clDice (Shit et al. 2021), in which a capillary weighs as much as a wide vein of the same length."""
    found, truth = found & region, truth & region
    precision, sensitivity = share(truth, skeleton(found)), share(found, skeleton(truth))
    return _ratio(2 * precision * sensitivity, precision + sensitivity)


def share(mask: Mask, region: Mask) -> float:
    """How much of `region` is in `mask`."""
    return _ratio(_count(mask & region), _count(region))


def mask_figures(found: Mask, truth: Mask, region: Mask) -> dict[str, float]:
    hits, extra, missed, empty = (_count(a & b & region) for a in (found, ~found) for b in (truth, ~truth))
    sensitivity, specificity = _ratio(hits, hits + missed), _ratio(empty, empty + extra)
    margins = (hits + extra) * (hits + missed) * (empty + extra) * (empty + missed)
    return {
        "dice": dice(found, truth, region),
        "iou": _ratio(hits, hits + extra + missed),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": _ratio(hits, hits + extra),
        "accuracy": share(found == truth, region),
        "mcc": _ratio(hits * empty - extra * missed, math.sqrt(margins)),
        "g_mean": math.sqrt(sensitivity * specificity),
        "cl_dice": centreline_dice(found, truth, region),
    }


def count_levels(probability: Pixels, truth: Mask, region: Mask) -> Floats:
    """(2, 256): the background and the labelled pixels at each probability. The counts of several images add up."""
    return np.stack([np.bincount(probability[region & side], minlength=256) for side in (~truth, truth)])


@dataclass(frozen=True)
class Curves:
    """One point for each threshold, from the strictest. Exact, since probabilities have only 256 values."""

    false_positive_rate: Floats
    sensitivity: Floats
    precision: Floats

    @classmethod
    def of(cls, levels: Floats) -> Curves | None:
        """From `count_levels`. None if the label is all background or has none."""
        if not levels.any(axis=1).all():
            return None
        extra, hits = levels[:, levels.any(axis=0)][:, ::-1].cumsum(axis=1)
        return cls(np.r_[0, extra / extra[-1]], np.r_[0, hits / hits[-1]], np.r_[1, hits / (hits + extra)])

    @property
    def roc_auc(self) -> float:
        return float(np.diff(self.false_positive_rate) @ (self.sensitivity[1:] + self.sensitivity[:-1]) / 2)

    @property
    def pr_auc(self) -> float:
        """Average precision: steps, since straight lines between these points would flatter the model."""
        return float(np.diff(self.sensitivity) @ self.precision[1:])


def roc_auc(scores: Sequence[float], truths: Sequence[bool]) -> float | None:
    """None unless both outcomes occur."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    sides = (ranks[np.equal(truths, side)] for side in (False, True))
    curves = Curves.of(np.stack([np.bincount(side, minlength=len(distinct)) for side in sides]))
    return curves.roc_auc if curves else None


def count_confusion(found: Pixels, truth: Pixels, classes: int) -> Floats:
    """Pixels by labelled class (rows) and found class (columns). The counts of several images add up."""
    return np.bincount((truth * np.uint16(classes) + found).ravel(), minlength=classes**2).reshape(classes, classes)


def class_means(confusion: Floats) -> dict[str, float]:
    """Over the classes that are labelled or found, the background among them; `mAcc` over those that are labelled."""
    hits, labelled = np.diag(confusion), confusion.sum(axis=1)
    either = labelled + confusion.sum(axis=0)
    fractions = {"mIoU": (hits, either - hits), "mAcc": (hits, labelled), "mFscore": (2 * hits, either)}
    return {name: float((part[whole > 0] / whole[whole > 0]).mean()) for name, (part, whole) in fractions.items()}


def temporal_iou(found: Sequence[tuple[int, int]], truth: Sequence[tuple[int, int]]) -> float:
    """Of the frames in two lists of (start, stop)."""
    edges = np.unique([0, *(edge for interval in (*found, *truth) for edge in interval)])
    ours, theirs = (
        np.array([any(start <= edge < stop for start, stop in side) for edge in edges[:-1]], bool)
        for side in (found, truth)
    )
    return _ratio(int(np.diff(edges)[ours & theirs].sum()), int(np.diff(edges)[ours | theirs].sum()))


def bootstrap_interval(values: Sequence[float], subjects: Sequence[str]) -> tuple[float, float] | None:
    """The 95% interval of the mean; None for one subject. Subjects are drawn whole, as two eyes of one are alike."""
    _, subject_of_value = np.unique(subjects, return_inverse=True)
    sums, counts = np.bincount(subject_of_value, values), np.bincount(subject_of_value)
    if len(counts) < 2:
        return None
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(BOOTSTRAP_DRAWS))
    low, high = np.percentile([sums[drawn].sum() / counts[drawn].sum() for drawn in draws], [2.5, 97.5])
    return float(low), float(high)


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))  # a Python integer, since products of counts overflow 64 bits


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0

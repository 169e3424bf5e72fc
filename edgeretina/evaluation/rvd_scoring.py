"""A model on RVD's tasks: three levels of mask, whether the veins pulsate, and when."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.errors import InputError
from edgeretina.evaluation.evaluate import Analyze
from edgeretina.evaluation.index import read_classes, read_image, read_mask
from edgeretina.evaluation.metrics import class_means, count_confusion, roc_auc, temporal_iou
from edgeretina.evaluation.rvd import CLASSES, Still, Video
from edgeretina.measuring import mask_levels
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.levels import WIDTH_CLASSES

Figures = dict[str, float | None]


class Finding(Protocol):
    """What is scored of `exam.Pulsation`, which lies above this package."""

    @property
    def verdict(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def intervals(self) -> Sequence[tuple[int, int]]: ...


@dataclass
class RvdEvaluation:
    figures: dict[str, Figures] = field(default_factory=dict)  # by task
    width_class_order: list[int] | None = None  # the label's number for each of ours; None if taken to be the same
    images: list[dict[str, Any]] = field(default_factory=list)
    videos: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # one for each file that could not be read, and so is in no figure


def evaluate_rvd(
    stills: Iterable[Still], analyze: Analyze, videos: Iterable[Video], examine: Callable[[Path], Finding]
) -> RvdEvaluation:
    evaluation, masks = RvdEvaluation(), _MaskTally()
    for still in stills:
        try:
            evaluation.images.append(masks.add(still, analyze))
        except InputError as error:
            evaluation.errors.append(str(error))
    for video in videos:
        try:
            evaluation.videos.append(_score_video(video, examine(video.path)))
        except InputError as error:
            evaluation.errors.append(str(error))
    evaluation.width_class_order = masks.width_class_order()
    evaluation.figures = masks.figures() | _pulsation_figures(evaluation.videos)
    if not evaluation.figures:
        cause = evaluation.errors[0] if evaluation.errors else "the model has no output for these labels."
        raise InputError(f"nothing was scored: {cause}")
    return evaluation


class _MaskTally:
    def __init__(self) -> None:
        self.confusions: dict[str, list[Floats]] = {level: [] for level in CLASSES}
        # For each width class of the labels: its pixels by kind, and their summed distance to the background.
        self.kinds, self.depths = np.zeros((CLASSES["widths"],) * 2), np.zeros(CLASSES["widths"])

    def add(self, still: Still, analyze: Analyze) -> dict[str, Any]:
        result = analyze(read_image(still.image))
        truths = {level: _read_label(path, level, result.frame) for level, path in still.labels.items()}
        found = {} if result.vessels is None else {"vessels": result.vessels.view(np.uint8)}
        if result.arteries is not None:
            found = vars(mask_levels(result.arteries, result.veins))
        row: dict[str, Any] = {"file": str(still.image)}
        for level in (level for level in CLASSES if level in truths and level in found):
            self.confusions[level].append(count_confusion(found[level], truths[level], CLASSES[level]))
            if level != "widths":  # whose classes are matched only once all labels have been seen
                row[f"{level}_mIoU"] = class_means(self.confusions[level][-1])["mIoU"]
        if "widths" in truths and "artery_vein" in truths:
            self.kinds += count_confusion(truths["artery_vein"], truths["widths"], len(self.kinds))
            depths = cv2.distanceTransform(truths["widths"].clip(0, 1), cv2.DIST_L2, 5)
            self.depths += np.bincount(truths["widths"].ravel(), depths.ravel(), len(self.depths))
        return row

    def width_class_order(self) -> list[int] | None:
        """RVD does not say how its eight classes are numbered, so that is read from the labels themselves."""
        kinds, depths = self.kinds.argmax(axis=1), self.depths / self.kinds.sum(axis=1).clip(1)
        if kinds[0] or any((kinds == kind).sum() != WIDTH_CLASSES for kind in (ARTERY, VEIN)):
            return None
        return [int(number) for number in np.lexsort((depths, kinds))]

    def figures(self) -> dict[str, Figures]:
        figures: dict[str, Figures] = {}
        for level, each in self.confusions.items():
            if each:
                order = self.width_class_order() if level == "widths" else None
                figures[level] = {**class_means(np.sum(each, axis=0)[order or slice(None)]), "images": len(each)}
        return figures


def _read_label(path: Path, level: str, frame: Pixels) -> Pixels:
    classes = read_mask(path).view(np.uint8) if level == "vessels" else read_classes(path, CLASSES[level])
    if classes.shape != frame.shape[:2]:
        sizes = [f"{each.shape[1]}×{each.shape[0]}" for each in (classes, frame)]
        raise InputError(f"{path} is {sizes[0]}, but its frame is {sizes[1]}. Save the label at the frame's size.")
    return classes


def _score_video(video: Video, finding: Finding) -> dict[str, Any]:
    row = {"file": str(video.path), "pulsates": video.pulsates, "verdict": finding.verdict, "score": finding.score}
    return row | {"temporal_iou": temporal_iou(finding.intervals, video.intervals)} if video.intervals else row


def _pulsation_figures(videos: list[dict[str, Any]]) -> dict[str, Figures]:
    """Only `present` is a yes. An undetermined video stays in every figure, so that declining cannot raise them."""
    if not videos:
        return {}
    caught = [video["verdict"] == "present" for video in videos if video["pulsates"]]
    figures: dict[str, Figures] = {
        "pulsation": {
            "accuracy": fmean((video["verdict"] == "present") == video["pulsates"] for video in videos),
            "AUROC": roc_auc([video["score"] for video in videos], [video["pulsates"] for video in videos]),
            "recall": fmean(caught) if caught else None,
            "undetermined": sum(video["verdict"] == "undetermined" for video in videos),
            "videos": len(videos),
        }
    }
    if overlaps := [video["temporal_iou"] for video in videos if "temporal_iou" in video]:
        figures["intervals"] = {"temporal_iou": fmean(overlaps), "videos": len(overlaps)}
    return figures

"""One image's result against its labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.evaluation.index import Row, read_artery_vein, read_mask
from edgeretina.evaluation.metrics import Curves, count_levels, dice, mask_figures, share
from edgeretina.media.resize import resize
from edgeretina.result import Result

MODEL, SECOND_OBSERVER = "model", "second observer"

# Every figure's name in files, and its heading.
VESSEL_FIGURES = {
    "dice": "Dice",
    "iou": "IoU",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "mcc": "MCC",
    "g_mean": "G-mean",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "cl_dice": "clDice",
}
ANATOMY_FIGURES = {
    "artery_dice": "Artery Dice",
    "vein_dice": "Vein Dice",
    "av_accuracy": "Artery/vein accuracy",
    "disc_dice": "Disc Dice",
}
FIGURES = VESSEL_FIGURES | ANATOMY_FIGURES


@dataclass(frozen=True)
class Comparison:
    found: Mask
    truth: Mask
    region: Mask

    @property
    def dice(self) -> float:
        return dice(self.found, self.truth, self.region)


@dataclass(frozen=True)
class Score:
    """How well one reader, the model or a second observer, agrees with a row's labels."""

    row: Row
    reader: str
    figures: dict[str, float]
    levels: Floats | None = None  # of the vessel probability, as `count_levels` gives them


def compare(row: Row, result: Result) -> dict[str, Comparison]:
    """`vessels`, `arteries`, `veins` and `disc`: those that both the row and the result have."""
    everywhere = np.ones(result.frame.shape[:2], bool)
    field = read_mask(row.field) if row.field else everywhere
    comparisons = {}
    if row.vessels and result.vessels is not None:
        comparisons["vessels"] = Comparison(result.vessels, read_mask(row.vessels), field)
    if row.artery_vein and result.arteries is not None and result.veins is not None:
        artery, vein, uncertain = read_artery_vein(row.artery_vein)
        comparisons["arteries"] = Comparison(result.arteries, artery, field & ~uncertain)
        comparisons["veins"] = Comparison(result.veins, vein, field & ~uncertain)
    if row.disc and result.disc is not None:
        comparisons["disc"] = Comparison(result.disc, read_mask(row.disc), everywhere)
    return comparisons


def score_image(row: Row, result: Result) -> list[Score]:
    """The model's score, then the second observer's. Empty if the model has no output that the row has a label for."""
    comparisons = compare(row, result)
    figures, levels, others = {}, None, []
    if vessels := comparisons.get("vessels"):
        figures = mask_figures(vessels.found, vessels.truth, vessels.region)
        levels = count_levels(_vessel_probability(result), vessels.truth, vessels.region)
        if curves := Curves.of(levels):
            figures |= {"roc_auc": curves.roc_auc, "pr_auc": curves.pr_auc}
        if row.second_observer:
            second = mask_figures(read_mask(row.second_observer), vessels.truth, vessels.region)
            others.append(Score(row, SECOND_OBSERVER, second))
    if arteries := comparisons.get("arteries"):
        veins = comparisons["veins"]
        called = (arteries.truth ^ veins.truth) & (arteries.found ^ veins.found) & arteries.region
        accuracy = share(arteries.found == arteries.truth, called)
        figures |= {"artery_dice": arteries.dice, "vein_dice": veins.dice, "av_accuracy": accuracy}
    if disc := comparisons.get("disc"):
        figures["disc_dice"] = disc.dice
    return [Score(row, MODEL, figures, levels), *others] if figures else []


def _vessel_probability(result: Result) -> Pixels:
    """At the input's size, and 0 wherever the masks are empty by rule: the model answers for the field it chose."""
    box = result.transform.box
    crop = resize(result.probabilities["vessels"], box.size_wh)
    probability = np.zeros(result.frame.shape[:2], np.uint8)
    probability[box.slices] = crop * result.field.fill(box) if result.field else crop
    return probability

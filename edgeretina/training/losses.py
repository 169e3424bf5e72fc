"""The segmentation loss. Each picture trains only the outputs that it has labels for."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

WEIGHTS = {"vessels": 1.0, "artery": 0.5, "disc": 0.3, "coarse": 0.5}
SIDE_OUTPUT_WEIGHT = 0.3


def segmentation_loss(logits: dict[str, Tensor], labels: Tensor, teaches: dict[str, Tensor], kind: str) -> Tensor:
    """`labels`: (batch, 4, height, width) of 0 to 1, as in `Eye`. `teaches`: by output, a bool for each picture."""
    total = labels.new_zeros(())
    for key, logit in logits.items():
        name, _, side = key.partition("/")
        chosen = teaches[name]
        if not chosen.any():
            continue
        truth = functional.avg_pool2d(labels, labels.shape[-1] // logit.shape[-1]) if side else labels
        pictures = slice(None) if chosen.all() else chosen  # a mask copies, forwards and backwards
        found, truth = logit[pictures, 0].float(), truth[pictures]
        if name == "artery":
            loss = artery_vein_loss(found, truth[:, 1], truth[:, 2])
        else:
            loss = MASK_LOSSES[kind](found, truth[:, 3 if name == "disc" else 0])
        total = total + loss * chosen.float().mean() * WEIGHTS[name] * (SIDE_OUTPUT_WEIGHT if side else 1)
    return total


def entropy_and_dice(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy plus Dice. With squares in its denominator, Dice is best where a soft label is matched exactly."""
    found = torch.sigmoid(logits)
    # The constant keeps a batch with nothing to find from counting as a total miss.
    dice_loss = (found - truth).square().mean() / (found.square().mean() + truth.square().mean() + 0.01)
    return 2 * functional.binary_cross_entropy_with_logits(logits, truth) + dice_loss


def entropy_and_jaccard(logits: Tensor, truth: Tensor) -> Tensor:
    """M2U-Net's loss."""
    found = torch.sigmoid(logits)
    both = (found * truth).mean()
    jaccard = both / (found.mean() + truth.mean() - both + 1e-6)
    return functional.binary_cross_entropy_with_logits(logits, truth) + 0.3 * (1 - jaccard)


MASK_LOSSES = {"dice": entropy_and_dice, "jaccard": entropy_and_jaccard}


def artery_vein_loss(logits: Tensor, artery: Tensor, vein: Tensor) -> Tensor:
    """Cross-entropy on vessel pixels alone."""
    vessels = artery + vein
    return (vessels * functional.softplus(logits) - artery * logits).mean() / (vessels.mean() + 0.005)

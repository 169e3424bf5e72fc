"""A trained segmenter's labels for whole photographs."""

from __future__ import annotations

import dataclasses

import numpy as np
from torch import nn

from edgeretina.arrays import Pixels
from edgeretina.media.resize import resize
from edgeretina.simulate import Eye
from edgeretina.training.examples import Example
from edgeretina.training.task import predict

TAUGHT = frozenset({"vessels", "artery", "disc"})
FLIPS = ((1, 1), (-1, -1))


def segment(network: nn.Module, crop: Pixels) -> dict[str, Pixels]:
    """Probabilities of 0 to 255, as the exported graph gives them."""
    logits = predict(network, [crop])
    return {name: (255 * logit[0, 0].sigmoid()).round().byte().numpy() for name, logit in logits.items()}


def model_labels(network: nn.Module, size_px: int, eye: Eye) -> Pixels:
    """Soft labels in the layout of `Eye.labels`, averaged over flips."""
    crop, size_wh = resize(eye.image, (size_px, size_px)), (eye.inside.shape[1], eye.inside.shape[0])
    views = [(segment(network, crop[::down, ::right]), down, right) for down, right in FLIPS]
    vessels, artery, disc = (
        resize(np.array([maps[name][::down, ::right] for maps, down, right in views], np.float32).mean(0), size_wh)
        for name in ("vessels", "artery", "disc")
    )
    labels: Pixels = (
        np.dstack([vessels, vessels * artery / 255, vessels * (1 - artery / 255), disc]).round().astype(np.uint8)
    )
    labels[eye.inside < 128] = 0
    return labels


def distil(example: Example, teacher_labels: Pixels, teacher_share: float) -> Example:
    """People's labels where there are any, and the teacher's elsewhere.

    Vessels are a blend of both: the teacher adds the capillaries that a labeller passed over.
    """
    human, labels = example.eye.labels, teacher_labels.copy()
    if "vessels" in example.teaches:
        labels[..., 0] = ((1 - teacher_share) * human[..., 0] + teacher_share * labels[..., 0]).round()
    if "artery" in example.teaches:
        known = human[..., 1:3].any(axis=2)
        labels[known, 1:3] = human[known, 1:3]
    if "disc" in example.teaches:
        labels[..., 3] = human[..., 3]
    return dataclasses.replace(example, eye=dataclasses.replace(example.eye, labels=labels), teaches=TAUGHT)

"""What the training loop needs to know about a job, and the conversions that all jobs share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from edgeretina.arrays import Floats, Pixels

Tensors: TypeAlias = dict[str, Tensor]


class Task(Protocol):
    def batch(self, random: np.random.Generator, progress: float) -> Tensors:
        """The targets, and under "image" the pictures as (batch, height, width, 3) uint8."""

    def loss(self, outputs: Tensors, batch: Tensors) -> Tensor: ...

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Figures on the held-out subjects; none if there are none."""


def stack(arrays: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def forward(network: nn.Module, images: Tensor) -> Tensors:
    """Run on (batch, height, width, 3) uint8, in bfloat16 where the hardware has it."""
    device = next(network.parameters()).device
    mixed = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
        outputs: Tensors = network(images.to(device).permute(0, 3, 1, 2).float())
    return outputs


@torch.no_grad()
def predict(network: nn.Module, images: Sequence[Pixels]) -> Tensors:
    return {name: output.float().cpu() for name, output in forward(network, stack(images)).items()}


def collate(samples: Sequence[dict[str, Floats]]) -> Tensors:
    batch = {name: stack([sample[name] for sample in samples]) for name in samples[0]}
    return {name: tensor if name == "image" else tensor.float() for name, tensor in batch.items()}

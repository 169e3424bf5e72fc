"""Muon for dense convolutions that are learned from scratch, AdamW for the rest."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05
PRETRAINED_RATE = 0.1  # of the recipe's learning rate
WARM_UP, COOL_DOWN = 0.02, 0.7  # shares of the run


class Optimiser:
    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self._network, self._learning_rate = network, learning_rate
        pretrained, self._kernels, others = [], [], []
        for name, parameter in network.named_parameters():
            if name.startswith("encoder."):
                pretrained.append(parameter)
            elif parameter.ndim == 4 and min(parameter.shape[:2]) >= 16 and "heads" not in name:
                self._kernels.append(parameter)
            else:
                others.append(parameter)
        # Muon takes matrices only. These share the kernels' memory, so stepping them steps the network.
        self._matrices = [as_matrix(kernel.detach()) for kernel in self._kernels]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": pretrained, "rate": PRETRAINED_RATE}]
        self._parts = {
            "muon": torch.optim.Muon(self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            "adamw": torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY / 5),
        }

    def step(self, progress: float) -> None:
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            matrix.grad = None if kernel.grad is None else as_matrix(kernel.grad)
        schedule = max(min(0.05 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN), 0)
        for part in self._parts.values():
            for group in part.param_groups:
                group["lr"] = self._learning_rate * schedule * group.get("rate", 1)
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{number}/{key}": tensor
            for name, part in self._parts.items()
            for number, tensors in part.state_dict()["state"].items()
            for key, tensor in tensors.items()
        }

    def load(self, state: dict[str, Tensor]) -> None:
        states = {name: part.state_dict() for name, part in self._parts.items()}
        for path, tensor in state.items():
            name, number, key = path.split("/")
            states[name]["state"].setdefault(int(number), {})[key] = tensor
        for name, part in self._parts.items():
            part.load_state_dict(states[name])


def as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row for each filter."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)

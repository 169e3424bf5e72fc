"""The processes that train one network together: those that torchrun started, or this one alone."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn


@dataclass(frozen=True)
class Team:
    device: str = "cpu"
    rank: int = 0
    size: int = 1
    on_this_machine: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def leaders(self, content: bytes) -> bytes:
        """The leader's `content`. It travels as a tensor, since torch would pickle anything else."""
        length = torch.tensor(len(content), device=self.device)
        distributed.broadcast(length, 0)
        sent = torch.frombuffer(bytearray(content if self.leads else int(length)), dtype=torch.uint8).to(self.device)
        distributed.broadcast(sent, 0)
        return sent.cpu().numpy().tobytes()

    @torch.no_grad()
    def agree(self, network: nn.Module, figures: Sequence[float]) -> list[float]:
        """Average the gradients, the normalisation's statistics and `figures`, so that all take the same step.

        DistributedDataParallel cannot be used: which heads a batch trains is only known after the forward pass.
        """
        if self.size == 1:
            return list(figures)
        shared: list[Tensor] = [buffer for buffer in network.buffers() if buffer.is_floating_point()]
        for parameter in network.parameters():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            shared.append(parameter.grad)
        shared.append(torch.tensor(figures, device=self.device))
        flat = torch.cat([tensor.flatten() for tensor in shared]) / self.size
        distributed.all_reduce(flat)
        for tensor, mean in zip(shared, flat.split([tensor.numel() for tensor in shared]), strict=True):
            tensor.copy_(mean.view(tensor.shape))
        return shared[-1].tolist()


def is_follower() -> bool:
    return os.environ.get("RANK", "0") != "0" and distributed.is_torchelastic_launched()


@contextmanager
def join_team(device: str) -> Iterator[Team]:
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size(), int(os.environ["LOCAL_WORLD_SIZE"]))
    finally:
        distributed.destroy_process_group()

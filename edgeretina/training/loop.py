"""The training loop: a budget of time or steps, and a checkpoint to resume from."""

from __future__ import annotations

import itertools
import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from edgeretina.errors import ModelError
from edgeretina.training.checkpoint import Checkpoint, Record, save_checkpoint
from edgeretina.training.layers import freeze_norms
from edgeretina.training.optimiser import Optimiser
from edgeretina.training.task import Task, Tensors, forward
from edgeretina.training.team import Team

SAVE_EVERY_S = 30
LONGEST_STEP_S = 30  # a longer one means that the process was suspended, which should not use up the budget
VALIDATIONS = 4


class Batches(IterableDataset[Tensors]):
    """Each step's randomness comes from its number, so a resumed run goes on where the first would have."""

    def __init__(self, task: Task, record: Record, rank: int) -> None:
        self.task, self.seed, self.first_step, self.rank = task, record.recipe.seed, record.step, rank
        self.progress = torch.tensor(record.progress).share_memory_()

    def __iter__(self) -> Iterator[Tensors]:
        worker = get_worker_info()
        offset, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for step in itertools.count(self.first_step + offset, stride):
            yield self.task.batch(np.random.default_rng([self.seed, step, self.rank]), float(self.progress))


def fit(task: Task, checkpoint: Checkpoint, path: Path, team: Team, on_step: Callable[[Record, float], None]) -> None:
    """Train `checkpoint` in place until its budget is spent, saving it to `path` along the way."""
    record, network = checkpoint.record, checkpoint.network.to(team.device)
    if record.recipe.start_from and not record.step:
        record.starting_validation = task.validate(network.eval())
    network.train()
    optimiser = Optimiser(network, record.recipe.learning_rate)
    optimiser.load(checkpoint.optimiser_state)
    batches = Batches(task, record, team.rank)
    # A GPU would wait for its batches; on a CPU, workers would only take cores from the network.
    workers = 0 if team.device == "cpu" else max((os.cpu_count() or 1) // team.on_this_machine - 2, 1)
    feed = iter(DataLoader(batches, batch_size=None, num_workers=workers))
    saved_at = counted_to = time.monotonic()
    while (progress := record.progress) < 1:
        if progress >= 1 - record.recipe.frozen_norms:
            freeze_norms(network)
        batch = {name: tensor.to(team.device) for name, tensor in next(feed).items()}
        loss = task.loss(forward(network, batch["image"]), batch)
        network.zero_grad()
        loss.backward()
        mean_loss, seconds = team.agree(network, [loss.item(), time.monotonic() - counted_to])
        counted_to = time.monotonic()
        if not math.isfinite(mean_loss):
            raise ModelError(f"training diverged at step {record.step}; lower the recipe's learning_rate")
        optimiser.step(progress)
        record.step += 1
        record.seconds += min(seconds, LONGEST_STEP_S)
        batches.progress.fill_(record.progress)
        if int(VALIDATIONS * record.progress) > int(VALIDATIONS * progress):
            record.validation = task.validate(network.eval())
            network.train()
            counted_to = time.monotonic()
        if time.monotonic() - saved_at > SAVE_EVERY_S or record.progress >= 1:
            save_checkpoint(path, Checkpoint(record, network, optimiser.state()))
            saved_at = time.monotonic()
        on_step(record, mean_loss)
    network.eval()

"""Checkpoints: safetensors files, so that opening one never runs code."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from edgeretina.errors import ModelError
from edgeretina.media.files import write_atomically
from edgeretina.training.networks import build_network
from edgeretina.training.recipe import Recipe

FORMAT_VERSION = 1
OPTIMISER_PREFIX = "optimiser/"


class Record(msgspec.Struct, kw_only=True):
    """How the weights came about. Paths in its recipe are cut to their file names, as checkpoints get shared."""

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    images: dict[str, int]  # trained on, by set
    inputs_sha256: str = ""  # of every file that the run reads, so that it resumes only on the same ones
    step: int = 0
    seconds: float = 0.0
    validation: dict[str, float] = {}
    starting_validation: dict[str, float] = {}  # of the weights that a fine-tuning run started from

    @property
    def progress(self) -> float:
        return max(self.seconds / (60 * self.recipe.minutes), self.step / self.recipe.steps if self.recipe.steps else 0)


@dataclass(frozen=True)
class Checkpoint:
    record: Record
    network: nn.Module
    optimiser_state: dict[str, Tensor] = field(default_factory=dict)


def portable(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=lambda path: path.name)


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    optimiser = {OPTIMISER_PREFIX + name: tensor for name, tensor in checkpoint.optimiser_state.items()}
    tensors = {
        name: tensor.cpu().contiguous() for name, tensor in (checkpoint.network.state_dict() | optimiser).items()
    }
    record = msgspec.json.encode(portable(checkpoint.record)).decode()
    write_atomically(path, safetensors.torch.save(tensors, {"edgeretina": record}))


def load_checkpoint(path: Path) -> Checkpoint:
    """The network comes back on the CPU, in evaluation mode."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = msgspec.json.decode((file.metadata() or {})["edgeretina"])
        if stored["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path}: checkpoint format {stored['format_version']} is newer; upgrade edgeretina")
        record = msgspec.convert(stored, Record, dec_hook=lambda _, name: Path(name))
        tensors = safetensors.torch.load_file(path)
        optimiser = [name for name in tensors if name.startswith(OPTIMISER_PREFIX)]
        state = {name.removeprefix(OPTIMISER_PREFIX): tensors.pop(name) for name in optimiser}
        with torch.random.fork_rng(devices=[]):
            network = build_network(record.recipe)
        network.load_state_dict(tensors)
    except (OSError, KeyError, RuntimeError, safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise ModelError(f"{path}: not a whole edgeretina checkpoint ({error})") from None
    return Checkpoint(record, network.eval(), state)

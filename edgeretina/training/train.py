"""One training run in one folder, started or resumed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch

from edgeretina.errors import InputError, OutputError
from edgeretina.training.checkpoint import Checkpoint, Record, load_checkpoint, portable, save_checkpoint
from edgeretina.training.loop import fit
from edgeretina.training.networks import build_network, load_pretrained_encoder
from edgeretina.training.prepare import Track, choose_rows, prepare_task
from edgeretina.training.recipe import Recipe

RESUME_FILE, WEIGHTS_FILE = "checkpoint.safetensors", "weights.safetensors"


def train(
    recipe: Recipe,
    out: Path,
    device: str = "auto",
    overwrite: bool = False,
    track: Track = lambda items, _: items,
    on_step: Callable[[Record, float], None] = lambda record, loss: None,
) -> Record:
    """Leaves the finished weights in `out`. If `out` holds an unfinished run of this recipe, it goes on from there."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device == "cuda" and not torch.cuda.is_available():
        raise InputError("this PyTorch sees no CUDA device. Install a CUDA build, or train on the CPU.")
    training, validation = choose_rows(recipe)
    record = Record(recipe=recipe, images=dict(Counter(row.set for row in training)))
    earlier = next((path for path in (out / RESUME_FILE, out / WEIGHTS_FILE) if path.exists() and not overwrite), None)
    checkpoint = _resume(earlier, record) if earlier else _start(record)
    if checkpoint.record.progress < 1:
        save_checkpoint(out / RESUME_FILE, checkpoint)  # an unwritable folder should fail now, not after the loading
        fit(
            prepare_task(recipe, training, validation, out, device, track),
            checkpoint,
            out / RESUME_FILE,
            device,
            on_step,
        )
    save_checkpoint(out / WEIGHTS_FILE, Checkpoint(checkpoint.record, checkpoint.network))
    return checkpoint.record


def _resume(path: Path, wanted: Record) -> Checkpoint:
    checkpoint = load_checkpoint(path)
    if (portable(checkpoint.record.recipe), checkpoint.record.images) != (portable(wanted.recipe), wanted.images):
        raise OutputError(f"{path} is from another recipe or other data. Choose another folder, or pass --overwrite.")
    return checkpoint


def _start(record: Record) -> Checkpoint:
    torch.manual_seed(record.recipe.seed)
    network, source = build_network(record.recipe), record.recipe.start_from
    if source is None:
        load_pretrained_encoder(network)
    else:
        weights = load_checkpoint(source).network.state_dict()
        if not weights.keys() >= network.state_dict().keys():
            raise InputError(f"{source} holds another network, or fewer outputs, than the recipe asks for.")
        network.load_state_dict(weights, strict=False)
    return Checkpoint(record, network)

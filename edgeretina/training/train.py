"""One training run in one folder, started or resumed."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from msgspec.structs import asdict

from edgeretina.errors import InputError, ModelError, OutputError
from edgeretina.evaluation.index import Row
from edgeretina.media.files import exclusive_use, writing
from edgeretina.training.checkpoint import Checkpoint, Record, load_checkpoint, portable, save_checkpoint
from edgeretina.training.loop import fit
from edgeretina.training.networks import build_network, inherit, load_pretrained_encoder
from edgeretina.training.prepare import Track, choose_rows, prepare_task
from edgeretina.training.recipe import Recipe
from edgeretina.training.team import Team, join_team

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
    images = dict(Counter(row.set for row in training))
    record = Record(recipe=recipe, images=images, inputs_sha256=_digest(recipe, training + validation))
    with join_team(device) as team, ExitStack() as stack:
        if team.leads:
            with writing(out):
                out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(exclusive_use(out))
            checkpoint = _resume(out, record, overwrite) or _start(record)
        else:  # so the machines need no shared disk
            out, checkpoint = Path(stack.enter_context(TemporaryDirectory())), Checkpoint(record, build_network(recipe))
        if team.size > 1:
            checkpoint = _leaders(checkpoint, team)
        if checkpoint.record.progress < 1:
            task = prepare_task(recipe, training, validation, out, device, track)
            # Only now that the run can start does an earlier one give way.
            save_checkpoint(out / RESUME_FILE, checkpoint)
            (out / WEIGHTS_FILE).unlink(missing_ok=True)
            fit(task, checkpoint, out / RESUME_FILE, team, on_step)
        save_checkpoint(out / WEIGHTS_FILE, Checkpoint(checkpoint.record, checkpoint.network))
    return checkpoint.record


def _leaders(own: Checkpoint, team: Team) -> Checkpoint:
    with TemporaryDirectory() as folder:
        path = Path(folder, RESUME_FILE)
        save_checkpoint(path, own)
        path.write_bytes(team.leaders(path.read_bytes()))
        shared = load_checkpoint(path)
    if not _same_run(shared.record, own.record):
        raise InputError(f"process {team.rank} has another recipe or other data than the first. Copy them there.")
    return shared


def _same_run(first: Record, second: Record) -> bool:
    return (portable(first.recipe), first.inputs_sha256) == (portable(second.recipe), second.inputs_sha256)


def _digest(recipe: Recipe, rows: list[Row]) -> str:
    named = [value for name, value in asdict(recipe).items() if name != "data"]
    digest = hashlib.sha256()
    for value in (*named, *(value for row in rows for value in vars(row).values())):
        if isinstance(value, Path):
            try:
                digest.update(value.read_bytes())
            except OSError as error:
                raise InputError(f"{value} cannot be read: {error.strerror}.") from None
    return digest.hexdigest()


def _resume(out: Path, wanted: Record, overwrite: bool) -> Checkpoint | None:
    """An unfinished run of the same recipe on the same files goes on even with `overwrite`, as after a kill."""
    path = next((path for path in (out / RESUME_FILE, out / WEIGHTS_FILE) if path.exists()), None)
    try:
        checkpoint = load_checkpoint(path) if path else None
    except ModelError:
        if overwrite:
            return None
        raise
    if checkpoint is None or checkpoint.record.step == 0:
        return None
    found = checkpoint.record
    if _same_run(found, wanted):
        return None if overwrite and found.progress >= 1 else checkpoint
    if overwrite:
        return None
    raise OutputError(f"{path} is from another recipe or other data. Choose another folder, or pass --overwrite.")


def _start(record: Record) -> Checkpoint:
    torch.manual_seed(record.recipe.seed)
    network, source = build_network(record.recipe), record.recipe.start_from
    if source is None:
        load_pretrained_encoder(network)
    elif not inherit(network, load_checkpoint(source).network):
        raise InputError(f"{source} holds another network, a wider one, or fewer outputs, than the recipe asks for.")
    return Checkpoint(record, network)

"""`edgeretina train`"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.extras import needing
from edgeretina.cli.terminal import say


class Device(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


def train(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A TOML recipe, such as those in export/.")],
    out: options.Out,
    data: Annotated[Path | None, typer.Option(help="An index CSV, in place of the recipe's.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, max=1e6, help="A time budget, in place of the recipe's.")
    ] = None,
    device: Annotated[Device, typer.Option(help="auto takes CUDA if there is a GPU.")] = Device.auto,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a network. After a stop or a kill, the same command goes on from the last checkpoint."""
    import cv2
    from msgspec.structs import replace
    from rich.console import Console
    from rich.progress import Progress

    from edgeretina.evaluation.data_sets import read_data_set

    with needing("train"):
        import torch

        from edgeretina.training.checkpoint import Record
        from edgeretina.training.recipe import read_recipe
        from edgeretina.training.train import WEIGHTS_FILE
        from edgeretina.training.train import train as run

    chosen = read_recipe(recipe)
    chosen = replace(chosen, minutes=minutes or chosen.minutes)
    if data and data.resolve() != chosen.data:
        present = {row.set.casefold() for row in read_data_set(data)}
        sets = {name: use for name, use in chosen.sets.items() if name.casefold() in present}
        if absent := [name for name in chosen.sets if name not in sets]:
            say(f"Not in {data}, so their settings do not apply: {', '.join(absent)}")
        chosen = replace(chosen, data=data, sets=sets)
    if threads:
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
    shown: dict[str, float] = {}
    with Progress(console=Console(stderr=True)) as progress:
        bar = progress.add_task("Training", total=1)

        def show(record: Record, loss: float) -> None:
            nonlocal shown
            progress.update(bar, completed=record.progress, description=f"Step {record.step}, loss {loss:.3f}")
            if record.validation != shown:
                shown = record.validation
                say(
                    f"Validation at step {record.step}: "
                    + ", ".join(f"{name} {value:.3f}" for name, value in shown.items())
                )

        record = run(
            chosen, out, device.value, overwrite, lambda items, text: progress.track(items, description=text), show
        )
    say(f"{record.step} steps in {record.seconds / 60:.1f} minutes. Weights: {out / WEIGHTS_FILE}")

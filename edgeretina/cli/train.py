"""`edgeretina train`"""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.export import export, photographs_as_rows
from edgeretina.cli.extras import needing
from edgeretina.cli.terminal import say

if TYPE_CHECKING:
    from edgeretina.training.checkpoint import Record
    from edgeretina.training.recipe import Recipe

RECIPE_HELP = "A TOML recipe, such as those in export/; or a shipped model's name, to fine-tune it and make a bundle."
PHOTOGRAPHS_HELP = "In place of --data, a folder of pictures with no labels."
BUNDLE_FOLDER = "bundle"


class Device(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


def train(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help=RECIPE_HELP)],
    out: options.Out,
    data: Annotated[Path | None, typer.Option(help="An index CSV, in place of the recipe's.")] = None,
    photographs: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help=PHOTOGRAPHS_HELP)
    ] = None,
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

    from edgeretina.bundle import MANIFEST_FILE, SHIPPED

    fine_tunes = (SHIPPED / recipe / MANIFEST_FILE).is_file() and not recipe.is_file()
    if (data and photographs) or (fine_tunes and not (data or photographs)):
        raise typer.BadParameter("name your pictures with one of --data and --photographs.")
    with needing("train,export" if fine_tunes else "train"):
        import torch

        from edgeretina.training.fine_tuning import fine_tuning_recipe, index_of
        from edgeretina.training.recipe import read_recipe
        from edgeretina.training.team import is_follower
        from edgeretina.training.train import WEIGHTS_FILE

        if fine_tunes:
            from edgeretina.export.source import find_checkpoint

    if photographs:
        data = context.with_resource(index_of(photographs_as_rows(photographs)))
    if fine_tunes and data:
        chosen: Recipe = fine_tuning_recipe(find_checkpoint(str(recipe)), data)
    else:
        chosen = _on_other_data(read_recipe(recipe), data)
    if threads:
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
    record = _run(replace(chosen, minutes=minutes or chosen.minutes), out, device, overwrite, quiet=is_follower())
    if is_follower():
        return
    for name, before in record.starting_validation.items():
        say(f"Validation, {name}: {before:.3f} before, {record.validation[name]:.3f} after")
    say(f"{record.step} steps in {record.seconds / 60:.1f} minutes. Weights: {out / WEIGHTS_FILE}")
    if fine_tunes:
        export(str(out / WEIGHTS_FILE), out / BUNDLE_FOLDER, data=data, overwrite=overwrite)


def _on_other_data(recipe: "Recipe", data: Path | None) -> "Recipe":
    from msgspec.structs import replace

    from edgeretina.evaluation.data_sets import read_data_set

    if not data or data.resolve() == recipe.data:
        return recipe
    present = {row.set.casefold() for row in read_data_set(data)}
    sets = {name: use for name, use in recipe.sets.items() if name.casefold() in present}
    if absent := [name for name in recipe.sets if name not in sets]:
        say(f"Not in {data}, so their settings do not apply: {', '.join(absent)}")
    return replace(recipe, data=data, sets=sets)


def _run(recipe: "Recipe", out: Path, device: Device, overwrite: bool, quiet: bool) -> "Record":
    from rich.console import Console
    from rich.progress import Progress

    from edgeretina.training.train import train as run

    shown: dict[str, float] = {}
    with Progress(console=Console(stderr=True), disable=quiet) as progress:
        bar = progress.add_task("Training", total=1)

        def show(record: "Record", loss: float) -> None:
            nonlocal shown
            progress.update(bar, completed=record.progress, description=f"Step {record.step}, loss {loss:.3f}")
            if record.validation != shown and not quiet:
                shown = record.validation
                figures = ", ".join(f"{name} {value:.3f}" for name, value in shown.items())
                say(f"Validation at step {record.step}: {figures}")

        return run(
            recipe, out, device.value, overwrite, lambda items, text: progress.track(items, description=text), show
        )

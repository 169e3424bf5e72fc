"""Options that several commands share. Each command gives the default, as in `model: Model = "live"`."""

from pathlib import Path
from typing import Annotated

import typer

from edgeretina.errors import InputError
from edgeretina.measuring.sheet import check_scale


def _checked_scale(microns_per_px: float | None) -> float | None:
    try:
        check_scale(microns_per_px)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    return microns_per_px


Model = Annotated[
    str, typer.Option("--model", metavar="NAME", help="A shipped model's name, or the folder of a bundle.")
]
Backend = Annotated[
    str, typer.Option("--backend", metavar="NAME", help="An inference runtime; auto takes the fastest one installed.")
]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="CPU threads for one pass of a network.")
]
MicronsPerPx = Annotated[
    float | None,
    typer.Option(
        "--microns-per-px",
        metavar="X",
        callback=_checked_scale,
        help="The input's scale on the retina, to measure calibres in microns too.",
    ),
]
NoGate = Annotated[bool, typer.Option("--no-gate", help="Segment every frame, however poor its quality.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", file_okay=False, help="The folder to write into.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the results of an earlier run in that folder.")]

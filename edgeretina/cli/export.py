"""`edgeretina export`"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.extras import needing
from edgeretina.cli.terminal import say
from edgeretina.manifest import Role

DATA_HELP = (
    "An index CSV: its train rows calibrate INT8, and its test rows are scored. Without it, frames are simulated."
)


class Target(str, Enum):
    onnx = "onnx"


class Precision(str, Enum):
    int8 = "int8"
    fp32 = "fp32"


def export(
    checkpoint: Annotated[Path, typer.Argument(metavar="CHECKPOINT", help="A segmenter's weights.safetensors.")],
    out: options.Out,
    data: Annotated[Path | None, typer.Option(help=DATA_HELP)] = None,
    locator: Annotated[Path | None, typer.Option(help="A locator's weights, in place of the shipped one.")] = None,
    gate: Annotated[Path | None, typer.Option(help="A gate's weights, in place of the shipped one.")] = None,
    target: Annotated[Target, typer.Option(help="ONNX runs on both ONNX Runtime and OpenVINO.")] = Target.onnx,
    precision: Precision = Precision.int8,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn trained weights into a bundle that --model takes."""
    from edgeretina.evaluation.data_sets import read_data_set

    with needing("export"):
        from edgeretina.export.export import export_bundle

    given: dict[Role, Path | None] = {"segmenter": checkpoint, "locator": locator, "gate": gate}
    checkpoints = {role: path for role, path in given.items() if path}
    manifest = export_bundle(checkpoints, out, read_data_set(data) if data else (), precision.value, overwrite)
    for name, figures in manifest.accuracy.items():
        say("  ".join([f"{name:10}", *(f"{figure} {value:.4f}" for figure, value in figures.items())]))
    say(f"{target.value} bundle of {sum(path.stat().st_size for path in out.iterdir()) / 1e6:.2f} MB: {out}")

"""`edgeretina export`"""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.extras import needing
from edgeretina.cli.terminal import say
from edgeretina.errors import InputError
from edgeretina.manifest import Role

if TYPE_CHECKING:
    from edgeretina.evaluation.index import Row
    from edgeretina.export.export import Exported

MODEL_HELP = "A shipped model's name, or a segmenter's weights.safetensors."
DATA_HELP = (
    "An index CSV: its train rows calibrate INT8, and its test rows are scored. Without it, frames are simulated."
)
ALSO_HELP = "Another variant for the same bundle, such as tensorrt-fp16. May be repeated."
BUDGET_HELP = "The Dice that may be lost against the labels in --data."


class Target(str, Enum):
    onnx = "onnx"
    ort = "ort"
    web = "web"
    openvino = "openvino"
    tensorrt = "tensorrt"
    litert = "litert"
    coreml = "coreml"


class Precision(str, Enum):
    int8 = "int8"
    fp16 = "fp16"
    fp32 = "fp32"


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    out: options.Out,
    target: Annotated[Target, typer.Option(help="onnx runs on both ONNX Runtime and OpenVINO.")] = Target.onnx,
    precision: Precision = Precision.int8,
    also: Annotated[list[str] | None, typer.Option(metavar="TARGET-PRECISION", help=ALSO_HELP)] = None,
    data: Annotated[Path | None, typer.Option(help=DATA_HELP)] = None,
    photographs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="A folder of them, to calibrate on."),
    ] = None,
    budget: Annotated[float, typer.Option(min=0, max=1, help=BUDGET_HELP)] = 0.005,
    locator: Annotated[Path | None, typer.Option(help="A locator's weights, in place of the shipped one.")] = None,
    gate: Annotated[Path | None, typer.Option(help="A gate's weights, in place of the shipped one.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn trained weights into a bundle for a target, and check it against the float model."""
    from edgeretina.evaluation.data_sets import read_data_set

    chosen = [(target, precision), *map(_parse_variant, also or ())]
    with needing("export"):
        from edgeretina.export.export import Variant, export_bundle
        from edgeretina.export.source import find_checkpoint

    given: dict[Role, Path | None] = {"segmenter": find_checkpoint(model), "locator": locator, "gate": gate}
    checkpoints = {role: path for role, path in given.items() if path}
    variants = [Variant(to.value, bits.value) for to, bits in dict.fromkeys(chosen)]
    rows = [*(read_data_set(data) if data else ()), *(photographs_as_rows(photographs) if photographs else ())]
    _report(export_bundle(checkpoints, out, variants, rows, overwrite, budget), out)
    if not rows:
        say(
            "No data was given, so calibration and the check used different simulated scenes of one bundled photograph."
        )


def photographs_as_rows(folder: Path) -> "list[Row]":
    from edgeretina.batch.inputs import find_inputs
    from edgeretina.evaluation.index import Row

    found = [each for each in find_inputs([str(folder)]) if not each.is_stream and not each.error]
    if not found:
        raise InputError(f"{folder} holds no photograph. Name a folder that does.")
    return [Row(folder.name, "train", each.name, Path(each.source)) for each in found]


def _parse_variant(text: str) -> tuple[Target, Precision]:
    target, _, precision = text.rpartition("-")
    try:
        return Target(target or "onnx"), Precision(precision)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a target and a precision, such as tensorrt-fp16.") from None


def _report(exported: "Exported", out: Path) -> None:
    from edgeretina.bundle import Bundle

    def figures(values: dict[str, float], form: str = ".4f") -> str:
        return "  ".join(f"{name} {value:{form}}" for name, value in values.items())

    for name, dice in exported.manifest.accuracy.items():
        say(f"{name:10}  {figures(dice)}")
    for variant, parity in exported.manifest.parity.items():
        how = parity.ran_on + (f"; the same graphs on {parity.stand_in}" if parity.stand_in else "")
        if variant in exported.network_ms:
            how = f"{exported.network_ms[variant]:.1f} ms for the three graphs on {how}, one thread"
        say(f"{variant}: {Bundle.open(out.resolve()).size_bytes(variant) / 1e6:.2f} MB, {how}")
        if parity.agreement:
            say(f"  agreement with float: {figures(parity.agreement, '.3f')}")
        for name, changes in parity.dice_change.items():
            say(f"  Dice against float on {name:10}  {figures(changes, '+.4f')}")
    say(f"Bundle: {out}")

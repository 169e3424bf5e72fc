"""`edgeretina run`"""

import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.terminal import warn

SOURCES_HELP = "Photographs, folders, video files, a camera's number, a stream's URL, or - for Y4M on standard input."
MEASURE_HELP = "Add calibres, tortuosity and density to each photograph's results."
MAX_KINDS_SHOWN = 8  # DICOM files are often named by a number with dots, which gives each its own "extension"


def run(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=SOURCES_HELP)],
    out: options.Out = Path("out/run"),
    model: options.Model = "live",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    no_gate: options.NoGate = False,
    no_overlays: Annotated[bool, typer.Option("--no-overlays", help="Write only results and masks.")] = False,
    overwrite: options.Overwrite = False,
    measure: Annotated[bool, typer.Option("--measure", help=MEASURE_HELP)] = False,
    microns_per_px: options.MicronsPerPx = None,
) -> None:
    """Write results.jsonl, masks and overlays for photographs and video."""
    from edgeretina.analyzer import Analyzer
    from edgeretina.batch.folder import open_output
    from edgeretina.batch.inputs import find_inputs
    from edgeretina.batch.pipeline import Pipeline
    from edgeretina.cli.progress import run_with_progress
    from edgeretina.measuring import measure_result

    warnings.filterwarnings("ignore", module="PIL")  # they name no file, and one that cannot be read has its own error
    measuring = partial(measure_result, microns_per_px=microns_per_px) if measure or microns_per_px else None
    pipeline = Pipeline(partial(Analyzer, model, backend, gate=not no_gate), threads, not no_overlays, measuring)
    unknown: list[Path] = []
    inputs = find_inputs(sources, unknown.append)
    if unknown:
        warn(_passed_over(unknown))
    if measuring and any(item.is_stream and item.exists for item in inputs):
        warn("only photographs are measured. `edgeretina exam` measures a video.")
    overwrite = overwrite and any(item.exists for item in inputs)  # a typing slip should not cost the earlier results
    # A run in which nothing could be read, as after a typing slip, left nothing worth keeping.
    with open_output(out, lambda line: overwrite or "error" in line, [Path(item.source) for item in inputs]) as folder:
        tally = run_with_progress(pipeline, inputs, folder)
    if tally.failed:
        raise typer.Exit(1)


def _passed_over(files: list[Path]) -> str:
    kinds = Counter(file.suffix.lower() or "without an extension" for file in files)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(MAX_KINDS_SHOWN))
    return (
        f"passed over as neither photograph nor video: {counts}{', and more' * (len(kinds) > MAX_KINDS_SHOWN)} "
        f"(the first is {files[0]}). A file that is named as a source is tried whatever its extension."
    )

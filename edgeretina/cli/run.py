"""`edgeretina run`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edgeretina.cli import options

SOURCES_HELP = "Photographs, folders, video files, a camera's number, a stream's URL, or - for Y4M on standard input."


def run(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=SOURCES_HELP)],
    out: options.Out = Path("out/run"),
    model: options.Model = "live",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    no_gate: options.NoGate = False,
    no_overlays: Annotated[bool, typer.Option("--no-overlays", help="Write only results and masks.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write results.jsonl, masks and overlays for photographs and video."""
    from edgeretina.analyzer import Analyzer
    from edgeretina.batch.folder import open_output
    from edgeretina.batch.inputs import find_inputs
    from edgeretina.batch.pipeline import Pipeline
    from edgeretina.cli.progress import run_with_progress

    pipeline = Pipeline(partial(Analyzer, model, backend, gate=not no_gate), threads, overlays=not no_overlays)
    inputs = find_inputs(sources)
    overwrite = overwrite and any(item.exists for item in inputs)  # a typing slip should not cost the earlier results
    # A run in which nothing could be read, as after a typing slip, left nothing worth keeping.
    with open_output(out, lambda line: overwrite or "error" in line, [Path(item.source) for item in inputs]) as folder:
        tally = run_with_progress(pipeline, inputs, folder)
    if tally.failed:
        raise typer.Exit(1)

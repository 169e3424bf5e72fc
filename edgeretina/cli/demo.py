"""`edgeretina demo`"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from edgeretina.cli import options
from edgeretina.cli.terminal import say


def demo(
    out: options.Out = Path("out/demo"),
    model: options.Model = "live",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    no_gate: options.NoGate = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a simulated phone clip through the whole pipeline, and time it."""
    from statistics import median

    from edgeretina.analyzer import Analyzer
    from edgeretina.batch.folder import open_output
    from edgeretina.batch.pipeline import Pipeline
    from edgeretina.batch.records import Record
    from edgeretina.batch.sample import LABELS, SIZE_WH, sample_inputs
    from edgeretina.cli.progress import run_with_progress

    pipeline = Pipeline(partial(Analyzer, model, backend, gate=not no_gate), threads)
    say("The motion and the lens are simulated. The fundus is a real photograph by Mikael Häggström (CC0).")
    records: list[Record] = []
    with (
        open_output(out, lambda line: overwrite or line.get("source") in LABELS) as folder,
        TemporaryDirectory() as scratch,
    ):
        clip, still = sample_inputs(Path(scratch))
        if run_with_progress(pipeline, [clip, still], folder, records.append).failed:
            raise typer.Exit(1)
        # Timed in a pass of its own, where no thread that writes files competes for the core.
        analyzer = pipeline.analyzer
        times_ms = [sum(result.stage_ms.values()) for result in analyzer.stream(clip.source) if result.probabilities]

    if times_ms:
        say(
            f"Frame time: {median(times_ms):.1f} ms to locate, gate and segment {SIZE_WH[0]}×{SIZE_WH[1]} pixels "
            f"(median of {len(times_ms)} frames; {analyzer.bundle.manifest.name} on {analyzer.backend})."
        )
    say(f"Picture: {out / records[-1].files['overlay']}")
    say(f"Video:   {out / str(records[0].video)}")

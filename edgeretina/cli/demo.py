"""`edgeretina demo`"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from edgeretina.cli import options
from edgeretina.cli.exam import FineModel, summarise
from edgeretina.cli.terminal import say, warn
from edgeretina.errors import BackendError, ModelError


def demo(
    out: options.Out = Path("out/demo"),
    model: options.Model = "live",
    fine_model: FineModel = "fine",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    no_gate: options.NoGate = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a simulated phone clip through the whole pipeline and time it, and examine another."""
    from statistics import median

    from edgeretina.analyzer import Analyzer
    from edgeretina.batch.exam_files import JSON, PAGE
    from edgeretina.batch.folder import RESULTS, open_output
    from edgeretina.batch.pipeline import Pipeline
    from edgeretina.batch.records import Record
    from edgeretina.batch.sample import FRAME_COUNT, LABELS, SIZE_WH, sample_inputs
    from edgeretina.cli.progress import run_with_progress
    from edgeretina.exam import examine, sample
    from edgeretina.exam.folder import check_room, source_of

    pipeline = Pipeline(partial(Analyzer, model, backend, gate=not no_gate), threads)
    # A demo that was stopped left half an exam beside its results. `open_output` refuses any other run's.
    cut_short = (out / RESULTS).exists() and not any((out / name).exists() for name in (JSON, PAGE))
    replaceable = overwrite or cut_short or source_of(out) == sample.LABEL
    check_room(out, replaceable)
    say("The motion, the lens and the pulse are simulated. The fundus is a real photograph by Mikael Häggström (CC0).")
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

    with TemporaryDirectory() as scratch:
        video = Path(scratch, "pulse.webm")
        sample.write_sample_clip(video, analyzer, FRAME_COUNT)
        try:
            found = examine(
                video, out, model=model, fine_model=fine_model, backend=backend, threads=threads, gate=not no_gate,
                eye="left", overwrite=replaceable, label=sample.LABEL,
            )  # fmt: skip
        except (ModelError, BackendError) as error:  # such as m2unet, or a backend that only --model was exported for
            warn(f"there is no exam. {error}")
        else:
            summarise(found, out)

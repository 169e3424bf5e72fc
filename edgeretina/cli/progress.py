"""A run with a progress bar and a closing summary."""

import time
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from edgeretina.batch.folder import OutputFolder
from edgeretina.batch.inputs import Input, count_frames
from edgeretina.batch.pipeline import Pipeline
from edgeretina.batch.records import Record
from edgeretina.batch.tally import Tally
from edgeretina.cli.terminal import complain, say


def run_with_progress(
    pipeline: Pipeline,
    inputs: Sequence[Input],
    out: OutputFolder,
    on_record: Callable[[Record], None] = lambda record: None,
) -> Tally:
    """Failed inputs are named as they come. The summary is printed however the run ends."""
    tally, started = Tally(), time.perf_counter()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = progress.add_task("", total=count_frames(inputs) if console.is_terminal else None)

    def show(record: Record) -> None:
        tally.add(record)
        on_record(record)
        if record.error:
            complain(record.error)
        progress.update(task, advance=1, description=f"{tally.accepted} accepted, {tally.rejected} rejected")

    try:
        with progress:
            pipeline.run(inputs, out, show)
    except KeyboardInterrupt:
        say("Stopped. The results so far are kept.")
        raise
    finally:
        say(f"{tally} in {time.perf_counter() - started:.1f} s. Results: {out.path}")
    return tally

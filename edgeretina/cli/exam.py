"""`edgeretina exam`"""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.terminal import complain, say, warn

if TYPE_CHECKING:
    from edgeretina.exam import Exam

FineModel = Annotated[
    str, typer.Option("--fine-model", metavar="NAME", help="The model for the keyframes and the fused picture.")
]
INVERTED_HELP = "For the report: whether the lens turns the image over, as a 20 D lens does."


class Side(str, Enum):
    left = "left"
    right = "right"


def exam(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video file of one eye.")],
    out: options.Out = Path("out/exam"),
    model: options.Model = "live",
    fine_model: FineModel = "fine",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    no_gate: options.NoGate = False,
    eye: Annotated[Side | None, typer.Option("--eye", help="For the report: which eye was filmed.")] = None,
    inverted: Annotated[bool | None, typer.Option("--inverted/--upright", help=INVERTED_HELP)] = None,
    microns_per_px: options.MicronsPerPx = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Stabilise and fuse a video, measure its vessels and look for venous pulsation. Writes exam.json and a report."""
    from rich.console import Console
    from rich.progress import Progress

    from edgeretina.exam.road import PASSES, examine
    from edgeretina.media.recordings import video_facts

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        frame_count = video_facts(video).frame_count
        task = progress.add_task("Examining", total=frame_count and PASSES * frame_count)
        found = examine(
            video, out, model=model, fine_model=fine_model, backend=backend, threads=threads, gate=not no_gate,
            eye=eye.value if eye else None, inverted=inverted, microns_per_px=microns_per_px, overwrite=overwrite,
            on_frame=lambda: progress.advance(task),
        )  # fmt: skip
    summarise(found, out)
    if found.error:
        complain(found.error)
        raise typer.Exit(1)


def summarise(found: Exam, out: Path) -> None:
    from edgeretina.batch.exam_files import PAGE
    from edgeretina.exam.findings import EXAMINED, OTHER_EYE

    usable = sum(each.stop - each.start for each in found.timeline if each.state == EXAMINED)
    fused = f"; {len(found.fused.frames)} fused" if found.fused else ""
    say(f"{usable} of {found.frame_count} frames are usable and show the disc{fused}.")
    if any(span.state == OTHER_EYE for span in found.spans):
        warn("the video seems to show more than one eye. Only the one that is in view longest was examined.")
    if figures := found.measurements:
        say(f"AVR: {figures.avr:.2f}." if figures.avr else f"AVR: not measured. {figures.reasons['avr']}")
    pulse = found.pulsation
    rate = f", {pulse.rate_bpm:.0f} beats/min" if pulse.rate_bpm else ""
    verdict = f"Venous pulsation: {pulse.verdict.replace('_', ' ')}{rate}."
    say(" ".join(filter(None, [verdict, pulse.reason, pulse.validation])))
    say(f"Report:  {out / PAGE}")

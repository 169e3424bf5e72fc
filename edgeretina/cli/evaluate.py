"""`edgeretina evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.terminal import complain, say

DATA_HELP = "An index CSV, or the folder of DRIVE, RITE, CHASE_DB1, STARE or HRF as downloaded."
SHOWN_FIGURES = ("dice", "artery_dice", "vein_dice", "av_accuracy", "disc_dice")


def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help=DATA_HELP)],
    out: options.Out = Path("out/evaluate"),
    model: options.Model = "live",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    split: Annotated[str, typer.Option(help="The rows to score: test, validation or train.")] = "test",
    sets: Annotated[str, typer.Option(metavar="A,B", help="Score only these sets.")] = "",
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model against labelled photographs, with the quality gate off."""
    from importlib.metadata import version

    from rich.console import Console
    from rich.progress import track

    from edgeretina.analyzer import Analyzer
    from edgeretina.evaluation.data_sets import read_data_set
    from edgeretina.evaluation.evaluate import choose_rows, evaluate_rows
    from edgeretina.evaluation.gallery import worst_cases
    from edgeretina.evaluation.report import PAGE, prepare_folder, write_report

    rows = choose_rows(read_data_set(data), split, filter(None, map(str.strip, sets.split(","))))
    analyzer = Analyzer(model, backend, threads, gate=False)
    prepare_folder(out, overwrite)
    console = Console(stderr=True)
    shown_rows = track(rows, "Scoring", console=console, transient=True, disable=not console.is_terminal)
    evaluation = evaluate_rows(shown_rows, analyzer.analyze)

    for summary in evaluation.summaries:
        figures = [f"{name} {each.mean:.4f}" for name, each in summary.figures.items() if name in SHOWN_FIGURES]
        say("  ".join([f"{summary.set:10}", f"{summary.reader:15}", *figures]))
    for error in evaluation.errors:
        complain(error)
    settings = {
        "model": model,
        "backend": analyzer.backend,
        "data": str(data),
        "split": split,
        "edgeretina": version("edgeretina"),
    }
    write_report(out, settings, evaluation, worst_cases(evaluation.scores, analyzer.analyze))
    say(f"Report: {out / PAGE}")
    if evaluation.errors:
        raise typer.Exit(1)

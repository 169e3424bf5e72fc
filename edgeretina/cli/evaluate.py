"""`edgeretina evaluate`"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from edgeretina.cli import options
from edgeretina.cli.terminal import complain, say

if TYPE_CHECKING:
    from edgeretina.analyzer import Analyzer
    from edgeretina.evaluation.index import Row
    from edgeretina.evaluation.rvd import Rvd

Item = TypeVar("Item")

DATA_HELP = "An index CSV, or the folder of DRIVE, RITE, CHASE_DB1, STARE, HRF or RVD as downloaded."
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
    """Score a model against labelled photographs, with the quality gate off, or against RVD's frames and videos."""
    from importlib.metadata import version

    from edgeretina.analyzer import Analyzer
    from edgeretina.evaluation.data_sets import read_data_set
    from edgeretina.evaluation.evaluate import choose_rows
    from edgeretina.evaluation.report import PAGE, prepare_folder
    from edgeretina.evaluation.rvd import read_rvd

    names = [name for name in map(str.strip, sets.split(",")) if name]
    rvd = read_rvd(data, split, names)
    rows = [] if rvd else choose_rows(read_data_set(data), split, names)
    analyzer = Analyzer(model, backend, threads, gate=False)
    prepare_folder(out, overwrite)
    settings = {
        "model": model,
        "backend": analyzer.backend,
        "data": str(data),
        "split": split,
        "edgeretina": version("edgeretina"),
    }
    if rvd:
        errors = _score_rvd(rvd, analyzer, Analyzer(model, backend, threads), out, settings)
    else:
        errors = _score_photographs(rows, analyzer, out, settings)
    say(f"Report: {out / PAGE}")
    if errors:
        raise typer.Exit(1)


def _score_photographs(rows: list[Row], analyzer: Analyzer, out: Path, settings: dict[str, str]) -> list[str]:
    from edgeretina.evaluation.evaluate import evaluate_rows
    from edgeretina.evaluation.gallery import worst_cases
    from edgeretina.evaluation.report import write_report

    evaluation = evaluate_rows(_tracked(rows, "Scoring"), analyzer.analyze)
    for summary in evaluation.summaries:
        figures = [f"{name} {each.mean:.4f}" for name, each in summary.figures.items() if name in SHOWN_FIGURES]
        say("  ".join([f"{summary.set:10}", f"{summary.reader:15}", *figures]))
    for error in evaluation.errors:
        complain(error)
    write_report(out, settings, evaluation, worst_cases(evaluation.scores, analyzer.analyze))
    return evaluation.errors


def _score_rvd(rvd: Rvd, analyzer: Analyzer, gated: Analyzer, out: Path, settings: dict[str, str]) -> list[str]:
    """Videos go through the gate, as in an exam."""
    from edgeretina.evaluation.report import write_rvd_report
    from edgeretina.evaluation.rvd_scoring import evaluate_rvd
    from edgeretina.exam import find_pulsation

    can_examine = {"artery", "disc"} <= set(gated.bundle.manifest.segmenter.thresholds)
    if rvd.videos and not can_examine:
        say("The videos are left out: this model finds no veins or no disc.")
    stills, videos = _tracked(rvd.stills, "Frames"), _tracked(rvd.videos if can_examine else [], "Videos")
    evaluation = evaluate_rvd(stills, analyzer.analyze, videos, lambda video: find_pulsation(video, gated))
    for task, figures in evaluation.figures.items():
        shown = [f"{name} {value:.4g}" for name, value in figures.items() if value is not None]
        say("  ".join([f"{task:12}", *shown]))
    for error in evaluation.errors:
        complain(error)
    write_rvd_report(out, settings, evaluation)
    return evaluation.errors


def _tracked(items: Sequence[Item], title: str) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, title, console=console, transient=True, disable=not console.is_terminal)

"""`edgeretina bench` and `edgeretina bench compare`"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from edgeretina.cli import options
from edgeretina.cli.evaluate import DATA_HELP
from edgeretina.cli.terminal import complain, printable, say

if TYPE_CHECKING:
    from edgeretina.bench.results import Results
    from edgeretina.bench.tables import Table

NAMED_SIZES = {"480p": "640x480", "720p": "1280x720", "1080p": "1920x1080", "4k": "3840x2160"}
MIN_SIDE, MAX_SIDE = 32, 10_000
MAX_FRAMES, MAX_SECONDS = 100_000, 86_400

bench = typer.Typer(subcommand_metavar="[compare A B]")


def _several(name: str, help: str) -> Any:
    return typer.Option(name, metavar="A,B", help=help)


def _number(name: str, metavar: str, low: float, high: float, help: str) -> Any:
    def refuse_nan(value: float | None) -> float | None:  # it would pass every limit
        if value and math.isnan(value):
            raise typer.BadParameter("give a number.")
        return value

    return typer.Option(name, metavar=metavar, min=low, max=high, help=help, callback=refuse_nan)


@bench.callback(invoke_without_command=True)
def profile(
    context: typer.Context,
    source: Annotated[
        str | None, typer.Option(metavar="S", help="A photograph, folder, video or camera. Default: a 1080p demo clip.")
    ] = None,
    out: options.Out = Path("out/bench"),
    models: Annotated[
        list[str] | None, _several("--model", "Names or bundles. Default: live and the baseline.")
    ] = None,
    backends: Annotated[list[str] | None, _several("--backend", "Default: every installed one.")] = None,
    precisions: Annotated[list[str] | None, _several("--precision", "int8, fp16, fp32. Default: as shipped.")] = None,
    threads: Annotated[list[str] | None, _several("--threads", "Default: 1.")] = None,
    sizes: Annotated[list[str] | None, _several("--size", "Such as 720p or 800x600. Default: the source's.")] = None,
    no_gate: options.NoGate = False,
    frames: Annotated[int, _number("--frames", "N", 1, MAX_FRAMES, "Frames to time in each combination.")] = 200,
    rate_hz: Annotated[float, _number("--rate", "HZ", 1, 1000, "The camera's rate in the paced mode.")] = 30,
    paced_s: Annotated[float, _number("--paced", "SECONDS", 0, MAX_SECONDS, "Behind a camera; 0 skips it.")] = 3,
    sustained_s: Annotated[float, _number("--sustained", "SECONDS", 0, MAX_SECONDS, "At full speed, for heat.")] = 0,
    data: Annotated[Path | None, typer.Option(metavar="PATH", help=f"Score accuracy too. {DATA_HELP}")] = None,
    split: Annotated[str, typer.Option(metavar="NAME", help="The rows of --data to score.")] = "test",
    sets: Annotated[list[str] | None, _several("--sets", "The sets of --data to score. Default: all.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time whole frames, their stages and layers, for every combination of the options that take A,B."""
    if context.invoked_subcommand:
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    from edgeretina.bench.measure import Benchmark
    from edgeretina.bench.plan import LabelledData, Plan
    from edgeretina.bench.report import PAGE, prepare_folder, write_report
    from edgeretina.manifest import Precision

    known = get_args(Precision)
    plan = Plan(
        models=_split(models),
        backends=_split(backends),
        precisions=[
            _matched("|".join(known), text, "--precision", " or ".join(known))[0] for text in _split(precisions)
        ],
        threads=[int(_matched("[1-9][0-9]{0,2}", text, "--threads", "1 to 999")[0]) for text in _split(threads)],
        sizes_wh=[_size_wh(text) for text in _split(sizes)],
        source=source,
        gate=not no_gate,
        frames=frames,
        rate_hz=rate_hz,
        paced_s=paced_s,
        sustained_s=sustained_s,
        data=LabelledData(data, split, _split(sets)) if data else None,
    )
    benchmark = Benchmark(plan)
    prepare_folder(out, overwrite)
    console, results = Console(stderr=True), benchmark.results
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    # Redrawn only between steps, so that drawing never runs beside a timed frame.
    progress = Progress(*columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal)
    task = progress.add_task("")

    def show(step: str, done: int, total: int) -> None:
        progress.update(task, description=printable(step), completed=done, total=total, refresh=True)

    try:
        with progress:
            benchmark.run(show)
    finally:
        if results.finished or any(run.samples for run in results.runs):
            try:
                write_report(out, results)
            finally:
                _print_results(results)
            say(f"Report: {out / PAGE}")
    if not plan.is_met_by(results.runs):
        raise typer.Exit(1)


@bench.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A bench.json or its folder: the one to measure against.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The newer one, or another device's.")],
    max_slowdown: Annotated[
        float | None, _number("--max-slowdown", "PERCENT", 0, 10_000, "Fail if a p50 or p95 rose by more.")
    ] = None,
    max_dice_loss: Annotated[
        float | None, _number("--max-dice-loss", "DICE", 0, 1, "Fail if a set's vessel Dice fell by more.")
    ] = None,
) -> None:
    """Set two benchmarks side by side; can fail on a regression."""
    from edgeretina.bench.compare import comparison_tables, regressions
    from edgeretina.bench.results import read_results

    first, second = read_results(a), read_results(b)
    say(f"A: {a} ({first.created})")
    say(f"B: {b} ({second.created})")
    _print_tables(comparison_tables(first, second))
    if found := list(regressions(first, second, max_slowdown, max_dice_loss)):
        for regression in found:
            complain(regression)
        raise typer.Exit(1)


def _split(values: list[str] | None) -> list[str]:
    """An option may be repeated or hold a list. A folder with a comma in its name stays whole."""
    parts = (part for value in values or () for part in ([value] if os.path.isdir(value) else value.split(",")))  # noqa: PTH112
    return list(filter(None, map(str.strip, parts)))


def _matched(pattern: str, text: str, option: str, expected: str) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, text.lower())):
        raise typer.BadParameter(f"got {text!r}. Give {expected}.", param_hint=option)
    return match


def _size_wh(text: str) -> tuple[int, int]:
    expected = f"{', '.join(NAMED_SIZES)} or WIDTHxHEIGHT"
    sides = _matched("([0-9]{1,9})[x×]([0-9]{1,9})", NAMED_SIZES.get(text.lower(), text), "--size", expected)
    if not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in sides.groups()):
        raise typer.BadParameter(f"got {text!r}. A side is {MIN_SIDE} to {MAX_SIDE} pixels.", param_hint="--size")
    return int(sides[1]), int(sides[2])


def _print_results(results: Results) -> None:
    from edgeretina.bench.results import short_names
    from edgeretina.bench.tables import cautions, failures, fallbacks, summary_tables

    facts = (results.device.get(name) for name in ("board", "cpu", "vector_instructions", "power_mode"))
    say(f"Device: {', '.join(filter(None, facts))}")
    say(f"Timed:  {', '.join(filter(None, (short_names(results.runs)[0], f'on {results.source}')))}")
    _print_tables(summary_tables(results).values())
    for name, reason in failures(results):
        say(f"Failed: {name}: {reason}")
    for note in (*fallbacks(results), *cautions(results)):
        say(f"Note: {note}")


def _print_tables(tables: Iterable[Table]) -> None:
    import rich.table
    from rich.console import Console
    from rich.text import Text

    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a log keeps each row on one line
    for table in tables:
        if not table.rows:
            continue
        grid = rich.table.Table(box=None, pad_edge=False, collapse_padding=True, header_style="dim")
        for index, heading in enumerate(table.headings):
            grid.add_column(Text(printable(heading)), justify="right" if index else "left", overflow="fold")
        for row in table.rows:
            grid.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(f"\n{table.title}", "bold"), grid, sep="\n")
    console.print()

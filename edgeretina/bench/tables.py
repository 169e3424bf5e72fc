"""The figures as text, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from edgeretina.bench.results import BASELINE, Results, Run, Spread, short_names

PERCENTILES = ("p50", "p95", "p99", "max")
BUSY_LOAD_PER_CORE = 0.5
NAMED_FALLBACKS = 3  # the costliest; the page marks them all
Column = Callable[[Run], str]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]  # the first column names the rows
    rows: Sequence[Sequence[str]]


def make_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Without the rows and columns that hold no figure."""
    rows = [row for row in rows if any(row[1:])]
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    return Table(title, [headings[index] for index in kept], [[row[index] for index in kept] for row in rows])


def figure(path: str, pattern: str = ".2f", scale: float = 1) -> Column:
    """The column of a run's attribute, such as "paced.age_ms.p50"; empty where the run has none."""

    def cell(run: Run) -> str:
        try:
            return show(scale * attrgetter(path)(run), pattern)
        except (AttributeError, TypeError):  # it met a None
            return ""

    return cell


def show(value: float | None, pattern: str = ".2f") -> str:
    return "" if value is None else format(value, pattern)


def summary_tables(results: Results) -> dict[str, Table]:
    """Those that have rows."""
    runs = results.runs
    stages = dict.fromkeys(stage for run in runs for stage in run.stage_ms)
    sets = dict.fromkeys(name for run in runs if run.accuracy for name in run.accuracy.sets)

    def table(title: str, columns: Mapping[str, Column]) -> Table:
        rows = [[name, *(column(run) for column in columns.values())] for name, run in named_runs(results)]
        return make_table(title, ["", *columns], rows)

    def stage(name: str) -> Column:
        return lambda run: show(run.stage_ms[name].p50 if name in run.stage_ms else None)

    def dice(name: str) -> Column:
        return lambda run: show(run.accuracy.sets.get(name, {}).get("dice") if run.accuracy else None, ".4f")

    def power(span: str) -> dict[str, Column]:
        return {
            "°C": figure(f"{span}.sensors.temperature_c", ".0f"),
            "W": figure(f"{span}.sensors.watts", ".1f"),
            "mJ/frame": figure(f"{span}.joules_per_frame", ".0f", 1000),
        }

    rate_hz = next((run.paced.rate_hz for run in runs if run.paced), 0)
    frames = {"frames": figure("frame_ms.count", "d")} | {name: figure(f"frame_ms.{name}") for name in PERCENTILES}
    frames |= {"frames/s": figure("frames_per_s", ".0f"), f"× {BASELINE}": lambda run: show(results.speed_up(run))}
    rejected = {"frames": figure("rejected_frame_ms.count", "d")}
    rejected |= {name: figure(f"rejected_frame_ms.{name}") for name in PERCENTILES}
    costs = {
        "cold start ms": figure("cold_start_ms.total", ".0f"),
        "warm-up max ms": figure("warm_up_ms.max", ".1f"),
        "peak MB": figure("peak_memory_mb", ".0f"),
        "model MB": figure("model_mb"),
    }
    paced = {name: figure(f"paced.{name}", "d") for name in ("offered", "dropped", "late")}
    paced |= {f"age {name}": figure(f"paced.age_ms.{name}", ".1f") for name in ("p50", "p99")}
    paced |= {"CPU/frame": figure("paced.cpu_s_per_frame", ".1f", 1000), **power("paced")}
    sustained = {"first p50": figure("first_window.frame_ms.p50"), "last p50": figure("last_window.frame_ms.p50")}
    sustained |= {"slowdown": figure("slowdown"), "MHz": figure("last_window.sensors.cpu_mhz", ".0f")}
    accuracy = {name: dice(name) for name in sets} | {"mean": figure("accuracy.dice", ".4f")}
    tables = {
        "frames": table("Accepted frames, ms", frames),
        "rejected": table("Rejected frames, ms", rejected),
        "stages": table("Stages of an accepted frame, p50 ms", {name: stage(name) for name in stages}),
        "costs": table("Start and memory", costs),
        "paced": table(f"Behind a camera at {rate_hz:g} frames/s, ms", paced),
        "sustained": table("Sustained, ms", sustained | power("last_window")),
        "accuracy": table("Vessel Dice", accuracy),
    }
    return {name: table for name, table in tables.items() if table.rows}


def detail_tables(run: Run) -> list[Table]:
    def spreads(title: str, by_name: Mapping[str, Spread | None]) -> Table:
        rows = [
            [name, str(spread.count), *(show(getattr(spread, each)) for each in ("mean", *PERCENTILES))]
            for name, spread in by_name.items()
            if spread
        ]
        return make_table(title, ["", "frames", "mean", *PERCENTILES], rows)

    accepted = {**run.stage_ms, "whole frame": run.frame_ms, "warm-up": run.warm_up_ms}
    tables = [
        spreads("Accepted frames, ms", accepted),
        spreads("Rejected frames, ms", {**run.rejected_stage_ms, "whole frame": run.rejected_frame_ms}),
    ]
    return [table for table in tables if table.rows]


def named_runs(results: Results) -> list[tuple[str, Run]]:
    return list(zip(short_names(results.runs)[1], results.runs, strict=True))


def failures(results: Results) -> list[tuple[str, str]]:
    unscored = dict.fromkeys(error for run in results.runs if run.accuracy for error in run.accuracy.errors)
    failed = [(name, run.error) for name, run in named_runs(results) if run.error]
    return failed + [("not scored", error) for error in unscored]


def cautions(results: Results) -> list[str]:
    """What a reader should know before trusting the figures."""
    notes = [] if results.finished else ["This benchmark was stopped before its end."]
    if (results.load_average or 0) > BUSY_LOAD_PER_CORE * int(results.device["cores"]):
        notes.append(f"The machine was busy (load average {results.load_average}). Run it again when idle.")
    for name, run in named_runs(results):
        if run.rejected_frame_ms and not run.frame_ms:
            notes.append(f"{name}: the gate rejected every frame. Give better ones, or add --no-gate.")
    return notes


def fallbacks(results: Results) -> list[str]:
    """A sentence for each quantised model and backend that has layers in floating point."""
    notes = {}
    for run in results.runs:
        if floats := [layer for layer in run.layers if layer.fell_back]:
            floats.sort(key=lambda layer: -layer.mean_ms)
            names = ", ".join(f"{layer.network}/{layer.name}" for layer in floats[:NAMED_FALLBACKS])
            names += f" and {len(floats) - NAMED_FALLBACKS} more" if floats[NAMED_FALLBACKS:] else ""
            share = sum(layer.mean_ms for layer in floats) / sum(layer.mean_ms for layer in run.layers)
            subject = f"{run.model} on {run.backend}"
            notes[subject] = f"{subject} spends {share:.1%} of its layers' time in floating point: {names}."
    return list(notes.values())

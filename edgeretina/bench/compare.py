"""Two benchmarks side by side, and what got worse from the first to the second."""

from __future__ import annotations

from collections.abc import Iterator

from edgeretina.bench.results import Results, Run, short_names
from edgeretina.bench.tables import Table, figure, make_table

# The figures that can fail a comparison. The p99 of a short run is one or two frames: too noisy to judge by.
JUDGED = ("p50", "p95")
SHOWN = {
    "p50 ms": figure("frame_ms.p50"),
    "p95 ms": figure("frame_ms.p95"),
    "p99 ms": figure("frame_ms.p99"),
    "CPU ms": figure("paced.cpu_s_per_frame", ".1f", 1000),
    "mJ/frame": figure("paced.joules_per_frame", ".0f", 1000),
    "cold ms": figure("cold_start_ms.total", ".0f"),
    "peak MB": figure("peak_memory_mb", ".0f"),
    "Dice": figure("accuracy.dice", ".4f"),
}

Pair = tuple[str, Run | None, Run | None]


def pair_runs(a: Results, b: Results) -> list[Pair]:
    """By model, backend, precision, threads and size. Two lone runs are a pair whatever they are."""
    in_a, in_b = ({run.axes: run for run in each.runs if run.frame_ms} for each in (a, b))
    if len(in_a) == len(in_b) == 1:
        (first,), (second,) = in_a.values(), in_b.values()
        return [(" → ".join(dict.fromkeys(short_names([first, second])[1])), first, second)]
    either = in_a | in_b
    names = short_names(list(either.values()))[1]
    return [(name, in_a.get(axes), in_b.get(axes)) for name, axes in zip(names, either, strict=True)]


def comparison_tables(a: Results, b: Results) -> list[Table]:
    first, second = (_conditions(each) for each in (a, b))
    conditions = [[name, first.get(name, ""), second.get(name, "")] for name in first | second]
    rows = []
    for name, *runs in pair_runs(a, b):
        before, after = ([column(run) if run else "" for column in SHOWN.values()] for run in runs)
        changes = [
            f"{float(new) / float(old) - 1:+.1%}" if old and new and float(old) else ""
            for old, new in zip(before, after, strict=True)
        ]
        rows += [[f"{name}: A", *before], [f"{name}: B", *after], ["change", *changes]]
    return [
        make_table("What differs", ["", "A", "B"], [row for row in conditions if row[1] != row[2]]),
        make_table("Accepted frames", ["", *SHOWN], rows),
    ]


def regressions(
    a: Results, b: Results, max_slowdown_percent: float | None, max_dice_loss: float | None
) -> Iterator[str]:
    """What cannot be checked counts as one, so that a broken benchmark never passes."""
    if max_slowdown_percent is None and max_dice_loss is None:
        return
    pairs = [(name, before, after) for name, before, after in pair_runs(a, b) if before]
    if not pairs or not b.finished:
        yield "B was stopped before its end." if pairs else "A has no timed run to compare with."
    for name, before, after in pairs:
        if after is None or (after.error and not before.error):
            yield f"{name} ran in A, and failed or is missing in B."
            continue
        for percentile in JUDGED:
            percent = 100 * (getattr(after.frame_ms, percentile) / getattr(before.frame_ms, percentile) - 1)
            if max_slowdown_percent is not None and percent > max_slowdown_percent:
                yield f"{name}: {percentile} is {percent:.1f}% slower, and the limit is {max_slowdown_percent:g}%."
        if max_dice_loss is not None:
            old, new = _dices(before), _dices(after)
            if not old or old.keys() - new.keys():
                yield f"{name}: its Dice cannot be compared. Give both benchmarks the same --data."
            for data_set in old:
                if (loss := old[data_set] - new.get(data_set, 1)) > max_dice_loss:
                    yield f"{name}: Dice on {data_set} fell by {loss:.4f}, and the limit is {max_dice_loss:g}."


def _conditions(results: Results) -> dict[str, str]:
    digests = {f"{run.model} bundle": run.model_digest[:12] for run in results.runs if run.model_digest}
    gate = "on" if results.gate else "off"
    return {**results.device, **digests, "source": results.source, "gate": gate, "data": results.data or ""}


def _dices(run: Run) -> dict[str, float]:
    sets = run.accuracy.sets if run.accuracy else {}
    return {name: figures["dice"] for name, figures in sets.items() if "dice" in figures}

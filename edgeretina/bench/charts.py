"""The page's charts as points on axes. The template turns them into SVG."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from edgeretina.bench.results import Results, Run, Window
from edgeretina.media.axis import Axis

Point = tuple[float, float]

DICE_MARGIN = 0.01  # around the points, so that a difference in the fifth decimal does not fill the chart


@dataclass(frozen=True)
class Series:
    run: int  # its place in `runs`, which gives its name and colour
    style: str  # a class in the page's style sheet
    points: Sequence[Point]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]


def make_charts(results: Results) -> dict[str, Chart]:
    """Those that have points."""

    def series(style: str, points: Callable[[Run], Iterable[Point]]) -> list[Series]:
        return [Series(number, style, found) for number, run in enumerate(results.runs) if (found := list(points(run)))]

    def samples(kind: str) -> list[Series]:
        return series(kind, lambda run: ((each.start_s, each.frame_ms) for each in run.samples if each.kind == kind))

    def sustained(label: str, value: Callable[[Window], float | None]) -> Chart | None:
        def points(run: Run) -> Iterable[Point]:
            return ((each.end_s - run.sustained[0].start_s, y) for each in run.sustained if (y := value(each)))

        return _chart("Seconds at full speed", label, series("line", points), also=[(0, 0)])

    def distribution(run: Run) -> Iterable[Point]:
        times_ms = sorted(sample.frame_ms for sample in run.samples if sample.kind == "accepted")
        return ((ms, 100 * (rank + step) / len(times_ms)) for rank, ms in enumerate(times_ms) for step in (0, 1))

    def accuracy(run: Run) -> list[Point]:
        return [(run.frame_ms.p50, run.accuracy.dice)] if run.frame_ms and run.accuracy and run.accuracy.dice else []

    timeline = [*samples("warm_up"), *samples("rejected"), *samples("accepted")]
    margins = [(0, dice + side * DICE_MARGIN) for run in results.runs for _, dice in accuracy(run) for side in (-1, 1)]
    charts = {
        "distribution": _chart("Frame time, ms", "% of frames done", series("line", distribution), log="x"),
        "timeline": _chart("Seconds from the start", "Frame time, ms", timeline, log="y"),
        "accuracy": _chart("Frame time, p50 ms", "Vessel Dice", series("marker", accuracy), also=margins),
        "throttling": sustained("Frame time, p50 ms", lambda window: window.frame_ms.p50 if window.frame_ms else None),
        "temperature": sustained("Temperature, °C", lambda window: window.sensors.temperature_c),
        "clock": sustained("CPU clock, MHz", lambda window: window.sensors.cpu_mhz),
        "power": sustained("Power, W", lambda window: window.sensors.watts),
    }
    return {name: chart for name, chart in charts.items() if chart}


def _chart(x_label: str, y_label: str, series: list[Series], log: str = "", also: Sequence[Point] = ()) -> Chart | None:
    """The axes take in the points of `also` too."""
    if not series:
        return None
    xs, ys = zip(*(point for each in series for point in each.points), *also, strict=True)
    return Chart(Axis.over(x_label, xs, log == "x"), Axis.over(y_label, ys, log == "y"), series)

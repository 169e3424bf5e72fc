"""The exam as one page for a clinician: its pictures, charts and sentences. The template lays them out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.exam.findings import EXAMINED, NO_DISC, OTHER_EYE, Exam
from edgeretina.exam.rhythm import FASTEST_BPM, SLOWEST_BPM
from edgeretina.exam.spectra import MAX_INTERVAL_S
from edgeretina.exam.survey import MIN_SPAN_FRAMES, Sighting
from edgeretina.manifest import GateSettings
from edgeretina.media.axis import Axis
from edgeretina.media.overlay import ARTERY, DISC, VEIN, draw_overlay, encode_jpeg, fitted
from edgeretina.media.pages import jpeg_address, write_page
from edgeretina.media.resize import resize
from edgeretina.result import Result

PICTURE_PX, FUSED_PX = 640, 900
MAX_SCORE_POINTS = 900
TRACE_ROW_S, MAX_TRACE_ROWS = 15, 4  # on a longer row the beats run together
STATES = {
    EXAMINED: ("Usable, disc in view", "#2f8f5b"),
    OTHER_EYE: ("Another eye or view, left out", "#7a5bb5"),
    NO_DISC: ("Clear, but no optic disc in view", "#9cc9ae"),
    "no_fundus": ("No fundus, as in a blink", "#6b7280"),
    "too_small": ("Too small", "#a3743a"),
    "off_frame": ("Off the frame", "#b45f8f"),
    "motion": ("Fast movement", "#d55e00"),
    "blurred": ("Blurred", "#e69f00"),
    "dark": ("Dark", "#27303b"),
    "overexposed": ("Overexposed", "#f0d442"),
    "glare": ("Glare", "#56b4e9"),
    "haze": ("Haze", "#b9c2cc"),
}


def write_report(
    path: Path, exam: Exam, stills: Sequence[Result], sightings: Sequence[Sighting], gate: GateSettings
) -> None:
    """`stills` are the keyframes' results, and then the fused picture's."""
    seconds: Counter[str] = Counter()
    for stretch in exam.timeline:
        seconds[stretch.state] += stretch.end_s - stretch.start_s  # type: ignore[assignment]
    measured = stills[-1 if exam.fused else 0] if stills else None
    write_page(
        path,
        "edgeretina.exam",
        "report.html.jinja",
        exam=exam,
        name=PurePath(exam.source).name,
        keyframes=[(each, *_pictures(still, PICTURE_PX)) for each, still in zip(exam.keyframes, stills, strict=False)],
        measured=measured and (*_pictures(measured, FUSED_PX), measured.transform.box),
        states={state: STATES.get(state, (state, "#c0392b")) for state in seconds},
        seconds=seconds,
        gate=gate,
        rates_bpm=(SLOWEST_BPM, FASTEST_BPM),
        min_span_frames=MIN_SPAN_FRAMES,
        clock=Axis.over("", [exam.timeline[0].start_s, exam.timeline[-1].end_s]),
        scores=[(each.timestamp_s, each.score) for each in sightings[:: len(sightings) // MAX_SCORE_POINTS + 1]],
        colours={"artery": ARTERY, "vein": VEIN, "optic disc": DISC},
        **_trace_charts(exam),
    )


def _pictures(still: Result, longest_side: int) -> tuple[str, str]:
    """The picture and its overlay, as addresses that hold them. Only the field is shown, and no face around it."""
    box = still.transform.box
    inside = still.field.fill(box)[..., None] if still.field else 1

    def address(whole: Pixels) -> str:
        return jpeg_address(encode_jpeg(resize(whole[box.slices] * inside, fitted(box.size_wh, longest_side))))

    return address(still.frame), address(draw_overlay(still, max(still.frame.shape)))


def _trace_charts(exam: Exam) -> dict[str, object]:
    """Rows of the pulse trace. Of a long clip, those that have the most beats."""
    pulsation, trace = exam.pulsation, exam.pulsation.trace
    if len(trace.frames) < 2:
        return {"trace_rows": [], "trace_cut": False}
    frames, times_s = np.array(trace.frames), np.array(trace.times_s)
    calibres = np.array([trace.vein_percent, trace.artery_percent])
    reach = max(float(np.percentile(np.abs(calibres[0]), 99)), 2)
    calibre_axis = Axis.over("", [-reach, reach])
    calibres = calibres.clip(calibre_axis.ticks[0], calibre_axis.ticks[-1])
    after_gap = np.diff(times_s, prepend=-np.inf) > MAX_INTERVAL_S
    row_of = (times_s // TRACE_ROW_S).astype(int)
    peaks, troughs = np.isin(frames, pulsation.peak_frames), np.isin(frames, pulsation.trough_frames)
    numbers = sorted(set(row_of.tolist()), key=lambda number: -peaks[row_of == number].sum())
    rows = []
    for number in sorted(numbers[:MAX_TRACE_ROWS]):
        own = row_of == number
        ends_s = [number * TRACE_ROW_S, (number + 1) * TRACE_ROW_S if len(numbers) > 1 else times_s[-1]]
        shown = [times_s[own & (frames >= start) & (frames < stop)] for start, stop in pulsation.intervals]
        rows.append(
            {
                "clock": Axis("", np.arange(ends_s[0], np.ceil(ends_s[1]) + 1).tolist()),
                "points": np.vstack([times_s, calibres, after_gap, peaks, troughs]).T[own].tolist(),
                "intervals": [(each[0], each[-1]) for each in shown if len(each)],
            }
        )
    return {"trace_rows": rows, "trace_cut": len(numbers) > MAX_TRACE_ROWS, "calibre_axis": calibre_axis}

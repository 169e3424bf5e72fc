"""The road that a clip takes: survey it, choose frames, replay it, segment, measure, report."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

from edgeretina.analyzer import Analyzer
from edgeretina.arrays import Mask
from edgeretina.batch.exam_files import CLIP, FUSED, KEYFRAMES, PAGE
from edgeretina.errors import InputError
from edgeretina.exam import folder
from edgeretina.exam.choosing import candidates, choose_fused, choose_keyframes
from edgeretina.exam.findings import Exam, Fused, Keyframe, Side
from edgeretina.exam.replay import replay
from edgeretina.exam.report import write_report
from edgeretina.exam.survey import Survey, survey_clip
from edgeretina.measuring import measure_result
from edgeretina.measuring.sheet import check_scale
from edgeretina.result import Result

PASSES = 2
ROLES: tuple[Literal["most_vessels", "farthest_disc"], ...] = ("most_vessels", "farthest_disc")


def examine(
    video: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] = "live",
    fine_model: str | os.PathLike[str] = "fine",
    backend: str = "auto",
    threads: int | None = None,
    gate: bool = True,
    eye: Side | None = None,
    inverted: bool | None = None,
    microns_per_px: float | None = None,
    overwrite: bool = False,
    label: str | None = None,
    on_frame: Callable[[], object] = lambda: None,
) -> Exam:
    """Write the exam of a video file into the folder `out`. If the video breaks off, `Exam.error` says so.

    Args:
        model: judges and follows every frame.
        fine_model: segments the keyframes and the fused picture.
        eye, inverted: for the report: which eye was filmed, and whether through a lens that turns the image over.
        microns_per_px: the video's scale on the retina. Nothing is given in microns without it.
        label: what the exam calls the video, instead of its path.
        on_frame: called for each frame of each of the two passes.
    """
    video, out = Path(video), Path(out)
    check_scale(microns_per_px)
    if eye not in (None, *get_args(Side)):
        raise InputError(f"eye={eye!r}: give 'left' or 'right', or leave it out.")
    # One thread suits the first: the video is decoded beside it. What reaches the second has passed the gate.
    live, fine = Analyzer(model, backend, threads or 1, gate), Analyzer(fine_model, backend, threads, gate=False)
    with folder.claim(out, video, overwrite):
        survey = survey_clip(video, live, on_frame)
        folder.clear(out)  # only now, so that a mistyped name does not cost the earlier exam
        keyframes, fused, stills, painted = _make_stills(video, survey, fine, out, on_frame)
        measured = stills[-1 if fused else 0] if stills else None
        figures = measure_result(measured, microns_per_px=microns_per_px, hidden=painted) if measured else None
        exam = Exam(
            source=label or str(video),
            eye=eye,
            inverted=inverted,
            model=live.bundle.manifest.name,
            fine_model=fine.bundle.manifest.name,
            gated=gate,
            frame_count=len(survey.sightings),
            duration_s=survey.end_s - survey.sightings[0].timestamp_s,
            error=str(survey.error) if survey.error else None,
            spans=tuple(survey.spans()),
            stabilised=CLIP if survey.in_spans() else None,
            keyframes=keyframes,
            fused=fused,
            measured_on="fused" if fused else "keyframe" if keyframes else None,
            measurements=figures,
            pulsation=survey.pulsation,
            timeline=tuple(survey.timeline()),
        )
        write_report(out / PAGE, exam, stills, survey.sightings, live.bundle.manifest.gate)
        folder.save_exam(out, exam)
    return exam


def _make_stills(
    video: Path, survey: Survey, fine: Analyzer, out: Path, on_frame: Callable[[], object]
) -> tuple[tuple[Keyframe, ...], Fused | None, list[Result], Mask | None]:
    """The results are the keyframes', and then the fused picture's. The mask is what was painted into that."""
    frames = candidates(survey)
    if not frames:
        return (), None, [], None
    chosen, to_fuse = choose_keyframes(frames), choose_fused(frames)
    pictures, fusion = replay(video, chosen, to_fuse, survey.in_spans(), out / CLIP, on_frame)
    stills = [fine.analyze(picture) for picture in pictures]
    keyframes = tuple(
        Keyframe(role, each.number, each.timestamp_s, each.score, each.disc_xy, folder.save_still(out, stem, still))
        for role, stem, each, still in zip(ROLES, KEYFRAMES, chosen, stills, strict=False)
    )
    if not to_fuse:
        return keyframes, None, stills, None
    picture, painted, filled = fusion.picture(pictures[0], stills[0].disc)
    stills.append(fine.analyze(picture))
    numbers = tuple(each.number for each in to_fuse)
    return keyframes, Fused(numbers, filled, folder.save_still(out, FUSED, stills[-1])), stills, painted

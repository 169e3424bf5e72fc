"""Which frames become keyframes, and which are fused."""

from __future__ import annotations

import math
from statistics import median

import numpy as np

from edgeretina.exam.survey import Sighting, Survey

MAX_FUSED = 32  # compression leaves neighbouring frames the same noise, so more add little
MIN_FUSED = 3
FUSED_SCORE_WITHIN = 0.15  # of the best frames' score


def candidates(survey: Survey) -> list[Sighting]:
    """The usable spans' frames or, for want of any, the examined eye's, or failing that all accepted frames."""
    return survey.in_spans() or [each for each in survey.sightings if not each.rejection and each.chart == survey.chart]


def choose_keyframes(frames: list[Sighting]) -> list[Sighting]:
    """As in RVD: the frame with the most vessels, and of the better half the one whose disc lies farthest from it."""
    if not frames:
        return []
    first, usual = max(frames, key=lambda each: each.vessel_area), median(each.score for each in frames)
    distances = {
        math.dist(each.disc_xy, first.disc_xy): each
        for each in frames
        if each.disc_xy and first.disc_xy and each.score >= usual and each is not first
    }
    return [first, distances[max(distances)]] if distances else [first]


def choose_fused(frames: list[Sighting]) -> list[Sighting]:
    """The best of each part of the clip, since it takes a change of gaze to uncover what a reflection hides."""
    registered = [each for each in frames if each.chart is not None]
    if len(registered) < MIN_FUSED:
        return []
    least = np.percentile([each.score for each in registered], 90) - FUSED_SCORE_WITHIN
    good = [each for each in registered if each.score >= least]
    parts = np.array_split(range(len(good)), min(MAX_FUSED, len(good)))
    return [max(good[part[0] : part[-1] + 1], key=lambda each: each.score) for part in parts]

"""Simulated clips: hand shake, drifting gaze, saccades, blinks and focus that hunts."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import Field
from edgeretina.media.photographs import read_photograph
from edgeretina.simulate.eye import Eye
from edgeretina.simulate.render import render
from edgeretina.simulate.scene import Damage, Scene, View, direction

FRAME_RATE = 30.0
SHUTTER = 0.5  # the share of a frame's time in which light is gathered
MISHAPS = {"saccade": 0.1, "blink": 0.3, "hunt": 0.6}  # and how many seconds each lasts


def handheld_scenes(start: Scene, frame_count: int, seed: int = 0, mishap_every_s: float = 1.0) -> Iterator[Scene]:
    """`start`, in a hand that shakes. The mishaps take turns, with steady stretches in between."""
    return scenes_at(start, (number / FRAME_RATE for number in range(frame_count)), seed, mishap_every_s)


def scenes_at(
    start: Scene, times_s: Iterable[float], seed: int = 0, mishap_every_s: float = np.inf, shakiness: float = 1.0
) -> Iterator[Scene]:
    """As `handheld_scenes`, at any frame rate, steady or not. A `shakiness` of 0 is a tripod and a fixed gaze."""
    random = np.random.default_rng(seed)
    hand, drift = _tremor(random, 0.025 * shakiness), _tremor(random, 0.02 * shakiness)
    jump, previous = np.array(direction(random, 0.25)), np.zeros(2)
    for number, time_s in enumerate(times_s):
        turn, into_s = divmod(time_s, mishap_every_s)
        mishap, lasts_s = list(MISHAPS.items())[int(turn) % len(MISHAPS)]
        phase = max(1 - (mishap_every_s - into_s) / lasts_s, 0)
        strength = float(np.sin(np.pi * phase))
        # Each saccade jumps to the other of two points of fixation.
        saccades = (turn + len(MISHAPS) - 1) // len(MISHAPS) + phase * (mishap == "saccade")
        shake, gaze = _at(hand, time_s), jump * (1 - abs(saccades % 2 - 1)) + _at(drift, time_s)
        smear = SHUTTER * (shake + gaze - previous) * (number > 0)
        previous = shake + gaze
        x, y = (start.lens.x, start.lens.y) + shake * start.lens.radius
        damage = dataclasses.replace(
            start.damage,
            smear_xy=(smear[0], smear[1]),
            blink=min(1.5 * strength, 1) * (mishap == "blink"),
            defocus=start.damage.defocus + 0.07 * strength**2 * (mishap == "hunt"),
        )
        view = dataclasses.replace(start.view, gaze_xy=tuple(gaze + start.view.gaze_xy))
        yield dataclasses.replace(start, lens=Field(x, y, start.lens.radius), view=view, damage=damage, moment=number)


def _tremor(random: np.random.Generator, size: float) -> Floats:
    """Rows of amplitude, frequency in Hz and phase: slow sway, and the hand's faint tremor near 9 Hz."""
    hertz = np.array([0.3, 0.8, 2.0, 9.0])[:, None] * random.uniform(0.8, 1.25, (4, 2))
    return np.stack([size * 0.4 / hertz, hertz, random.uniform(0, 2 * np.pi, (4, 2))])


def _at(tremor: Floats, time_s: float) -> Floats:
    amplitude, hertz, phase = tremor
    offset: Floats = (amplitude * np.sin(2 * np.pi * hertz * time_s + phase)).sum(axis=0)
    return offset


def sample_eye() -> Eye:
    """A healthy left eye, photographed by Mikael Häggström and given to the public domain (CC0). It has no labels."""
    return Eye.unlabelled(read_photograph(Path(__file__).with_name("retina.jpg")))


def sample_scene(size_wh: tuple[int, int] = (720, 1280)) -> Scene:
    """A well-held lens in the middle of the frame."""
    lens = Field(size_wh[0] / 2, size_wh[1] / 2, 0.42 * min(size_wh))
    return Scene(size_wh, lens, view=View(0.8, (0.25, 0.0)), damage=Damage(glare=0.05, noise=1.5), look=1)


def demo_clip(frame_count: int = 90, size_wh: tuple[int, int] = (720, 1280)) -> Iterator[Pixels]:
    eye = sample_eye()
    return (render(eye, scene).image for scene in handheld_scenes(sample_scene(size_wh), frame_count, 0, 0.9))

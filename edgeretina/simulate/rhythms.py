"""What repeats in a clip: a pulse in the veins, and the flicker, focus breathing and shake that imitate one."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask
from edgeretina.geometry import Field
from edgeretina.measuring.skeleton import skeleton
from edgeretina.simulate.eye import LABELS, Eye
from edgeretina.simulate.render import Shot, render
from edgeretina.simulate.scene import Scene

WANDER_HZ = 0.25  # the heart speeds up and slows down with each breath
ZOOM_PER_DEFOCUS = 1.0  # a lens that refocuses also changes its magnification


@dataclass(frozen=True)
class Rhythm:
    rate_bpm: float = 60.0
    size: float = 0.0  # from trough to peak
    phase: float = 0.0  # in beats; a beat starts at its trough
    rise: float = 0.5  # the share of a beat from trough to peak; 0.5 is a sine wave
    wander: float = 0.0  # by what share the rate swings about its mean

    def level(self, time_s: float) -> float:
        """0 at a trough and 1 at a peak."""
        swing = 2 * np.pi * WANDER_HZ
        beat = (self.phase + self.rate_bpm / 60 * (time_s + self.wander * np.sin(swing * time_s) / swing)) % 1
        return float(0.5 - 0.5 * np.cos(np.pi * np.interp(beat, [0, self.rise, 1], [0, 1, 2])))

    def swing(self, time_s: float) -> float:
        return self.size * (self.level(time_s) - 0.5)


@dataclass(frozen=True)
class Rhythms:
    pulse: Rhythm = Rhythm()  # as a share of the veins' calibre
    flicker: Rhythm = Rhythm()  # as a share of the exposure
    breathing: Rhythm = Rhythm()  # of the blur circle's radius, in lens radii
    shake: Rhythm = Rhythm()  # in lens radii
    shake_angle: float = 0.0
    stretch: Field | None = None  # the part of the photograph in which the veins pulse; None for all of it


def render_clip(eye: Eye, scenes: Iterable[Scene], times_s: Iterable[float], rhythms: Rhythms) -> Iterator[Shot]:
    """Each of `scenes` at its time, with `rhythms` laid over it."""
    narrow, wide = (widen_veins(eye, side * rhythms.pulse.size, rhythms.stretch).image for side in (-0.5, 0.5))
    for scene, time_s in zip(scenes, times_s, strict=True):
        # The walls move by less than a pixel, so a blend of the two extremes stands for the states in between.
        level = rhythms.pulse.level(time_s)
        yield render(
            dataclasses.replace(eye, image=cv2.addWeighted(narrow, 1 - level, wide, level, 0)),
            _disturbed(scene, time_s, rhythms),
        )


def widen_veins(eye: Eye, share: float, stretch: Field | None = None) -> Eye:
    """The photograph stretched away from each vein's centreline, so that its calibre grows by `share`."""
    veins = eye.labels[..., LABELS.index("vein")] > 127
    if not share or not veins.any():
        return eye
    places = np.indices(veins.shape, np.float32)[::-1].transpose(1, 2, 0)
    outward = _from_centrelines(veins, places)
    if stretch:
        outward *= np.clip(3 - 3 * np.hypot(*(places - (stretch.x, stretch.y)).T).T / stretch.radius, 0, 1)[..., None]
    sources = (places - outward * share / (1 + share)).astype(np.float32)
    return dataclasses.replace(eye, image=cv2.remap(eye.image, sources[..., 0], sources[..., 1], cv2.INTER_LANCZOS4))


def _from_centrelines(veins: Mask, places: Floats) -> Floats:
    """Each pixel's offset from the nearest centreline, fading to nothing a width beyond the vein's wall."""
    centrelines = skeleton(veins)
    distance, numbers = cv2.distanceTransformWithLabels(
        (~centrelines).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = numbers.astype(int) - 1  # they are numbered from 1, in reading order
    half_width = cv2.distanceTransform(veins.view(np.uint8), cv2.DIST_L2, 5)[centrelines][nearest]
    fade = np.clip(2 - distance / (1.5 * half_width), 0, 1)
    offsets: Floats = cv2.GaussianBlur((places - places[centrelines][nearest]) * fade[..., None], (0, 0), 0.8)
    return offsets


def _disturbed(scene: Scene, time_s: float, rhythms: Rhythms) -> Scene:
    along = np.array([np.cos(rhythms.shake_angle), np.sin(rhythms.shake_angle)])
    shake = rhythms.shake.swing(time_s) * along
    smear = (rhythms.shake.swing(time_s + 1 / 120) - rhythms.shake.swing(time_s - 1 / 120)) * along
    defocus = rhythms.breathing.size * rhythms.breathing.level(time_s)
    # Half of the shake moves the lens, and half moves the retina behind the lens's reflections.
    x, y = (scene.lens.x, scene.lens.y) + shake / 2 * scene.lens.radius
    view = dataclasses.replace(
        scene.view,
        span=scene.view.span * (1 + ZOOM_PER_DEFOCUS * defocus),
        gaze_xy=tuple(scene.view.gaze_xy + shake / 2),
    )
    damage = dataclasses.replace(
        scene.damage,
        exposure=scene.damage.exposure * (1 + rhythms.flicker.swing(time_s)),
        defocus=scene.damage.defocus + defocus,
        smear_xy=tuple(scene.damage.smear_xy + smear),
    )
    return dataclasses.replace(scene, lens=Field(x, y, scene.lens.radius), view=view, damage=damage)

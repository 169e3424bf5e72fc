"""One simulated frame and its truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import Field
from edgeretina.simulate import light, sensor
from edgeretina.simulate.drawing import Pen
from edgeretina.simulate.eye import Eye
from edgeretina.simulate.reflections import draw_reflections
from edgeretina.simulate.scene import Scene
from edgeretina.simulate.surroundings import draw_border, draw_surroundings

GAIN_STEPS = 64  # per unit, so that gains up to 4 fit a byte
GRID_LENS = Field(light.GRID / 2, light.GRID / 2, light.GRID / 2 / light.REACH)


@dataclass(frozen=True)
class Shot:
    """The truth has the frame's size, is 0 to 255, and is worked out when first read."""

    image: Pixels
    scene: Scene
    aperture: Pixels  # the glass, or the field of a table-top photograph
    _eye: Eye
    _light_before_damage: light.Light
    _light: light.Light

    @property
    def eye_to_frame(self) -> Floats:
        """The true motion: the 2×3 matrix, as OpenCV takes it, from the photograph's pixels to the frame's."""
        return _eye_to_lens(self._eye, self.scene, self.scene.lens)

    @cached_property
    def lit(self) -> Pixels:
        """Where the retina can be seen."""
        return self._within_aperture(self._light.lit)

    @cached_property
    def labels(self) -> Pixels:
        """The eye's labels wherever the lens would show them without damage, so that damage costs Dice."""
        moved = _warp(self._eye.labels, self.eye_to_frame, self.scene.size_wh)
        return cv2.copyTo(moved, (self._within_aperture(self._light_before_damage.lit) > 80).view(np.uint8))

    def _within_aperture(self, grid: Floats) -> Pixels:
        return cv2.min(_from_grid(255 * grid, self.scene), self.aperture)


def render(eye: Eye, scene: Scene) -> Shot:
    for_light, for_damage, for_glass, for_outside = np.random.default_rng(scene.look).spawn(4)
    size_wh, lens, damage = scene.size_wh, scene.lens, scene.damage
    to_frame, to_grid = _eye_to_lens(eye, scene, lens), _eye_to_lens(eye, scene, GRID_LENS)
    retina, mean_rgb = _warp(eye.image, to_frame, size_wh), eye.mean_rgb
    glass = Pen(np.zeros(size_wh[::-1], np.uint8), lens)
    glass.disc((0, 0), 1, 255)
    shown = _warp(eye.inside, to_grid, (light.GRID, light.GRID)).astype(np.float32) / 255

    if scene.handheld:
        retina, mean_rgb = sensor.unclip_red(retina, mean_rgb, for_glass.uniform(0, 0.8))
        aperture, steady = glass.canvas, light.lens_light(for_light, shown, mean_rgb)
        outside = draw_surroundings(for_outside, size_wh, lens)
    else:
        aperture = cv2.min(glass.canvas, _warp(eye.inside, to_frame, size_wh))
        steady = light.plain_light(np.ones_like(shown))
        keeps_own_border = scene.view.span == 1 and for_outside.random() < 0.5
        outside = retina if keeps_own_border else draw_border(for_outside, size_wh, lens)
    spoilt = light.damaged(steady, for_damage, damage, mean_rgb)

    # The retina's image and the lens lie in different planes, so the glass may stay sharp while the retina blurs.
    glass_stays_sharp = for_glass.random() < 0.5
    if glass_stays_sharp:
        retina = sensor.blur(retina, damage, lens.radius)
    image = cv2.multiply(retina, _from_grid(GAIN_STEPS * spoilt.gain, scene), scale=1 / GAIN_STEPS)
    image = cv2.add(image, _from_grid(spoilt.veil, scene))
    if scene.handheld:
        image = cv2.add(image, draw_reflections(for_glass, size_wh, lens))
    share = aperture.astype(np.float32) / 255
    image = cv2.blendLinear(image, outside, share, 1 - share)
    if not glass_stays_sharp:
        image = sensor.blur(image, damage, lens.radius)
    image = sensor.record(image, np.random.default_rng([scene.look, scene.moment]), damage)
    return Shot(image, scene, aperture, eye, steady, spoilt)


def _eye_to_lens(eye: Eye, scene: Scene, lens: Field) -> Floats:
    view = scene.view
    turn = np.array([[np.cos(view.angle), -np.sin(view.angle)], [np.sin(view.angle), np.cos(view.angle)]])
    return _circle_to_circle(eye.field, lens, turn * (-1 if view.mirrored else 1, 1) / view.span, view.gaze_xy)


def _circle_to_circle(source: Field, target: Field, linear: Floats, shift: tuple[float, float] = (0, 0)) -> Floats:
    linear = linear * target.radius / source.radius
    centre = np.array([target.x, target.y]) + np.array(shift) * target.radius
    # OpenCV counts from pixel centres.
    return np.column_stack([linear, centre - 0.5 - linear @ (source.x - 0.5, source.y - 0.5)])


def _from_grid(grid: Floats, scene: Scene) -> Pixels:
    return _warp(
        grid.clip(0, 255).round().astype(np.uint8), _circle_to_circle(GRID_LENS, scene.lens, np.eye(2)), scene.size_wh
    )


def _warp(pixels: Pixels, matrix: Floats, size_wh: tuple[int, int]) -> Pixels:
    return cv2.warpAffine(pixels, matrix, size_wh)

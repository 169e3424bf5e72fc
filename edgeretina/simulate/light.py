"""The smooth light in a lens, on a coarse grid: what reaches the retina, and what is scattered back on top of it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeretina.arrays import Floats
from edgeretina.simulate.scene import Damage, direction

GRID = 96
REACH = 1.05  # lens radii from the grid's centre to its edge
X, Y = np.meshgrid(*[((np.arange(GRID, dtype=np.float32) + 0.5) * 2 / GRID - 1) * REACH] * 2)
FLARE_COLOURS = np.array([[1, 1, 1], [1, 0.95, 0.8], [1, 0.5, 0.15], [0.55, 0.72, 1], [1, 0.75, 0.6]], np.float32)
HAZE_COLOURS = np.array([[1, 1, 1], [0.8, 1, 0.7], [1, 0.8, 0.55], [0.75, 0.85, 1], [1, 0.62, 0.4]], np.float32)


@dataclass(frozen=True)
class Light:
    gain: Floats  # (GRID, GRID, 3): multiplies the retina
    veil: Floats  # (GRID, GRID, 3): grey levels added to it
    lit: Floats  # (GRID, GRID), 0 to 1: where the retina can be seen


def ramp(values: Floats) -> Floats:
    """A smooth step from 0 at -1 to 1 at +1."""
    share = np.clip(values / 2 + 0.5, 0, 1)
    smooth: Floats = share * share * (3 - 2 * share)
    return smooth


def clouds(random: np.random.Generator, cells: int) -> Floats:
    """Smooth noise of about unit size."""
    return cv2.resize(random.standard_normal((cells, cells), np.float32), (GRID, GRID), interpolation=cv2.INTER_CUBIC)


def crescent(random: np.random.Generator, depth: float) -> Floats:
    """How far each point lies inside a crescent that reaches `depth` of the way across the lens; negative outside."""
    radius = random.uniform(1.0, 1.7)
    x, y = direction(random, radius - 1 + 2 * depth)
    distance: Floats = np.hypot(X - x, Y - y) - radius + 0.025 * clouds(random, 7)
    return distance


def tint(random: np.random.Generator, palette: Floats) -> Floats:
    colour: Floats = palette[random.integers(len(palette))] * random.uniform(0.85, 1.1, 3).astype(np.float32)
    return colour


def plain_light(retina: Floats) -> Light:
    return Light(np.ones((GRID, GRID, 3), np.float32), np.zeros((GRID, GRID, 3), np.float32), retina)


def lens_light(random: np.random.Generator, retina: Floats, mean_rgb: Floats) -> Light:
    """A well-held 20 D lens. `retina` is 1 where the photograph has something to show, and `mean_rgb` is its colour."""
    x, y = direction(random, random.uniform(0, 0.12))
    beam = (random.uniform(0.88, 1.2) - np.hypot(X - x, Y - y) + 0.02 * clouds(random, 6)) / random.uniform(0.05, 0.2)
    edge = cv2.GaussianBlur(cv2.erode(retina, np.ones((3, 3), np.uint8)), (0, 0), random.uniform(2, 5))
    inward = np.minimum(beam, 3.6 * edge - 2.5)
    # The eye disperses light, so red fails first at the beam's edge and leaves a green or blue fringe.
    fringe = (random.uniform(0, 0.7) * np.array([-1, 0, 0.4])).astype(np.float32)
    lit = ramp(inward[..., None] + fringe) * retina[..., None]

    # Phones balance white for the room, which turns the fundus anything from red through brown to olive.
    red = random.uniform(65, 190)
    green = random.uniform(0.42, 0.98)
    target = red * np.array([1, green, green * random.uniform(0.25, 0.85)])
    # Most of that colour is scattered light, so the disc stays orange whatever surrounds it.
    cast = np.minimum(random.uniform(0.4, 0.95) * target / (mean_rgb + 3), 3)
    cast = np.minimum(cast, cast[0] * random.uniform(0.8, 1.3))
    uneven = np.exp(random.uniform(0.03, 0.2) * clouds(random, 4))
    veil = lit * (target - cast * mean_rgb).astype(np.float32) * np.exp(0.15 * clouds(random, 5))[..., None]
    veil += random.uniform(3, 22) * tint(random, HAZE_COLOURS)
    for _ in range(random.integers(4)):  # coloured glows at the edge, and ghosts of the flash further in
        x, y = direction(random, random.uniform(0.2, 1.2) if random.random() < 0.4 else 1.05)
        glow = np.exp(-((np.hypot(X - x, Y - y) / random.uniform(0.1, 0.4)) ** 2))
        veil += glow[..., None] * (random.uniform(0, (40, 45, 70)) * np.hypot(x, y) ** 2).astype(np.float32)
    return Light(lit * uneven[..., None] * cast.astype(np.float32), veil, lit[..., 1])


def damaged(light: Light, random: np.random.Generator, damage: Damage, mean_rgb: Floats) -> Light:
    """Each fault draws from its own stream, so that in a clip one can come and go without moving the others."""
    gain, veil, lit = light.gain, light.veil, light.lit
    for_haze, for_shadow, for_glare, for_blink = random.spawn(4)
    if damage.haze:
        clear = ((1 - damage.haze) ** np.exp(0.15 * clouds(for_haze, 3)))[..., None]
        own = (gain * mean_rgb + veil).reshape(-1, 3).mean(axis=0)
        whiteness = for_haze.uniform(0.1, 1)
        colour = (1 - whiteness) * own + whiteness * own.max() * for_haze.uniform(0.7, 1.3) * tint(
            for_haze, HAZE_COLOURS
        )
        gain, veil = gain * clear, veil * clear + (1 - clear) * colour
    if damage.shadow:
        depth = crescent(for_shadow, damage.shadow)
        if for_shadow.random() < 0.3:  # a small pupil shades the middle instead
            x, y = direction(for_shadow, for_shadow.uniform(0, 0.4))
            depth = 1.15 * damage.shadow - np.hypot(X - x, Y - y)
        reached = ramp(-depth / for_shadow.uniform(0.12, 0.55))
        passed = (reached + (1 - reached) * for_shadow.uniform(0, 0.1))[..., None]
        gain, veil, lit = gain * passed, veil * (passed + (1 - passed) * for_shadow.uniform(0, 0.5)), lit * reached
    if damage.glare:
        depth = crescent(for_glare, damage.glare) / for_glare.uniform(0.05, 0.4)
        fringe = for_glare.uniform(0, 0.4) * np.array([1, 0, -1], np.float32)
        flare = ramp(depth[..., None] + fringe) * np.exp(for_glare.uniform(0, 0.2) * clouds(for_glare, 9))[..., None]
        hidden = 1 - 0.9 * ramp(depth)[..., None]
        gain, lit = gain * hidden, lit * ramp(-depth)
        veil = veil * hidden + flare * for_glare.uniform(170, 420) * tint(for_glare, FLARE_COLOURS)
    if damage.blink:
        lid = ramp((2.8 * damage.blink - 1.3 - Y - 0.2 * X**2) / 0.15)[..., None]
        skin = (
            for_blink.uniform(110, 250)
            * np.array([1, 0.72, 0.58], np.float32)
            * np.exp(0.1 * clouds(for_blink, 5))[..., None]
        )
        gain, veil, lit = gain * (1 - lid), veil * (1 - lid) + lid * skin, lit * (1 - lid[..., 0])
    return Light(gain, veil, lit)

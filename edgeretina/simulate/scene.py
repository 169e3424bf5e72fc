"""What a simulated frame shows, as plain numbers. Lengths are in lens radii unless their name ends in a unit."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from edgeretina.geometry import Field

FAULTS = ("blurred", "dark", "overexposed", "glare", "haze")


@dataclass(frozen=True)
class View:
    """Which part of the photograph the lens shows."""

    span: float = 1.0  # the lens's radius over the photograph's: under 1 is a narrow field
    gaze_xy: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0  # radians
    mirrored: bool = False


@dataclass(frozen=True)
class Damage:
    defocus: float = 0.0  # radius of the blur circle
    smear_xy: tuple[float, float] = (0.0, 0.0)  # movement while the shutter is open
    exposure: float = 1.0
    shadow: float = 0.0  # how far the iris cuts into the beam; 1 covers the lens
    glare: float = 0.0  # likewise for a crescent of flare
    haze: float = 0.0  # the share of the light that is scattered
    blink: float = 0.0  # 1 is a closed eye
    noise: float = 0.0  # standard deviation, in grey levels
    jpeg_quality: int | None = None

    @property
    def faults(self) -> tuple[str, ...]:
        """Those of FAULTS that are strong enough for a person to name."""
        present = (
            self.defocus > 0.018 or np.hypot(*self.smear_xy) > 0.05,
            self.exposure < 0.35 or self.shadow > 0.35,
            self.exposure > 2.2,
            self.glare > 0.3,
            self.haze > 0.55,
        )
        return tuple(name for name, found in zip(FAULTS, present, strict=True) if found)


@dataclass(frozen=True)
class Scene:
    size_wh: tuple[int, int]
    lens: Field
    handheld: bool = True  # behind a 20 D lens; otherwise a table-top camera or clip-on adapter, with a plain border
    view: View = View()
    damage: Damage = Damage()
    look: int = 0  # seeds what stays the same through a clip: colour cast, reflections, rim and surroundings
    moment: int = 0  # seeds the noise

    def undamaged(self) -> Scene:
        return dataclasses.replace(self, damage=Damage())


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def direction(random: np.random.Generator, length: float = 1.0) -> tuple[float, float]:
    angle = random.uniform(0, 2 * np.pi)
    return float(length * np.cos(angle)), float(length * np.sin(angle))


def random_view(random: np.random.Generator, handheld: bool) -> View:
    angle, mirrored = random.normal(0, 0.2) + np.pi * random.integers(2), bool(random.integers(2))
    if not handheld and random.random() < 0.7:
        return View(angle=np.pi * random.integers(2), mirrored=mirrored)
    kind = random.random()
    if kind < 0.2:  # the periphery, with few vessels and often no disc
        span = random.uniform(0.48, 0.65)
        return View(span, direction(random, (1.03 - span) / span), angle, mirrored)
    if handheld and kind < 0.28:  # a lens held too far away: the retina fills only its middle
        return View(random.uniform(1.1, 1.4), direction(random, 0.05), angle, mirrored)
    span = log_uniform(random, 0.6, 1.1 if handheld else 0.95)
    return View(span, direction(random, (max(1 - span, 0) + 0.06 * handheld) * random.random() / span), angle, mirrored)


def random_damage(random: np.random.Generator, severity: float) -> Damage:
    """A little of everything, and one or two faults that are slight at `severity` 0 and ruinous at 1."""

    def between(slight: float, ruinous: float) -> float:
        return float(slight * (ruinous / slight) ** severity)

    def sometimes(value: float) -> float:
        return value if random.random() < 0.4 else 0.0

    damage = Damage(
        defocus=sometimes(random.uniform(0, 0.008)),
        exposure=log_uniform(random, 0.7, 1.25),
        shadow=sometimes(random.uniform(0, 0.15)),
        glare=sometimes(random.uniform(0, 0.15)),
        haze=sometimes(random.uniform(0, 0.25)),
        noise=log_uniform(random, 0.5, 3) * (random.random() < 0.7),
        jpeg_quality=int(random.integers(55, 96)) if random.random() < 0.6 else None,
    )
    faults = [
        dataclasses.replace(damage, defocus=between(0.005, 0.12)),
        dataclasses.replace(damage, smear_xy=direction(random, between(0.012, 0.35))),
        dataclasses.replace(damage, exposure=between(0.7, 0.025)),
        dataclasses.replace(damage, shadow=0.1 + 0.8 * severity),
        dataclasses.replace(damage, exposure=between(1.3, 12)),
        dataclasses.replace(damage, glare=0.1 + 0.8 * severity),
        dataclasses.replace(damage, haze=1 - between(0.75, 0.04)),
        dataclasses.replace(damage, haze=1 - between(0.85, 0.15), defocus=between(0.004, 0.04)),  # a cataract
    ]
    first, second = (faults[int(at)] for at in random.integers(len(faults), size=2))
    if random.random() < 0.75:
        return first
    return dataclasses.replace(
        first, **{key: value for key, value in vars(second).items() if value != vars(damage)[key]}
    )


def random_framing(random: np.random.Generator, long_side_px: int) -> tuple[tuple[int, int], Field]:
    """A frame of any shape with the lens anywhere: tiny, partly out of it, or filling it."""
    short_side = round(long_side_px / random.choice([1, 4 / 3, 1.5, 16 / 9, 16 / 9, log_uniform(random, 1, 2.6)]))
    size = np.array([long_side_px, short_side])[:: random.choice([-1, 1])]
    kind = random.random()
    if kind < 0.12:
        radius = long_side_px * log_uniform(random, 0.02, 0.17)
    elif kind < 0.6:
        radius = random.uniform(0.17 * long_side_px, max(0.52 * short_side, 0.25 * long_side_px))
    elif kind < 0.92:
        radius = random.uniform(0.44 * short_side, 0.53 * long_side_px)
    else:
        radius = np.hypot(*size) * random.uniform(0.4, 0.7)
    room = np.maximum(size / 2 - radius, 0.02 * size)
    if random.random() < 0.3 and kind < 0.92:
        room = room + radius * random.uniform(0, 1.2)
    x, y = (size / 2 + random.uniform(-room, room)).clip(0, size)
    return (int(size[0]), int(size[1])), Field(float(x), float(y), float(radius))


def random_close_up(random: np.random.Generator, diameter_px: float) -> tuple[tuple[int, int], Field]:
    """A frame that holds little but the lens, as the analyzer's crop does, at times cut off on some sides."""
    margins = random.uniform(-0.005, 0.025, 4)  # left, top, right, bottom, in diameters
    kind = random.random()
    if kind < 0.25:
        margins[random.integers(4)] = -random.uniform(0, 0.35)
    elif kind < 0.4:
        margins[random.integers(2) :: 2] = -random.uniform(0, 0.2, 2)
    elif kind < 0.47:
        margins[:] = -random.uniform(0.08, 0.22, 4)
    left, top, right, bottom = (diameter_px * (margins + 0.5)).tolist()
    return (round(left + right), round(top + bottom)), Field(left, top, diameter_px / 2)


def random_scene(
    random: np.random.Generator, framing: tuple[tuple[int, int], Field], severity: float, handheld: bool = True
) -> Scene:
    look, moment = random.integers(2**31, size=2).tolist()
    return Scene(*framing, handheld, random_view(random, handheld), random_damage(random, severity), look, moment)

"""What is measured, as programs and files receive it."""

from __future__ import annotations

import msgspec
import numpy as np

from edgeretina.arrays import Floats


class Zone(msgspec.Struct, frozen=True):
    """The ring around the disc in which calibres are taken, in the masks' pixels."""

    x: float
    y: float
    disc_radius: float
    inner_radius: float
    outer_radius: float
    in_view: float  # the share of the ring that is inside the picture and lit

    def distances(self, points: Floats) -> Floats:
        """From the centre, to the middle of the pixels at rows of (x, y) indices."""
        return np.hypot(points[:, 0] + 0.5 - self.x, points[:, 1] + 0.5 - self.y)


class Measurements(msgspec.Struct, frozen=True, kw_only=True):
    """Lengths are in pixels, unless their name ends in `_dd` (disc diameters) or `_um` (microns).

    Whatever is None has a sentence under its own name in `reasons`.
    """

    format_version: int = 1
    zone: Zone | None = None
    crae: float | None = None
    crve: float | None = None
    avr: float | None = None  # from six arteries and six veins, never fewer
    crae_dd: float | None = None
    crve_dd: float | None = None
    crae_um: float | None = None
    crve_um: float | None = None
    matched_ratio: float | None = None  # as `avr`, from `matched_count` of each kind; compare it only at equal counts
    matched_count: int | None = None
    artery_widths: tuple[float, ...] = ()  # in the zone; up to six, the widest first
    vein_widths: tuple[float, ...] = ()
    tortuosity: float | None = None
    artery_tortuosity: float | None = None
    vein_tortuosity: float | None = None
    fractal_dimension: float | None = None
    density: float | None = None
    artery_density: float | None = None
    vein_density: float | None = None
    reasons: dict[str, str] = {}


class Unmeasurable(Exception):
    """A figure cannot be had from these masks. The message becomes its reason."""

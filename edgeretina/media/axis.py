"""An axis of a chart on a page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

LOGARITHMIC_PAST = 3  # a narrower range would have too few ticks


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[float]  # the first and the last are its ends
    logarithmic: bool = False

    @classmethod
    def over(cls, label: str, values: Sequence[float], logarithmic: bool = False) -> Axis:
        """Round ticks that take in every value."""
        low, high = min(values), max(values)
        if logarithmic and high > LOGARITHMIC_PAST * low:
            powers = range(math.floor(math.log10(low)) - 1, math.floor(math.log10(high)) + 2)
            ticks = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
            first, last = max(tick for tick in ticks if tick < low), min(tick for tick in ticks if tick > high)
            return cls(label, [tick for tick in ticks if first <= tick <= last], True)
        rough = (high - low or abs(high) or 1) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
        start = math.floor(low / step)
        return cls(label, [step * count for count in range(start, max(math.ceil(high / step), start + 1) + 1)])

    def place(self, value: float) -> float:
        """From 0 to 1."""
        low, high, value = (
            math.log(each) if self.logarithmic else each for each in (self.ticks[0], self.ticks[-1], value)
        )
        return (value - low) / (high - low)

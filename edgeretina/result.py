"""What the analyzer says about one frame."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import cv2
import numpy as np

from edgeretina.arrays import Mask, Pixels
from edgeretina.geometry import Field, Transform
from edgeretina.media.frame import Frame
from edgeretina.media.resize import resize_map

Made = TypeVar("Made")


@dataclass(frozen=True)
class Quality:
    accepted: bool
    score: float  # 0 to 1: how far the segmentation can be trusted
    reasons: tuple[str, ...]  # why the frame was rejected, the weightiest first; empty if it was accepted
    guidance: str  # one instruction for the operator
    lit_fraction: float  # the share of the field that is lit retina
    disc_in_view: bool


@dataclass(frozen=True, eq=False)
class Result:
    """Masks have the input's size and are made when first read. They are None if the frame was rejected."""

    quality: Quality
    field: Field | None
    transform: Transform
    probabilities: Mapping[str, Pixels] = dataclasses.field(repr=False)  # 0 to 255, at the network's size
    stage_ms: Mapping[str, float]
    _frame: Frame = dataclasses.field(repr=False)
    _thresholds: Mapping[str, int] = dataclasses.field(repr=False)
    index: int = 0
    timestamp_s: float | None = None  # None for a photograph
    dropped: int = 0
    note: str | None = None  # why an accepted frame lacks an output that the model has
    _made: dict[str, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @property
    def frame(self) -> Pixels:
        """The frame that was judged, as upright RGB."""
        return self._once("frame", self._frame.rgb)

    @property
    def vessels(self) -> Mask | None:
        return self._once("vessels", lambda: self._mask("vessels"))

    @property
    def disc(self) -> Mask | None:
        return self._once("disc", lambda: self._mask("disc"))

    @property
    def arteries(self) -> Mask | None:
        return self._once("arteries", lambda: _combine(np.logical_and, self._mask("artery"), self.vessels))

    @property
    def veins(self) -> Mask | None:
        return self._once("veins", lambda: _combine(np.logical_xor, self.arteries, self.vessels))

    def _once(self, name: str, make: Callable[[], Made]) -> Made:
        """Before Python 3.12, `cached_property` has one lock for all results, so threads would take turns."""
        if name not in self._made:
            self._made[name] = make()
        return cast("Made", self._made[name])

    def _mask(self, name: str) -> Mask | None:
        if name not in self.probabilities:
            return None
        box = self.transform.box
        found = resize_map(self.probabilities[name], box.size_wh)
        cv2.threshold(found, self._thresholds[name] - 1, 1, cv2.THRESH_BINARY, dst=found)
        if self.field:
            found &= self.field.fill(box)
        mask = np.zeros(self._frame.size_wh[::-1], bool)
        mask[box.slices] = found.view(bool)
        return mask


def _combine(operation: Callable[[Mask, Mask], Mask], first: Mask | None, second: Mask | None) -> Mask | None:
    return None if first is None or second is None else operation(first, second)

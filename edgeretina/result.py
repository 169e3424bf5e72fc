"""What the analyzer says about one frame."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edgeretina.arrays import Mask, Pixels
from edgeretina.geometry import Field, Transform
from edgeretina.media.frame import Frame
from edgeretina.media.resize import resize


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

    @cached_property
    def frame(self) -> Pixels:
        """The frame that was judged, as upright RGB."""
        return self._frame.rgb()

    @cached_property
    def vessels(self) -> Mask | None:
        return self._mask("vessels")

    @cached_property
    def disc(self) -> Mask | None:
        return self._mask("disc")

    @cached_property
    def arteries(self) -> Mask | None:
        artery = self._mask("artery")
        return None if artery is None or self.vessels is None else artery & self.vessels

    @cached_property
    def veins(self) -> Mask | None:
        return None if self.arteries is None or self.vessels is None else self.vessels & ~self.arteries

    def _mask(self, name: str) -> Mask | None:
        if name not in self.probabilities:
            return None
        box = self.transform.box
        found = resize(self.probabilities[name], box.size_wh)
        cv2.threshold(found, self._thresholds[name] - 1, 1, cv2.THRESH_BINARY, dst=found)
        if self.field:
            found &= self.field.fill(box)
        mask = np.zeros(self._frame.size_wh[::-1], bool)
        mask[box.slices] = found.view(bool)
        return mask

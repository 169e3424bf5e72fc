"""Registered frames as one picture. Reflections stay with the lens, so a spot that one frame hides, another shows."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Mask, Pixels
from edgeretina.exam.survey import Sighting
from edgeretina.exam.warping import to_input, warp
from edgeretina.geometry import Box, Transform
from edgeretina.media.overlay import fitted
from edgeretina.media.resize import resize

MAX_SIDE_PX = 1024  # the segmenter sees no more
WEIGHING_PX, LIGHT_PX = 384, 96  # the sides at which reflections, and smooth light, are worked out
CLEAR_QUANTILE = 0.15  # a spot must be free of reflections in this share of the frames
LIGHT_WITHIN = 0.15  # a frame that is locally this much darker or brighter than most counts half
SPOT_LEVELS, FLASH_LEVEL = 30, 230  # above the surround in both blue and green; and in all colours, on the disc


class Fusion:
    """Gathers frames over the crop of `anchor`."""

    def __init__(self, anchor: Sighting) -> None:
        self._anchor, self._crop = anchor, Transform(anchor.box, fitted(anchor.box.size_wh, MAX_SIDE_PX))
        self._small_wh, self._tiny_wh = (fitted(self._crop.size_wh, side) for side in (WEIGHING_PX, LIGHT_PX))
        self._pictures: list[Pixels] = []
        self._fields: list[Floats] = []

    def add(self, picture: Pixels, sighting: Sighting) -> None:
        def onto(size_wh: tuple[int, int]) -> Floats:
            to_chart = self._anchor.to_chart @ to_input(Transform(self._anchor.box, size_wh))
            return np.asarray(np.linalg.inv(to_chart) @ sighting.to_chart)

        self._pictures.append(warp(picture, onto(self._crop.size_wh), self._crop.size_wh, cv2.INTER_CUBIC))
        whole = Box.whole((picture.shape[1], picture.shape[0]))
        inside = sighting.field.fill(whole) if sighting.field else np.ones(picture.shape[:2], np.uint8)
        self._fields.append(_feathered(cv2.warpAffine(inside, onto(self._small_wh)[:2], self._small_wh)))

    def picture(self, frame: Pixels, disc: Mask | None) -> tuple[Pixels, Mask, float]:
        """The anchor's `frame` with its field replaced, what had to be painted in, and that as a share of the field."""
        box, size_wh = self._anchor.box, self._crop.size_wh
        lights = np.stack([self._light(each) for each in self._pictures]).astype(np.float32)
        weights = self._weights(lights)
        detail, total = np.zeros((*size_wh[::-1], 3), np.float32), np.zeros(size_wh[::-1], np.float32)
        for picture, light, weight in zip(self._pictures, lights, weights, strict=True):
            weight = cv2.resize(weight, size_wh)
            cv2.accumulateProduct(picture - cv2.resize(light, size_wh), cv2.merge([weight] * 3), detail)
            total += weight
        # The smooth light is blended apart from the detail, or each frame's reflections would leave an outline.
        shares = np.stack([resize(each, self._tiny_wh) for each in self._fields])[..., None] + 1e-3
        light = cv2.resize((lights * shares).sum(axis=0) / shares.sum(axis=0), size_wh)
        detail /= total[..., None]
        fused = np.clip(light + detail + 0.5, 0, 255).astype(np.uint8)

        inside = self._anchor.field.fill(box) if self._anchor.field else np.ones(box.size_wh[::-1], np.uint8)
        share = _feathered(resize(inside, self._small_wh))
        on_disc = (
            np.zeros(size_wh[::-1], bool) if disc is None else resize(disc[box.slices].view(np.uint8), size_wh) > 0
        )
        spots = _spots(fused, detail, on_disc) & (cv2.resize(share, size_wh) > 0.99)
        fused = cv2.inpaint(fused, spots.view(np.uint8), 3, cv2.INPAINT_TELEA)

        pasted, share = frame.copy(), cv2.resize(share, box.size_wh)
        fused = cv2.resize(fused, box.size_wh, interpolation=cv2.INTER_CUBIC)
        pasted[box.slices] = cv2.blendLinear(fused, frame[box.slices], share, 1 - share)
        painted = np.zeros(frame.shape[:2], bool)
        painted[box.slices] = resize(spots.view(np.uint8), box.size_wh)
        return pasted, painted, float(spots.mean() / max(inside.mean(), 1e-6))

    def _light(self, picture: Pixels) -> Pixels:
        """A median, which keeps the edge of the beam and passes over vessels and spots."""
        return cv2.medianBlur(resize(picture, self._tiny_wh), 9)

    def _sheen(self, picture: Pixels, light: Floats) -> Floats:
        """Reflections only ever add light, and mostly green and blue, of which the retina has little."""
        detail = resize(picture, self._small_wh) - cv2.resize(light, self._small_wh)
        return cv2.GaussianBlur((detail[..., 1] + detail[..., 2]) / 2, (0, 0), 0.8)

    def _weights(self, lights: Floats) -> Floats:
        """(frames, height, width): low outside the field, in passing shadow or glare, and under a reflection."""
        fields, levels = np.stack(self._fields), lights.mean(axis=3)
        usual = np.median(levels, axis=0)
        evenness = 1 / (1 + ((levels - usual) / (LIGHT_WITHIN * usual + 2)) ** 2)
        weights = fields * np.stack([cv2.resize(each, self._small_wh) for each in evenness])
        sheens = np.stack([self._sheen(*pair) for pair in zip(self._pictures, lights, strict=True)])
        trusted = weights >= 0.5 * weights.max(axis=0)
        rank = (CLEAR_QUANTILE * trusted.sum(axis=0, keepdims=True)).astype(int)
        excess = sheens - np.take_along_axis(np.sort(np.where(trusted, sheens, np.inf), axis=0), rank, axis=0)
        tolerance = 1.5 + 4 * np.median(np.abs(excess[trusted]))
        for weight, each in zip(weights, excess, strict=True):
            weight /= 1 + (cv2.dilate(np.maximum(each, 0), np.ones((3, 3), np.uint8)) / tolerance) ** 4
        return np.asarray(weights + 1e-9, np.float32)


def _feathered(inside: Pixels) -> Floats:
    """From 0 at the edge of `inside` to 1 a little way in."""
    depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return np.clip(depth / 4 - 0.25, 0, 1)


def _spots(fused: Pixels, detail: Floats, on_disc: Mask) -> Mask:
    """Reflections that no frame saw past. Exudates and the optic cup are bright too, but yellow."""
    red, green, blue = cv2.split(cv2.GaussianBlur(detail, (0, 0), 1))
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(fused.shape) // 60 | 1,) * 2)
    near_disc = cv2.dilate(on_disc.view(np.uint8), reach) > 0
    white = (np.minimum(green, blue) > SPOT_LEVELS) & (blue > 0.9 * np.maximum(red, green))
    spots = white & (~near_disc | (fused.min(axis=2) > FLASH_LEVEL) & (blue > 3 * SPOT_LEVELS))
    return np.asarray(cv2.dilate(spots.view(np.uint8), reach) > 0)

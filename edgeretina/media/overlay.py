"""A result drawn on its frame, for people to look at."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from edgeretina.arrays import Mask, Pixels
from edgeretina.geometry import Box, Field, Transform
from edgeretina.media.resize import resize

if TYPE_CHECKING:
    from edgeretina.result import Result

Colour = tuple[int, int, int]

ARTERY: Colour = (255, 24, 40)
VEIN: Colour = (20, 110, 255)
VESSEL: Colour = (0, 255, 220)
DISC: Colour = (255, 235, 60)
ACCEPTED: Colour = (90, 230, 120)
REJECTED: Colour = (255, 170, 40)

# Red is lost on an orange fundus, so the frame is moved most of the way to its green channel, where vessels show best.
MUTE = 0.3 * np.eye(3, dtype=np.float32) + np.array([0.1, 0.55, 0], np.float32)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def fitted(size_wh: tuple[int, int], longest_side: int) -> tuple[int, int]:
    """`size_wh`, reduced if need be so that no side is longer than `longest_side`."""
    scale = min(1.0, longest_side / max(size_wh))
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def draw_overlay(result: Result, longest_side: int = 2048) -> Pixels:
    """New RGB pixels: the vessels, the outlines of the disc and the lens, and the verdict with its guidance."""
    height, width = result.frame.shape[:2]
    view = Transform(Box.whole((width, height)), fitted((width, height), longest_side))
    picture = cv2.transform(resize(result.frame, view.size_wh), MUTE)
    line_width = max(1, round(max(view.size_wh) / 500))
    verdict_colour = ACCEPTED if result.quality.accepted else REJECTED

    # Masks are empty outside the crop, so only that part is worked on.
    crop = result.transform.box
    shown = Box.covering(*view.to_network(crop.left, crop.top), *view.to_network(crop.right, crop.bottom), view.size_wh)
    region = picture[shown.slices]

    def reduced(mask: Mask) -> Pixels:
        return resize(mask[crop.slices].view(np.uint8) * np.uint8(255), shown.size_wh)

    if result.arteries is not None and result.veins is not None:
        _paint(region, reduced(result.arteries), ARTERY)
        _paint(region, reduced(result.veins), VEIN)
    elif result.vessels is not None:
        _paint(region, reduced(result.vessels), VESSEL)
    if result.disc is not None:
        outlines, _ = cv2.findContours(reduced(result.disc), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(region, outlines, -1, DISC, line_width + 1, cv2.LINE_AA)
    if result.field:
        _outline(picture, result.field, view, verdict_colour, line_width)

    verdict = "Accepted" if result.quality.accepted else "Rejected"
    _caption(picture, f"{verdict} {result.quality.score:.2f}   {result.quality.guidance}", verdict_colour)
    return picture


def encode_jpeg(rgb: Pixels) -> bytes:
    """Colour is kept at full resolution, or thin red and blue vessels would turn grey."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), settings)[1].tobytes()


def _paint(picture: Pixels, coverage: Pixels, colour: Colour) -> None:
    """Blend `colour` in by `coverage` (0 to 255), which keeps thin vessels whole in a reduced picture."""
    weights = cv2.cvtColor(coverage, cv2.COLOR_GRAY2RGB)
    paint = cv2.transform(weights, np.diag(colour) / 255)
    cv2.add(cv2.multiply(picture, cv2.bitwise_not(weights), scale=1 / 255), paint, dst=picture)


def _outline(picture: Pixels, field: Field, view: Transform, colour: Colour, line_width: int) -> None:
    x, y = view.to_network(field.x, field.y)
    cv2.circle(picture, (round(x), round(y)), round(field.radius / view.scale_xy[0]), colour, line_width, cv2.LINE_AA)


def _caption(picture: Pixels, text: str, colour: Colour) -> None:
    height, width = picture.shape[:2]
    bar = max(16, max(height, width) // 28)
    margin = bar // 3
    (text_width, text_height), _ = cv2.getTextSize(text, FONT, 1, 1)
    scale = min(0.5 * bar / text_height, max(width - 2 * margin, 1) / (1.05 * text_width))
    picture[-bar:] //= 4
    cv2.putText(picture, text, (margin, height - margin), FONT, scale, colour, 1, cv2.LINE_AA)

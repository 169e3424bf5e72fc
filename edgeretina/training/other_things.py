"""Pictures without a fundus. Faces, close-ups of skin and photographs of fruit are left out, to test on."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
import skimage.data

from edgeretina.arrays import Pixels
from edgeretina.geometry import Field
from edgeretina.simulate import sensor
from edgeretina.simulate.drawing import Pen
from edgeretina.simulate.scene import log_uniform
from edgeretina.simulate.surroundings import draw_clutter, draw_surroundings, skin_colour

PHOTOGRAPHS = (
    "brick cat cell clock coffee coins grass gravel hubble_deep_field immunohistochemistry moon page rocket text"
)


@cache
def _photographs() -> list[Pixels]:
    pictures = [getattr(skimage.data, name)() for name in PHOTOGRAPHS.split()]
    return [picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) for picture in pictures]


def other_thing(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    """A room, a photograph, noise or a blank, at times seen through `lens`; or a disc that only looks like a fundus."""
    if random.random() < 0.22:
        return _mottled_disc(random, size_wh, lens)
    kind = random.random()
    if kind < 0.25:
        image = draw_clutter(random, size_wh, Field(lens.x, lens.y, lens.radius / 2))
    elif kind < 0.82:
        image = _part_of_a_photograph(random, size_wh)
    else:
        colour = random.uniform(0, 255) * random.uniform(random.random(), 1, 3) * random.choice([0, 0.1, 1, 1])
        image = np.full((*size_wh[::-1], 3), colour, np.uint8)
    if random.random() < 0.5:
        image = sensor.add_noise(image, random, log_uniform(random, 0.5, 90 if kind >= 0.82 else 10))
    if 0.25 <= kind < 0.82 and random.random() < 0.55:
        glass = Pen(np.zeros(size_wh[::-1], np.uint8), lens)
        glass.disc((0, 0), 1, 255)
        outside = draw_surroundings(random, size_wh, lens) if random.random() < 0.4 else np.zeros_like(image)
        image = cv2.copyTo(image, glass.canvas, outside)
    return image


def _mottled_disc(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    """A fundus's shape, colour and contrast with no vessels, so that texture alone does not pass for them."""
    grain = cv2.GaussianBlur(random.standard_normal(size_wh[::-1], np.float32), (0, 0), log_uniform(random, 0.6, 4))
    rows, columns = np.ogrid[: size_wh[1], : size_wh[0]]
    x, y = (columns - lens.x) / lens.radius, (rows - lens.y) / lens.radius
    shading = (1 - x**2 - y**2).clip(0) ** random.uniform(0.02, 0.5) * (1 + 0.25 * random.normal() * x)
    colour = skin_colour(random) * (1, random.uniform(0.4, 1.1), random.random())
    texture = shading * (1 + log_uniform(random, 0.015, 0.15) * grain / grain.std())
    return np.asarray(cv2.convertScaleAbs(texture.clip(0)[..., None] * colour))


def _part_of_a_photograph(random: np.random.Generator, size_wh: tuple[int, int]) -> Pixels:
    photograph = _photographs()[random.integers(len(_photographs()))]
    height, width = (np.array(photograph.shape[:2]) * random.uniform(0.3, 1, 2)).astype(int)
    top, left = random.integers(np.array(photograph.shape[:2]) - (height, width) + 1)
    part = cv2.resize(photograph[top : top + height, left : left + width], size_wh)
    if random.random() < 0.55:  # in a fundus's colours, so that colour alone never decides
        return cv2.transform(
            part, np.diag(skin_colour(random) / 200 * (1, random.uniform(0.5, 1), random.uniform(0.2, 1)))
        )
    return part[..., random.permutation(3)].copy() if random.random() < 0.3 else part

"""What the glass adds: the flash's two spots, streaks, windows and dust. They move with the lens, not the retina."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.geometry import Field
from edgeretina.simulate.drawing import Pen, rectangle
from edgeretina.simulate.scene import direction, log_uniform

FRONT_AND_BACK = (1.0, -0.85)  # the two surfaces mirror every light on opposite sides of the lens's axis


def draw_reflections(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    pen = Pen(np.zeros((*size_wh[::-1], 3), np.uint8), lens)
    axis = random.normal(0, 0.07, 2)
    for _ in range(random.integers(4)):
        _window(pen, random, axis)
    for _ in range(random.integers(4)):
        start, along = (
            np.array(direction(random, random.uniform(0.1, 0.8))),
            direction(random, random.uniform(0.03, 0.14)),
        )
        width, colour = (
            random.uniform(0.004, 0.018),
            random.uniform(40, 170) * random.uniform((0.05, 0.7, 0.9), (0.8, 1, 1.3)),
        )
        for side in FRONT_AND_BACK:
            pen.stroke(axis + side * np.array([start, start + along]), width, colour)
    if random.random() < 0.6:
        _dust(pen, random)
    flash, radius = np.array(direction(random, random.uniform(0.05, 0.25))), log_uniform(random, 0.01, 0.035)
    for side in FRONT_AND_BACK:
        pen.disc(axis + side * flash, radius * 1.6, (35, 40, 45))
        pen.disc(axis + side * flash, radius, (255, 255, 255))
    return cv2.GaussianBlur(pen.canvas, (0, 0), max(lens.radius * random.uniform(0.001, 0.005), 0.4))


def _window(pen: Pen, random: np.random.Generator, axis: Pixels) -> None:
    centre, angle = np.array(direction(random, random.uniform(0.25, 0.75))), random.normal(0, 0.15)
    pane, colour = (
        random.uniform(0.012, 0.05, 2),
        log_uniform(random, 15, 90) * random.uniform((0.1, 0.7, 0.8), (0.7, 1, 1.4)),
    )
    for place in np.ndindex(*random.integers(1, 4, 2)):
        for side in FRONT_AND_BACK:
            corners = rectangle(centre + random.uniform(2.2, 2.5) * pane * place, pane[0], pane[1], angle)
            pen.polygon(axis + side * corners, colour * random.uniform(0.4, 1))


def _dust(pen: Pen, random: np.random.Generator) -> None:
    """Specks all over, and a swarm where the light grazes the edge."""
    count = int(min(pen.lens.radius / 250, 1.5) ** 2 * log_uniform(random, 60, 2500))
    angles = random.uniform(0, 2 * np.pi) + random.normal(0, random.uniform(0.2, 0.8), count)
    points = (1 - random.exponential(0.06, (count, 1))) * np.column_stack([np.cos(angles), np.sin(angles)])
    points[: count // 6] = random.normal(0, 0.45, (count // 6, 2))
    height, width = pen.canvas.shape[:2]
    x, y = (points * pen.lens.radius + (pen.lens.x, pen.lens.y)).clip(0, (width - 1, height - 1)).astype(int).T
    pen.canvas[y, x] = random.uniform(30, 255, (count, 1)) * random.uniform(0.6, 1, (count, 3))

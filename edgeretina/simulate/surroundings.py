"""Everything outside the glass: a room or a face out of focus, the lens's rim, and the fingers that hold it."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Floats, Pixels
from edgeretina.geometry import Field
from edgeretina.simulate.drawing import Pen, arc, rectangle
from edgeretina.simulate.scene import direction, log_uniform

BACKDROP_PX = 160  # it is out of focus, so it is drawn small and enlarged


def skin_colour(random: np.random.Generator) -> Floats:
    green = random.uniform(0.55, 0.85)
    colour: Floats = np.array([1, green, green * random.uniform(0.7, 1)]) * random.uniform(70, 255)
    return colour


def draw_clutter(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    scale = min(BACKDROP_PX / max(size_wh), 1)
    width, height = (max(round(side * scale), 2) for side in size_wh)
    skin = skin_colour(random)
    ground = (
        skin * random.uniform(0.3, 1) if random.random() < 0.6 else random.uniform(0, 200) * random.uniform(0.6, 1, 3)
    )
    room = Pen(
        np.full((height, width, 3), ground.round(), np.uint8), Field(width / 2, height / 2, max(width, height) / 2)
    )
    for _ in range(random.integers(12)):
        colour = random.uniform(0, 255) * random.uniform(random.uniform(0.1, 0.9), 1, 3)
        centre, size = random.uniform(-1, 1, 2), log_uniform(random, 0.05, 0.6)
        if random.random() < 0.3:
            room.disc(centre, size, colour)
        else:
            room.polygon(rectangle(centre, size, log_uniform(random, 0.02, 0.6), random.uniform(0, np.pi)), colour)
    hand = Pen(room.canvas, Field(lens.x * scale, lens.y * scale, lens.radius * scale))
    for _ in range(random.integers(5)):
        tip = np.array(direction(random, random.uniform(1.3, 1.6)))
        finger, thickness = [tip, 2 * tip + random.normal(0, 1, 2)], random.uniform(0.4, 0.9)
        hand.stroke(finger, thickness, skin * 0.75)
        hand.stroke(finger, thickness * 0.6, skin)
        hand.disc(1.1 * tip, thickness * 0.25, skin * (1, 0.95, 1.05))
    shading = cv2.resize(random.uniform(0.45, 1.2, (5, 5)), (width, height), interpolation=cv2.INTER_CUBIC)
    shaded = cv2.convertScaleAbs(cv2.GaussianBlur(room.canvas, (0, 0), random.uniform(0.4, 1.8)) * shading[..., None])
    return cv2.resize(shaded, size_wh)


def draw_surroundings(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    pen = Pen(draw_clutter(random, size_wh, lens), lens)
    rim = log_uniform(random, 8, 45) * random.uniform(0.85, 1.15, 3)
    if random.random() < 0.15:  # bare metal, or a coloured grip
        rim = random.uniform(60, 200) * random.uniform(random.choice([0.2, 0.9]), 1, 3)
    outer = random.uniform(1.05, 1.32)
    offset = direction(random, random.uniform(0, 0.4) * (outer - 1))
    for _ in range(random.integers(4)):  # the clips and arm of a holder
        x, y = direction(random, outer)
        pen.polygon(rectangle((x, y), log_uniform(random, 0.06, 0.6), 0.12, np.arctan2(y, x)), rim * 1.3)
    pen.disc(offset, outer, rim)
    for _ in range(random.integers(1, 5)):
        ring = arc(random.uniform(1.01, outer)) + offset
        pen.stroke(ring, random.uniform(0.01, 0.05), rim * random.uniform(0.2, 1.9))
    for _ in range(random.integers(4)):
        glint = arc(random.uniform(1.01, outer), random.uniform(0, 2 * np.pi), random.uniform(0.2, 1.6)) + offset
        pen.stroke(glint, random.uniform(0.004, 0.02), random.uniform(40, 200) * random.uniform((0.6, 0.8, 0.9), 1))
    if random.random() < 0.2:  # a darkened room
        return cv2.convertScaleAbs(pen.canvas, alpha=random.uniform(0.02, 0.3))
    return pen.canvas


def draw_border(random: np.random.Generator, size_wh: tuple[int, int], lens: Field) -> Pixels:
    """Around a table-top photograph: mostly black, at times white or grey, on a page, or with a caption."""
    near_black = random.uniform(0, 32) * random.uniform(0.5, 1, 3)
    colours = [(0, 0, 0), near_black, (255, 255, 255), np.repeat(random.uniform(0, 255), 3)]
    pen = Pen(np.empty((*size_wh[::-1], 3), np.uint8), lens)
    pen.canvas[:] = colours[random.choice(len(colours), p=[0.35, 0.3, 0.2, 0.15])]
    if random.random() < 0.35:
        pen.polygon(rectangle((0, 0), random.uniform(1, 1.4), random.uniform(1, 1.1), 0), near_black)
    if random.random() < 0.15:
        corner = (lens.x, lens.y) + lens.radius * random.uniform(0.8, 1.1, 2) * random.choice([-1, 1], 2)
        caption = str(random.integers(10**7))
        cv2.putText(pen.canvas, caption, corner.astype(int).tolist(), 0, lens.radius / 300 + 0.1, (220, 220, 220))
    return pen.canvas

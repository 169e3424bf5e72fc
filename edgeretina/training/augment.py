"""Patches of a photograph as another table-top camera might have taken it."""

from __future__ import annotations

import cv2
import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.geometry import Field
from edgeretina.simulate.eye import Eye
from edgeretina.simulate.reflections import draw_reflections

LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]
GREYSCALE = 0.025  # the share of pictures, for red-free and monochrome cameras
VERY_RED = 0.06  # the share with red clipped and little blue, as from a camera with no white balance


def random_patch(
    eye: Eye, size_px: int, side: int, on_disc: bool, random: np.random.Generator, strength: float = 1.0
) -> tuple[Pixels, Pixels]:
    """(image, labels) of `side` pixels, at about the scale at which the whole field is `size_px` wide."""
    height, width = eye.inside.shape
    # The analyzer stretches a cut-off field to fill its square.
    zoom = np.exp(strength * (random.normal(0, 0.11) + random.normal(0, 0.04, 2)))
    scale = np.array([size_px / width, size_px / height]) * zoom
    reach = np.maximum(np.array([width, height]) / 2 - 0.35 * side / scale, 0)
    centre = np.array([width, height]) / 2 + random.uniform(-reach, reach)
    disc = np.argwhere(eye.labels[::8, ::8, 3] > 127) if on_disc else ()
    if len(disc):
        centre = 8 * np.mean(disc, axis=0)[::-1] + random.uniform(-0.35, 0.35, 2) * side / scale
    angle = random.uniform(-np.pi, np.pi) if random.random() < 0.4 else random.normal(0, 0.15)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * scale * random.choice([-1, 1], 2)
    matrix = np.column_stack([linear, side / 2 - linear @ centre])
    # Bilinear is the analyzer's kernel. Cubic stands for a sharper camera, so it grows rarer as the changes weaken.
    kernel = cv2.INTER_CUBIC if scale.min() > 0.85 and random.random() < 0.5 * strength else cv2.INTER_LINEAR
    return cv2.warpAffine(eye.image, matrix, (side, side), flags=kernel), cv2.warpAffine(
        eye.labels, matrix, (side, side)
    )


def recolour(image: Pixels, random: np.random.Generator, strength: float = 1.0) -> Pixels:
    """Another sensor's gain, gamma, white balance and saturation."""
    gamma = np.exp(strength * (random.normal(0, 0.18) + random.normal(0, 0.06, 3)))
    gain = np.exp(strength * (random.normal(-0.06, 0.2) + random.normal(0, 0.1, 3)))
    if random.random() < VERY_RED * strength**2:
        gain = gain * np.array([0.9, 0.2, 0]) + random.uniform(0, [0.9, 0.5, 0.5])
    lift = strength * max(random.normal(0, 0.04), 0)
    curves = (255 * (LEVELS**gamma * gain + lift) + 0.5).clip(0, 255).astype(np.uint8)
    saturation = np.exp(strength * random.normal(-0.05, 0.17)) * (random.random() > GREYSCALE)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    return cv2.transform(cv2.LUT(image, curves[:, None]), mix)


def retouch(image: Pixels, random: np.random.Generator) -> Pixels:
    """Now and then: softer or sharpened optics, and sensor noise."""
    if random.random() < 0.25:
        amount = random.uniform(-1, 1)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 1.1), -amount, 0)
    if random.random() < 0.2:
        noise = np.frombuffer(random.bytes(image.size), np.uint8).reshape(image.shape)
        amount = random.uniform(0, 0.045)
        image = cv2.addWeighted(image, 1, noise, amount, -127.5 * amount)
    return image


def add_reflections(image: Pixels, size_px: int, random: np.random.Generator) -> Pixels:
    """The lens's reflections alone, which cover too little of a simulated frame to be learned from those."""
    side = len(image)
    for _ in range(random.integers(1, 4)):  # most of one lens's windows fall outside a patch
        x, y = random.uniform(0, side, 2)
        reflections = draw_reflections(random, (side, side), Field(x, y, size_px * random.uniform(0.35, 0.7)))
        if random.random() < 0.25:  # out of focus
            reflections = cv2.blur(reflections, (int(random.integers(3, size_px // 30 + 4)),) * 2)
        image = cv2.addWeighted(image, 1, reflections, random.uniform(0.5, 1.6), 0)
    return image


def reorient(random: np.random.Generator, *planes: Pixels) -> list[Pixels]:
    """All of `planes` in the same one of a rectangle's eight orientations."""
    transpose, flip = random.integers(2), int(random.integers(-1, 3))
    turned = [cv2.transpose(plane) if transpose else plane for plane in planes]
    return [cv2.flip(plane, flip) if flip < 2 else plane for plane in turned]

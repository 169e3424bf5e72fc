"""The segmenter's maps, less those that the picture cannot support."""

from __future__ import annotations

from edgeretina.arrays import Pixels
from edgeretina.backends import Runner

GREYSCALE_NOTE = "The picture is greyscale, and arteries are told from veins by colour."
GREY_WITHIN = 3  # levels between colours; a grey video's chroma is off by this much after compression
SAMPLE_STEP_PX = 24


def segment(crop: Pixels, segmenter: Runner) -> tuple[dict[str, Pixels], str | None]:
    """Probabilities by output, and a note if one is withheld."""
    probabilities = segmenter(crop)
    if "artery" in probabilities and _is_grey(crop):
        del probabilities["artery"]
        return probabilities, GREYSCALE_NOTE
    return probabilities, None


def _is_grey(crop: Pixels) -> bool:
    """The first coloured pixel settles it, which is far sooner than NumPy would answer."""
    sample = (pixel for row in crop[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX] for pixel in row.tolist())
    return all(abs(green - red) <= GREY_WITHIN and abs(blue - red) <= GREY_WITHIN for red, green, blue in sample)

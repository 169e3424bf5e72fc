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
    sample = crop[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX].astype(int)
    if "artery" in probabilities and abs(sample[..., 1:] - sample[..., :1]).max() <= GREY_WITHIN:
        del probabilities["artery"]
        return probabilities, GREYSCALE_NOTE
    return probabilities, None

"""From a shaky clip to an exam: usable spans, keyframes, a fused picture, vessel figures and venous pulsation."""

from edgeretina.exam.findings import Pulsation
from edgeretina.exam.survey import find_pulsation

__all__ = ["Pulsation", "find_pulsation"]

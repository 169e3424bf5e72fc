"""From a shaky clip to an exam: usable spans, keyframes, a fused picture, vessel figures and venous pulsation."""

from edgeretina.exam.findings import Exam, Pulsation
from edgeretina.exam.road import examine
from edgeretina.exam.survey import find_pulsation

__all__ = ["Exam", "Pulsation", "examine", "find_pulsation"]

"""Quality-gated, real-time retinal segmentation for smartphone and edge cameras. Not a medical device."""

from edgeretina.analyzer import Analyzer
from edgeretina.capture import Capture
from edgeretina.errors import BackendError, EdgeRetinaError, InputError, ModelError, OutputError, SourceError
from edgeretina.geometry import Field, Transform
from edgeretina.measuring import Measurements, mask_levels, measure, measure_result
from edgeretina.media.frame import Frame
from edgeretina.result import Quality, Result

__all__ = [
    "Analyzer",
    "BackendError",
    "Capture",
    "EdgeRetinaError",
    "Field",
    "Frame",
    "InputError",
    "Measurements",
    "ModelError",
    "OutputError",
    "Quality",
    "Result",
    "SourceError",
    "Transform",
    "mask_levels",
    "measure",
    "measure_result",
]

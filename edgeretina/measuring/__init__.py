"""From artery, vein and disc masks to figures: calibres, tortuosity, fractal dimension and density."""

from edgeretina.measuring.figures import Measurements, Zone
from edgeretina.measuring.levels import MaskLevels, mask_levels
from edgeretina.measuring.lit import lit_retina
from edgeretina.measuring.sheet import measure, measure_result

__all__ = ["MaskLevels", "Measurements", "Zone", "lit_retina", "mask_levels", "measure", "measure_result"]

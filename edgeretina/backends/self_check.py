"""Whether a backend, on this device, makes of a bundle's reference picture what the float model made of it.

It takes one pass of each graph, which a runtime needs anyway to warm up. So it runs at every load and stores nothing.
"""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np

from edgeretina.arrays import Pixels
from edgeretina.backends import Outputs, Runner
from edgeretina.bundle import Bundle
from edgeretina.manifest import ROLES, Manifest, Role
from edgeretina.media.resize import resize

SURE, UNSURE, SURELY_NOT = 255, 128, 0
MIN_AREA = 0.01  # of the picture: errors in a smaller or empty mask are counted against this


def run_whole(image: Pixels, manifest: Manifest, runners: Mapping[Role, Runner]) -> dict[Role, Outputs]:
    """No graph's input depends on another's output, so a crop that moves by a pixel cannot pass for a fault."""
    return {role: runners[role](resize(image, (manifest.size_px(role),) * 2)) for role in ROLES}


def decode(content: bytes, flags: int = cv2.IMREAD_COLOR_RGB) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags), np.uint8)


def measure_errors(bundle: Bundle, runners: Mapping[Role, Runner]) -> dict[Role, float]:
    """The largest error of any value; for the segmenter, the sure pixels that it gets wrong, over the mask's area."""
    manifest, reference = bundle.manifest, bundle.manifest.reference
    if reference is None:
        return {}
    outputs = run_whole(decode(bundle.read(reference.image)), manifest, runners)
    errors = {
        role: [np.abs(outputs[role][name].ravel() - expected).max() for name, expected in values.items()]
        for role, values in reference.values.items()
    }
    for name, stored in reference.maps.items():
        expected = decode(bundle.read(stored), cv2.IMREAD_GRAYSCALE)
        found = outputs["segmenter"][name] >= manifest.segmenter.thresholds[name]
        wrong = np.count_nonzero((found != (expected == SURE)) & (expected != UNSURE))
        area = max(float(np.count_nonzero(expected == SURE)), MIN_AREA * expected.size)
        errors.setdefault("segmenter", []).append(wrong / area)
    return {role: float(np.max(each)) for role, each in errors.items()}


def find_faults(bundle: Bundle, errors: Mapping[Role, float]) -> list[str]:
    tolerances = bundle.manifest.reference.tolerances if bundle.manifest.reference else {}
    return [
        f"the {role} is off by {errors[role]:.3f}, and {allowed:g} is allowed"
        for role, allowed in tolerances.items()
        if not errors[role] <= allowed  # NaN is a fault too
    ]

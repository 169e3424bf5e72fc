"""The thresholds and sentences that go into every manifest. This is their one home."""

from __future__ import annotations

from edgeretina.manifest import CaptureSettings, GateSettings, LocatorSettings
from edgeretina.simulate.scene import FAULTS

# Dice peaks where a probability is about half the Dice itself, hence 0.41 for vessels; the training rows agree.
MASK_THRESHOLDS = {"vessels": 105, "artery": 128, "disc": 128}

GUIDANCE = {
    "accepted": "Good. Hold still.",
    "no_fundus": "Line up the lens with the pupil.",
    "too_small": "Move closer or zoom in.",
    "off_frame": "Bring the lens to the middle of the picture.",
    "motion": "Hold steadier.",
    "blurred": "Hold still and refocus.",
    "dark": "Add light, or aim it through the pupil.",
    "overexposed": "Lower the light or the exposure.",
    "glare": "Tilt the lens a little to move the glare.",
    "haze": "Clean the lens and adjust its distance.",
}

CAPTURE = CaptureSettings(
    hold_within=0.008,  # of the diameter: above the locator's jitter, and about the crop's margin
    hysteresis=0.05,  # of each limit: above the change between frames of a still scene
    search_cells=16,  # of 36, so that a jump of nearly half the field is still followed
    min_match=0.3,  # on validation rows, two different eyes stay under 0.25, and one eye, moved, is mostly above
    min_shift=0.04,  # diameters: more than the pattern's one cell, which rounding alone can give
    max_speed=1.5,  # diameters a second: at 1/60 s, that smears a vessel over more than its own width
    nominal_rate_hz=30,
)


def locator_settings(size_px: int) -> LocatorSettings:
    return LocatorSettings(
        size_px,
        max_halvings=1,  # as it was trained
        min_found=0.3,  # low, since the gate looks again, and more closely
        second_look_below=0.35,  # of the frame's long side
        second_look_reach=1.7,  # radii
        margin=0.02,  # of the radius: about the locator's usual error, so that no retina is cut away
    )


def gate_settings(size_px: int) -> GateSettings:
    return GateSettings(
        size_px,
        min_score=0.65,  # the middle of the range, 0.6 to 0.7, that sorts simulated validation frames without error
        min_fundus=0.5,
        min_fault=0.5,
        min_disc=0.5,
        min_diameter_px=190,  # under the 220 px that is promised, by more than the locator's error
        max_off_centre=0.45,  # nearly half of the lens is out of the frame
        faults=FAULTS,
        guidance=GUIDANCE,
    )

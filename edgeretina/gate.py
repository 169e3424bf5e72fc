"""Whether a frame is worth segmenting and, if not, what the operator should do."""

from __future__ import annotations

from dataclasses import dataclass

from edgeretina.arrays import Floats, Pixels
from edgeretina.backends import Runner
from edgeretina.locate import Place
from edgeretina.manifest import GateSettings
from edgeretina.media.resize import resize
from edgeretina.result import Quality


@dataclass(frozen=True)
class Evidence:
    """What the locator and the gate saw in a frame that has a fundus."""

    place: Place
    score: float
    lit_fraction: float
    disc_in_view: bool
    faults: dict[str, float]
    pattern: Floats  # a coarse map of the vessels in `place.box`, of zero mean and unit length


def inspect(crop: Pixels, place: Place, gate: Runner, settings: GateSettings) -> Evidence | None:
    """None if, at this closer look, what the locator found is no fundus."""
    seen = gate(resize(crop, (settings.size_px, settings.size_px)))
    if seen["fundus"].item() < settings.min_fundus:
        return None
    faults = dict(zip(settings.faults, seen["faults"][0].tolist(), strict=True))
    disc_in_view = seen["disc"].item() >= settings.min_disc
    return Evidence(place, seen["score"].item(), seen["lit"].item(), disc_in_view, faults, seen["pattern"][0])


def find_reasons(evidence: Evidence | None, settings: GateSettings, leeway: float, moving: bool) -> tuple[str, ...]:
    """Why to reject, in the order in which the operator should mend things; empty to accept.

    `leeway` eases each limit by that share of it, or tightens it if negative.
    """
    if evidence is None:
        return ("no_fundus",)
    framing = {
        "off_frame": evidence.place.off_centre > settings.max_off_centre * (1 + leeway),
        "too_small": 2 * evidence.place.field.radius < settings.min_diameter_px * (1 - leeway),
        "motion": moving,
    }
    reasons = [reason for reason, applies in framing.items() if applies]
    if evidence.score < settings.min_score * (1 - leeway):
        likeliest, *others = sorted(evidence.faults, key=evidence.faults.__getitem__, reverse=True)
        reasons += [likeliest, *(fault for fault in others if evidence.faults[fault] >= settings.min_fault)]
    return tuple(reasons)


def to_quality(evidence: Evidence | None, reasons: tuple[str, ...], settings: GateSettings, enforced: bool) -> Quality:
    """With the gate off there are no reasons to reject, but the guidance still holds."""
    guidance = settings.guidance[reasons[0] if reasons else "accepted"]
    reasons = reasons if enforced else ()
    if evidence is None:
        return Quality(not reasons, 0.0, reasons, guidance, 0.0, False)
    return Quality(not reasons, evidence.score, reasons, guidance, evidence.lit_fraction, evidence.disc_in_view)

"""A bundle's `manifest.json`: every size, threshold and sentence that a client needs. docs/bundles.md explains it."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

FORMAT_VERSION = 1
NOT_RUN = "not run here"

Role: TypeAlias = Literal["locator", "gate", "segmenter"]
Precision: TypeAlias = Literal["int8", "fp16", "fp32"]
ROLES: tuple[Role, ...] = ("locator", "gate", "segmenter")
Side = Annotated[int, Meta(ge=32, le=4096)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=10_000)]


def variant_name(target: str, precision: str) -> str:
    return precision if target == "onnx" else f"{target}-{precision}"


def precision_of(variant: str) -> str:
    return variant.rpartition("-")[2]


class StoredFile(Struct, frozen=True, omit_defaults=True):
    file: Annotated[str, Meta(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")]  # so that it cannot lead out of the bundle
    sha256: str
    parts: tuple[StoredFile, ...] = ()  # the other files of a format that has several


class LocatorSettings(Struct, frozen=True):
    size_px: Side
    max_halvings: Annotated[int, Meta(ge=0, le=8)]
    min_found: Share
    second_look_below: Share
    second_look_reach: Positive
    margin: Share


class GateSettings(Struct, frozen=True):
    size_px: Side
    min_score: Share
    min_fundus: Share
    min_fault: Share
    min_disc: Share
    min_diameter_px: Positive
    max_off_centre: Positive
    faults: tuple[str, ...]  # the order of the gate's `faults` output
    guidance: dict[str, str]  # by reason, and for "accepted"

    def __post_init__(self) -> None:
        if missing := {"accepted", "no_fundus", "too_small", "off_frame", "motion", *self.faults} - set(self.guidance):
            raise ValueError(f"no guidance for {', '.join(sorted(missing))}")


class SegmenterSettings(Struct, frozen=True):
    size_px: Side
    thresholds: dict[str, Annotated[int, Meta(ge=1, le=255)]]  # by output: the lowest level that is in the mask


class CaptureSettings(Struct, frozen=True):
    hold_within: Share
    hysteresis: Share
    search_cells: Annotated[int, Meta(ge=1, le=32)]
    min_match: Share
    min_shift: Share
    max_speed: Positive
    nominal_rate_hz: Positive


class Reference(Struct, frozen=True):
    """A small picture, and what each float graph makes of the whole of it."""

    image: StoredFile
    values: dict[Role, dict[str, tuple[float, ...]]] = {}  # the locator's and the gate's, by output
    maps: dict[str, StoredFile] = {}  # the segmenter's: 255 where it is sure, 0 where it is sure not, 128 between
    tolerances: dict[Role, Share] = {}

    def __post_init__(self) -> None:
        for role in self.tolerances:
            if not (self.maps if role == "segmenter" else self.values.get(role)):
                raise ValueError(f"a tolerance for the {role}, but no expected output")


class Parity(Struct, frozen=True):
    """How one variant compared with the float model when it was exported."""

    ran_on: str  # its own runtime, or NOT_RUN
    stand_in: str | None = None  # the runtime that ran the same graphs in its place
    agreement: dict[str, float] = {}
    dice_change: dict[str, dict[str, float]] = {}  # by data set and mask; negative is worse than float
    dice_budget: float | None = None


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int
    name: str
    resize: Literal["bilinear-halving"]
    crop: Literal["stretched"]
    locator: LocatorSettings
    gate: GateSettings
    segmenter: SegmenterSettings
    capture: CaptureSettings
    graphs: dict[Role, dict[str, StoredFile]]  # by variant
    reference: Reference | None = None
    training: dict[Role, Any] = {}  # each checkpoint's record
    accuracy: dict[str, dict[str, float]] = {}  # the first variant's Dice, by data set and mask
    parity: dict[str, Parity] = {}  # by variant

    def __post_init__(self) -> None:
        if missing := [role for role in ROLES if not self.graphs.get(role)]:
            raise ValueError(f"no {missing[0]} graph")
        scored = self.reference.values.get("gate", {}).get("faults") if self.reference else None
        if scored is not None and len(scored) != len(self.gate.faults):
            raise ValueError(f"{len(self.gate.faults)} faults are named, and the gate scores {len(scored)}")

    def size_px(self, role: Role) -> int:
        return int(getattr(self, role).size_px)

"""A recipe: the TOML file that says how one network is trained. docs/training.md describes every key."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from edgeretina.errors import InputError

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Count = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Side = Annotated[int, Meta(ge=64, le=4096, multiple_of=32)]  # the networks halve their input five times
Width = Annotated[int, Meta(ge=16, le=512, multiple_of=16)]  # INT8 kernels work on sixteen filters at a time
CHOICES = ("task", "find_field", "network", "outputs", "loss")
Output = Literal["vessels", "artery", "disc", "coarse"]


class SetUse(Struct, frozen=True, forbid_unknown_fields=True):
    weight: Annotated[float, Meta(ge=0)] = 1.0  # how often the set is drawn from, whatever its size
    coarse: bool = False  # its vessel labels leave capillaries out
    handheld: bool = False  # real handheld frames, which the simulator must not degrade a second time


class CommonRecipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="task"):
    data: Path
    minutes: Positive
    steps: Count | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    batch: Count = 4
    learning_rate: Positive = 6e-3
    frozen_norms: Share = 0.0
    validation: Annotated[float, Meta(ge=0, lt=1)] = 0.15
    start_from: Path | None = None
    find_field: Literal["border", "locator"] = "border"
    sets: dict[str, SetUse] = {}

    def use_of(self, set_name: str) -> SetUse:
        return next((use for name, use in self.sets.items() if name.casefold() == set_name.casefold()), SetUse())


class SegmenterRecipe(CommonRecipe, frozen=True, tag="segmenter"):
    network: Literal["light", "teacher", "m2unet"] = "light"
    outputs: Annotated[tuple[Output, ...], Meta(min_length=1)] = ("vessels",)
    widths: tuple[Width, Width, Width, Width] = (32, 48, 64, 96)
    size_px: Side = 576
    patch_px: Annotated[tuple[Side, ...], Meta(min_length=1)] = (256,)
    simulated: Share = 0.0
    plain: Share = 0.0
    teacher: Path | None = None
    teacher_share: Share = 0.5
    loss: Literal["dice", "jaccard"] = "dice"

    def __post_init__(self) -> None:
        if self.network == "m2unet" and self.outputs != ("vessels",):
            raise ValueError('the only output of m2unet is "vessels"')
        if self.teacher and "coarse" in self.outputs:
            raise ValueError('a teacher relabels the coarse sets, so leave "coarse" out of outputs')
        if self.simulated + self.plain > 1:
            raise ValueError("simulated and plain add up to at most 1")
        if "vessels" not in self.outputs:
            raise ValueError('outputs must include "vessels"')


class LocatorRecipe(CommonRecipe, frozen=True, tag="locator"):
    size_px: Side = 160


class GateRecipe(CommonRecipe, frozen=True, kw_only=True, tag="gate"):
    segmenter: Path
    grades: Path | None = None
    size_px: Side = 288


Recipe: TypeAlias = SegmenterRecipe | LocatorRecipe | GateRecipe


def read_recipe(path: Path) -> Recipe:
    """Paths in a recipe are relative to its file."""

    def beside_recipe(_: type, text: object) -> Path:
        if not isinstance(text, str):
            raise TypeError("Expected one path")
        return (path.parent / text.replace("\\", "/")).resolve()

    try:
        table = _in_lower_case(msgspec.toml.decode(path.read_text("utf-8-sig")))
        recipe: Recipe = msgspec.convert(table, Recipe, dec_hook=beside_recipe)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: not a usable recipe: {error}") from None
    return recipe


def _in_lower_case(value: object, key: str = "") -> object:
    """Keys and choices may be written in any letter case. Paths and the names of sets stay as they are."""
    if isinstance(value, dict):
        if len({name.lower() for name in value}) < len(value):
            raise msgspec.DecodeError(f"a key is given twice among {', '.join(value)}")
        return {
            name if key == "sets" else name.lower(): _in_lower_case(each, name.lower()) for name, each in value.items()
        }
    if isinstance(value, list):
        return [_in_lower_case(each, key) for each in value]
    return value.lower() if isinstance(value, str) and key in CHOICES else value

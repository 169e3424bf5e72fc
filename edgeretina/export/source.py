"""One network on its way to a target. Each costly step is taken once, and only if a target asks for it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx

from edgeretina.bundle import WEIGHTS
from edgeretina.errors import InputError
from edgeretina.export.calibration import Ranges, measure_ranges
from edgeretina.export.graphs import Layout, Network, to_onnx
from edgeretina.export.pictures import Pictures
from edgeretina.export.quantise import to_unsigned_int8
from edgeretina.manifest import Role
from edgeretina.training.checkpoint import Record, load_checkpoint
from edgeretina.training.judges import Gate, Locator
from edgeretina.training.m2unet import M2UNet
from edgeretina.training.segmenters import LightUNet

NETWORKS: dict[Role, tuple[type[Network], ...]] = {
    "locator": (Locator,),
    "gate": (Gate,),
    "segmenter": (LightUNet, M2UNet),
}


def find_checkpoint(model: str) -> Path:
    """`model` is a shipped model's name or a checkpoint's path."""
    shipped = {path.stem: path for path in sorted(WEIGHTS.glob("*.safetensors")) if path.stem not in NETWORKS}
    if model not in shipped and not Path(model).is_file():
        raise InputError(
            f"{model} is neither a shipped model ({', '.join(shipped)}) nor a file. "
            "Give the weights.safetensors that `edgeretina train` wrote."
        )
    return shipped.get(model, Path(model))


@dataclass(frozen=True)
class Source:
    role: Role
    network: Network
    record: Record
    calibration: Pictures

    @classmethod
    def load(cls, role: Role, path: Path, calibration: Pictures) -> Source:
        checkpoint = load_checkpoint(path)
        if not isinstance(checkpoint.network, NETWORKS[role]):
            wanted = " or ".join(kind.__name__ for kind in NETWORKS[role])
            raise InputError(f"{path} holds a {type(checkpoint.network).__name__}, but a {role} is a {wanted}.")
        return cls(role, checkpoint.network, checkpoint.record, calibration)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.network, self.record.recipe.size_px)

    @cached_property
    def core(self) -> onnx.ModelProto:
        return to_onnx(self.network, self.layout)

    @cached_property
    def ranges(self) -> Ranges:
        return measure_ranges(self.core, self.layout, self.calibration.for_graph(self.role, self.layout.size_px))

    @cached_property
    def int8_core(self) -> onnx.ModelProto:
        zero_sum = 0 if isinstance(self.network, M2UNet) else self.network.stem.zero_sum
        return to_unsigned_int8(self.core, self.ranges, zero_sum)

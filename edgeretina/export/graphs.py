"""A trained network as the floating-point ONNX graph that the targets start from: its core, without uint8 ends."""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.arrays import Floats, Pixels
from edgeretina.backends import Outputs, Runner
from edgeretina.training.judges import Gate, Locator
from edgeretina.training.layers import Stem
from edgeretina.training.m2unet import M2UNet
from edgeretina.training.segmenters import LightUNet

OPSET = 18
PACKED = "packed"
LOGIT_LIMIT = 6.3  # beyond it, a probability rounds to 0 or 255 anyway

Network: TypeAlias = Locator | Gate | LightUNet | M2UNet


@dataclass(frozen=True)
class Layout:
    """How a core takes its picture, and gives its maps as (1, stride², size / stride, size / stride)."""

    size_px: int
    stride: int  # of the stem and of a segmenter's heads; 1 for a network without a stem
    gives_maps: bool

    @classmethod
    def of(cls, network: Network, size_px: int) -> Layout:
        stride = 1 if isinstance(network, M2UNet) else network.stem.stride
        return cls(size_px, stride, isinstance(network, LightUNet | M2UNet))

    @property
    def border_px(self) -> int:
        return self.stride // 2

    @property
    def image_shape(self) -> list[int]:
        return [1, self.size_px, self.size_px, 3]

    @property
    def packed_shape(self) -> list[int]:
        """With channels last."""
        side = self.size_px + 2 * self.border_px
        return [1, side, side // self.stride, 3 * self.stride]

    def pack(self, image: Pixels) -> Floats:
        """What the stem takes: the padded picture, with each four pixels of a row as one of twelve channels.

        INT8 kernels work on four channels at a time, so this is three times faster than RGB, and in memory it is free.
        """
        padded = np.pad(image, [(self.border_px,) * 2] * 2 + [(0, 0)])
        return np.ascontiguousarray(padded.reshape(self.packed_shape).transpose(0, 3, 1, 2), np.float32)


def plain_stem(stem: Stem) -> nn.Module:
    return _convolution(*stem.fused(), stride=(stem.stride, stem.stride), padding=stem.stride // 2)


def packed_stem(stem: Stem) -> nn.Module:
    weight, bias = stem.fused()
    # (filter, colour, row, column) to (filter, column in its four × colour, row, which four)
    packed = weight.unflatten(3, (2, stem.stride)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    return _convolution(packed, bias, stride=(stem.stride, 1), padding=0)


def _convolution(weight: Tensor, bias: Tensor, stride: tuple[int, int], padding: int) -> nn.Module:
    outputs, inputs, rows, columns = weight.shape
    convolution = nn.Conv2d(inputs, outputs, (rows, columns), stride, padding)
    convolution.weight, convolution.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return nn.Sequential(convolution, nn.ReLU()).eval()


class Deployed(nn.Module):
    """The outputs that a client reads: probabilities instead of logits, and nothing that only training needs."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)

    def replace_stem(self, rewrite: Callable[[Stem], nn.Module]) -> None:
        if not isinstance(self.network, M2UNet):
            self.network.register_module("stem", rewrite(self.network.stem))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        if isinstance(self.network, LightUNet):
            features = self.network.features(pixels)
            raw = {name: head(features) for name, head in self.network.heads.items() if name != "coarse"}
        else:
            raw = self.network(pixels)
        if isinstance(self.network, Locator):
            return {"found": raw["found"].sigmoid()} | {name: raw[name] for name in ("box", "circle", "off_centre")}
        if isinstance(self.network, Gate):
            pattern = raw["pattern"].sigmoid()
            pattern = pattern - functional.avg_pool2d(pattern[None], 5, 1, 2)[0]
            pattern = pattern / (pattern.square().sum() + 1e-3).sqrt()
            return {name: raw[name].sigmoid() for name in Gate.VERDICTS} | {"pattern": pattern}
        return {name: logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT).sigmoid() for name, logits in raw.items()}


class WholeMaps(nn.Module):
    """`Deployed` with a segmenter's maps as a client gets them: levels from 0 to 255, at the picture's size."""

    def __init__(self, network: Network, layout: Layout) -> None:
        super().__init__()
        self.deployed, self.layout = Deployed(network), layout

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.deployed(pixels)
        if not self.layout.gives_maps:
            return outputs
        return {name: 255 * functional.pixel_shuffle(each, self.layout.stride)[0, 0] for name, each in outputs.items()}


def torch_runner(network: Network, layout: Layout) -> Runner:
    """The network as it was trained, which every export is compared with."""
    whole = WholeMaps(network, layout).eval()

    @torch.no_grad()
    def run(image: Pixels) -> Outputs:
        outputs = whole(torch.tensor(image)[None].permute(0, 3, 1, 2).float())
        return {name: (each.round().byte() if layout.gives_maps else each).numpy() for name, each in outputs.items()}

    return run


def to_onnx(network: Network, layout: Layout) -> onnx.ModelProto:
    """Takes `layout.pack(image)`."""
    deployed = Deployed(network).eval()
    deployed.replace_stem(packed_stem)
    example = torch.from_numpy(layout.pack(np.zeros(layout.image_shape[1:], np.uint8)))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        names = list(deployed(example))
        program = torch.onnx.export(
            deployed, (example,), input_names=[PACKED], output_names=names, opset_version=OPSET, verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter records source paths and stack traces, which do not belong in a file that gets shipped.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    return model


def convolutional_body(core: onnx.ModelProto) -> list[onnx.NodeProto]:
    """From the first convolution to where the feature maps are rearranged for a floating-point head."""
    maps, body = {next(node.input[0] for node in core.graph.node if node.op_type == "Conv")}, []
    for node in core.graph.node:
        if node.input and node.input[0] in maps and node.op_type not in ("Transpose", "Reshape"):
            maps.update(node.output)
            body.append(node)
    return body

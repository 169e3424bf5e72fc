"""M2U-Net as published (Laibacher, Weyde and Jalali, 2019): the baseline that our models are measured against."""

from __future__ import annotations

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.training.layers import conv

# MobileNetV2's stages as (expansion, channels, blocks, stride). With its stem, they are its first 14 blocks.
STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1))
DECODER = ((96 + 32, 64), (64 + 24, 44), (44 + 16, 30), (30 + 3, 1))  # channels in, with the skip's, and out
CONTRACTION = 0.15
IMAGENET_MEAN, IMAGENET_DEVIATION = 115.0, 57.5  # in grey levels, over the three colours


class Bottleneck(nn.Sequential):
    """MobileNetV2's block, under the parameter names of its published weights."""

    def __init__(self, inputs: int, outputs: int, expansion: float, stride: int = 1) -> None:
        hidden = round(inputs * expansion)
        steps = {} if expansion == 1 else {"conv_pw": conv(inputs, hidden, 1, relu=False)}
        steps["conv_dw"] = conv(hidden, hidden, 3, stride, groups=hidden, relu=False)
        steps["conv_pw" if expansion == 1 else "conv_pwl"] = conv(hidden, outputs, 1, relu=False)
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        for number, (name, (convolution, norm)) in enumerate(steps.items(), 1):
            layers |= {name: convolution, f"bn{number}": norm}
            if number < len(steps):
                layers[f"act{number}"] = nn.ReLU6(inplace=True)
        super().__init__(layers)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + changed if self.residual else changed


class MobileNetEncoder(nn.Module):
    PRETRAINED = "timm/mobilenetv2_100.ra_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = conv(3, 32, stride=2, relu=False)
        self.blocks, inputs = nn.ModuleList(), 32
        for expansion, width, count, stride in STAGES:
            later = (Bottleneck(width, width, expansion) for _ in range(count - 1))
            self.blocks.append(nn.Sequential(Bottleneck(inputs, width, expansion, stride), *later))
            inputs = width

    def forward(self, picture: Tensor) -> list[Tensor]:
        stages = [functional.relu6(self.bn1(self.conv_stem(picture)), inplace=True)]
        for stage in self.blocks:
            stages.append(stage(stages[-1]))
        return stages[1:]


class M2UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = MobileNetEncoder()
        self.decoder = nn.ModuleList(Bottleneck(inputs, outputs, CONTRACTION) for inputs, outputs in DECODER)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        picture = (pixels - IMAGENET_MEAN) * (1 / IMAGENET_DEVIATION)
        at2, at4, at8, _, features = self.encoder(picture)
        for block, skip in zip(self.decoder, (at8, at4, at2, picture), strict=True):
            larger = functional.interpolate(features, scale_factor=2, mode="bilinear")
            features = block(torch.cat([larger, skip.to(larger.dtype)], dim=1))
        return {"vessels": features}

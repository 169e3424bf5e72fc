"""Networks that label every pixel. Each takes (batch, 3, height, width) of 0 to 255 and returns logits by name."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.training.layers import InvertedResidual, Merge, Stem, conv


class SubpixelHeads(nn.ModuleDict):
    """Each feature cell emits the logits of all the pixels it covers, so nothing is computed at full resolution."""

    def __init__(self, width: int, outputs: Sequence[str], stride: int) -> None:
        heads = {name: nn.Conv2d(width, stride**2, 1) for name in outputs}
        for name, head in heads.items():
            nn.init.constant_(head.get_parameter("bias"), 0.0 if name == "artery" else -2.5)  # most is background
        super().__init__(heads)
        self.stride = stride

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        return {name: functional.pixel_shuffle(head(features), self.stride) for name, head in self.items()}


class LightUNet(nn.Module):
    """A MobileNetV2 U-Net shaped for latency.

    Inverted residuals move wide tensors, so they are kept to 1/16 and below; above that, plain 3×3 convs are faster.
    """

    COLOUR_FILTERS = 6  # of the stem; the others ignore brightness

    def __init__(self, outputs: Sequence[str], widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        at4, at8, at16, at32 = widths
        self.stem = Stem(at4, zero_sum=at4 - self.COLOUR_FILTERS)
        self.down4 = conv(at4, at4)
        self.down8 = nn.Sequential(conv(at4, at8, stride=2), conv(at8, at8))
        self.down16 = nn.Sequential(conv(at8, at16, stride=2), *(InvertedResidual(at16, at16, 3) for _ in range(2)))
        self.down32 = nn.Sequential(
            InvertedResidual(at16, at32, 3, stride=2), *(InvertedResidual(at32, at32, 3) for _ in range(4))
        )
        self.up16 = Merge(at32, at16, InvertedResidual(at16, at16, 3))
        self.up8 = Merge(at16, at8, conv(at8, at8))
        self.up4 = Merge(at8, at4, conv(at4, at4))
        self.heads = SubpixelHeads(at4, outputs, stride=4)

    def features(self, pixels: Tensor) -> Tensor:
        at4 = self.down4(self.stem(pixels))
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        decoded: Tensor = self.up4(self.up8(self.up16(self.down32(at16), at16), at8), at4)
        return decoded

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        logits: dict[str, Tensor] = self.heads(self.features(pixels))
        return logits


class ResidualBlock(nn.Module):
    """ResNet's basic block, under the parameter names of its published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, outputs, stride=stride, relu=False)
        self.conv2, self.bn2 = conv(outputs, outputs, relu=False)
        self.downsample = conv(inputs, outputs, 1, stride, relu=False) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        changed = self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(features)), inplace=True)))
        return functional.relu(changed + self.downsample(features), inplace=True)


class ResNetEncoder(nn.Module):
    """ResNet-18 down to 1/16. Its last stage would be three quarters of the weights."""

    PRETRAINED = "timm/resnet18.tv_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, 64, 7, stride=2, relu=False)
        self.layer1 = nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64))
        self.layer2 = nn.Sequential(ResidualBlock(64, 128, 2), ResidualBlock(128, 128))
        self.layer3 = nn.Sequential(ResidualBlock(128, 256, 2), ResidualBlock(256, 256))

    def forward(self, picture: Tensor) -> list[Tensor]:
        at2 = functional.relu(self.bn1(self.conv1(picture)), inplace=True)
        at4 = self.layer1(functional.max_pool2d(at2, 3, 2, 1))
        at8 = self.layer2(at4)
        return [at2, at4, at8, self.layer3(at8)]


class Teacher(nn.Module):
    """Too slow to ship: a pretrained encoder, two more stages that see the whole vessel tree, and a decoder to 1/2."""

    def __init__(self, outputs: Sequence[str]) -> None:
        super().__init__()
        self.encoder = ResNetEncoder()
        self.skips = nn.ModuleList(conv(*widths, 1) for widths in ((64, 32), (64, 64), (128, 96), (256, 128)))
        self.down32 = nn.Sequential(conv(256, 128, stride=2), ResidualBlock(128, 128), ResidualBlock(128, 128))
        self.up = nn.ModuleList(
            Merge(coarse, width, conv(width, width)) for coarse, width in ((128, 128), (128, 96), (96, 64), (64, 32))
        )
        self.heads = SubpixelHeads(32, outputs, stride=2)
        self.side_heads = SubpixelHeads(96, outputs, stride=2)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        encoded = self.encoder(self.even_out(pixels))
        decoded = [self.down32(encoded[-1])]
        for merge, narrow, skip in zip(self.up, reversed(self.skips), reversed(encoded), strict=True):
            decoded.append(merge(decoded[-1], narrow(skip)))
        logits: dict[str, Tensor] = self.heads(decoded[-1])
        if self.training:
            logits |= {f"{name}/side": side for name, side in self.side_heads(decoded[2]).items()}
        return logits

    @staticmethod
    def even_out(pixels: Tensor) -> Tensor:
        """Local contrast, with a little of the plain colour: about the range of a standardised ImageNet picture."""
        with torch.autocast(pixels.device.type, enabled=False):
            levels = torch.log(pixels + 12)
            coarse = functional.avg_pool2d(functional.avg_pool2d(levels, 16), 3, 1, 1, count_include_pad=False)
            surround = functional.interpolate(coarse, scale_factor=16, mode="bilinear")
            return (8 * (levels - surround)).clamp(-4, 4) + (pixels - 110) / 160

"""Building blocks that stay in INT8 on every backend: plain ReLU, and skips by addition rather than concatenation."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


def fold(weight: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The weight and bias of the one convolution that does the same as `weight`, then `norm` with its statistics."""
    assert norm.running_var is not None and norm.running_mean is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return weight * scale[:, None, None, None], norm.bias - scale * norm.running_mean


def freeze_norms(network: nn.Module) -> None:
    """A few patches from different cameras give noisy statistics; frozen ones are those that the export will use."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


class NormalisedConv(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        plain, norm, *activation = self
        assert isinstance(plain, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        if self.training and not norm.training:  # frozen statistics: folding them in saves a pass over the features
            features = plain._conv_forward(features, *fold(plain.weight, norm))
        else:
            features = norm(plain(features))
        return features.relu_() if activation else features


def conv(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]
    return NormalisedConv(*layers, *([nn.ReLU()] if relu else []))


class Stem(nn.Module):
    """Raw pixels, 0 to 255, to features at 1/stride.

    The first `zero_sum` filters sum to zero in each colour, so they ignore the local brightness. That does the work
    of dividing by a blurred copy of the picture, at no cost in the exported graph.
    """

    def __init__(self, width: int, zero_sum: int, stride: int = 4) -> None:
        super().__init__()
        self.zero_sum, self.stride = zero_sum, stride
        self.weight = nn.Parameter(torch.randn(width, 3, 2 * stride, 2 * stride) * 0.05)
        self.norm = nn.BatchNorm2d(width)

    def filters(self) -> Tensor:
        edges, colours = self.weight[: self.zero_sum], self.weight[self.zero_sum :]
        return torch.cat([edges - edges.mean((2, 3), keepdim=True), colours]) / 32

    def forward(self, pixels: Tensor) -> Tensor:
        # In half precision the rounded filters no longer sum to zero, and brightness swamps the faint vessels.
        with torch.autocast(pixels.device.type, enabled=False):
            features = functional.conv2d(pixels, self.filters(), None, self.stride, self.stride // 2)
        if torch.is_autocast_enabled(pixels.device.type):
            features = features.to(torch.get_autocast_dtype(pixels.device.type))
        return functional.relu(self.norm(features), inplace=True)

    @torch.no_grad()
    def fused(self) -> tuple[Tensor, Tensor]:
        return fold(self.filters(), self.norm)


class InvertedResidual(nn.Module):
    """MobileNetV2's block: expand, filter each channel alone, project."""

    def __init__(self, inputs: int, outputs: int, expansion: float, stride: int = 1, size: int = 3) -> None:
        super().__init__()
        hidden = round(inputs * expansion)
        self.body = nn.Sequential(
            conv(inputs, hidden, 1),
            conv(hidden, hidden, size, stride, groups=hidden),
            conv(hidden, outputs, 1, relu=False),
        )
        self.residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.body(features)
        return features + changed if self.residual else changed


class Merge(nn.Module):
    """A decoder step: coarse features, narrowed and doubled in size, are added to the skip and refined."""

    def __init__(self, coarse: int, width: int, refine: nn.Module) -> None:
        super().__init__()
        self.narrow, self.refine = conv(coarse, width, 1, relu=False), refine

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        merged: Tensor = self.refine(skip + functional.interpolate(self.narrow(coarse), scale_factor=2))
        return merged

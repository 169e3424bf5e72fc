"""The two small networks that see a frame before the segmenter does. Their last layers stay in floating point."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from edgeretina.simulate.scene import FAULTS
from edgeretina.training.layers import InvertedResidual, Merge, Stem, conv


def cells(features: Tensor) -> Tensor:
    """(batch, channels, height, width) to (batch, height × width, channels), in single precision."""
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()


class Locator(nn.Module):
    """Finds the field in a square thumbnail. Lengths are in thumbnail sides.

    Every cell votes for each edge of the field's box, and the network learns to trust the cells on that edge.
    That is several times more precise than reading coordinates off pooled features.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = Stem(24, zero_sum=12)
        self.down8 = nn.Sequential(conv(24, 32, stride=2), conv(32, 32))
        self.down16 = nn.Sequential(conv(32, 48, stride=2), conv(48, 48))
        self.down32 = nn.Sequential(conv(48, 64, stride=2), conv(64, 64), conv(64, 64))
        self.up16 = Merge(64, 48, conv(48, 48))
        self.up8 = Merge(48, 32, conv(32, 32))
        self.trust_heads, self.vote_heads, self.inside_heads = nn.Linear(32, 8), nn.Linear(32, 8), nn.Linear(32, 1)
        self.found_heads = nn.Linear(64, 1)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        at8 = self.down8(self.stem(pixels))
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        features = cells(self.up8(self.up16(at32, at16), at8))
        with torch.autocast(pixels.device.type, enabled=False):
            side = int(at8.shape[-1])
            steps = (torch.arange(side, device=pixels.device) + 0.5) / side
            x, y = steps.repeat(side), steps[:, None].expand(side, side).flatten()
            places = torch.stack([x, y, x, y, *[torch.zeros_like(x)] * 4], dim=1)
            votes = (self.trust_heads(features).softmax(1) * (places + 0.1 * self.vote_heads(features))).sum(1)
            box, shift, growth, off_centre = votes.split([4, 2, 1, 1], dim=1)
            # A whole circle follows from its box; a cut-off one needs a correction.
            reach = (box[:, 2:] - box[:, :2]).amax(1, keepdim=True) / 2
            circle = torch.cat([(box[:, :2] + box[:, 2:]) / 2 + shift * reach, (1 + growth) * reach], dim=1)
            found = self.found_heads(cells(at32).amax(1))
            inside = self.inside_heads(features)
        return {"found": found, "box": box, "circle": circle, "off_centre": off_centre, "inside": inside}


class Gate(nn.Module):
    """Judges a crop. It also draws a coarse map of the vessels, which teaches it to look for them and tracks motion."""

    VERDICTS = ("score", "fundus", "lit", "disc", "faults")

    def __init__(self) -> None:
        super().__init__()
        self.stem = Stem(24, zero_sum=19)
        self.down8 = nn.Sequential(conv(24, 32, stride=2), conv(32, 32))
        self.down16 = nn.Sequential(conv(32, 48, stride=2), conv(48, 48))
        self.down32 = nn.Sequential(
            conv(48, 64, stride=2), *(InvertedResidual(64, 64, 3) for _ in range(2)), conv(64, 64, 1)
        )
        self.up8 = Merge(48, 32, nn.ReLU())
        self.pattern_heads, self.map_heads = nn.Linear(32, 1), nn.Linear(48, 2)
        self.verdict_heads = nn.Sequential(nn.Linear(2 * 64, 64), nn.ReLU(), nn.Linear(64, 4 + len(FAULTS)))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        at8 = self.down8(self.stem(pixels))
        at16 = self.down16(at8)
        fine, coarse = cells(self.up8(at16, at8)), cells(self.down32(at16))
        with torch.autocast(pixels.device.type, enabled=False):
            verdicts = self.verdict_heads(torch.cat([coarse.mean(1), coarse.amax(1) / 4], dim=1))
            maps = {
                "pattern": self.pattern_heads(fine).reshape(-1, *at8.shape[2:]),
                "maps": self.map_heads(cells(at16)),
            }
        return dict(zip(self.VERDICTS, verdicts.split([1, 1, 1, 1, len(FAULTS)], dim=1), strict=True)) | maps

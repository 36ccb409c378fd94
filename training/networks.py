"""The architectures, and their export for OpenCV."""

import warnings
from itertools import pairwise
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from prnuloc.clues.missing.cells import BANDS, FEATURES
from prnuloc.clues.missing.history import BREAKS
from prnuloc.standalone.map_network import GUIDES, SCALES


class Strength(nn.Module):
    """Cell features -> logs of the expected score in each band, up to a gain, and of its uncertainty."""

    inputs = FEATURES + BANDS

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.own = nn.Conv2d(self.inputs, width, 1)
        self.near = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mix = nn.Conv2d(width, width, 1)
        self.far = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.deep = nn.Conv2d(width, width, 1)
        self.out = nn.Conv2d(width, BANDS + 1, 1)
        nn.init.constant_(self.out.bias, -1.3)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        own = functional.relu(self.own(features))
        mixed = functional.relu(self.mix(own + self.near(own)))
        logs = self.out(mixed + functional.relu(self.deep(self.far(mixed))))
        # Energy that a fingerprint has beyond its usual is noise, which dilutes the pattern.
        return torch.cat(
            [logs[:, :BANDS] - 0.25 * functional.relu(features[:, FEATURES:]), logs[:, BANDS:]], 1
        )


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return planes + self.layer(planes)


class _UNet(nn.Module):
    """Planes on the cell grid -> log odds.

    The evidence reaches every level as plain sums, so that no level has to learn to add.
    """

    def __init__(self, inputs: int, evidence: int, outputs: int) -> None:
        super().__init__()
        widths = 16, 32, 48, 64, 64
        self.stem = nn.Sequential(_layer(inputs, widths[0], 1), _Residual(widths[0]), _Residual(widths[0]))
        self.down = nn.ModuleList(_layer(fine, coarse, 2, 2) for fine, coarse in pairwise(widths))
        self.sums = nn.ModuleList(nn.Conv2d(evidence, width, 1, bias=False) for width in widths[1:])
        depths = [1] + [2] * (len(widths) - 3) + [3]
        self.encode = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(depth)))
            for width, depth in zip(widths[1:], depths, strict=True)
        )
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(2 if level else 1)))
            for level, width in enumerate(widths[:-1])
        )
        self.out = nn.Conv2d(widths[0], outputs, 1)
        nn.init.constant_(self.out.bias, -2.0)

    def pooled(self, planes: torch.Tensor, evidence: list[torch.Tensor]) -> torch.Tensor:
        levels = [self.stem(planes)]
        for down, sums, encode, summed in zip(self.down, self.sums, self.encode, evidence, strict=True):
            levels.append(encode(down(levels[-1]) + sums(summed)))
        merged = levels.pop()
        for up, decode in zip(self.up[::-1], self.decode[::-1], strict=True):
            merged = decode(
                levels.pop() + functional.interpolate(up(merged), scale_factor=2.0, mode="bilinear")
            )
        return self.out(merged)


class Pooling(_UNet):
    """`pooling_inputs` -> that a cell is forged, that its pixels were edited, and that a seam crosses it."""

    inputs = 4 + FEATURES + BREAKS

    def __init__(self) -> None:
        super().__init__(self.inputs + 1, 6, 3)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        score, expected = planes[:, :1], planes[:, 1:2]
        lack = expected * 0.5 - score.clamp(-4, 5)
        ratio = expected * lack
        first = [lack * 0.5, (ratio * 2).tanh(), (expected + 0.03).log() * 0.5 + 0.9, planes[:, 2:]]
        sums, evidence = torch.cat([ratio, expected * expected], 1), []
        for _ in self.down:
            sums = functional.avg_pool2d(sums, 2) * 4
            around = functional.avg_pool2d(sums, 3, 1, 1) * 9
            ratios, weights = (torch.cat([sums[:, k : k + 1], around[:, k : k + 1]], 1) for k in (0, 1))
            forms = [
                (ratios * 0.2).tanh(),
                (ratios / (weights + 2)).clamp(-1.5, 1.5),
                (weights + 1).log() * 0.3,
            ]
            evidence.append(torch.cat(forms, 1) * 2)
        return self.pooled(torch.cat(first, 1), evidence)


class Fusion(_UNet):
    """Seven maps, from -1 to 1, and `guide_planes` -> that a cell is forged."""

    inputs = SCALES + GUIDES

    def __init__(self) -> None:
        super().__init__(self.inputs + SCALES, SCALES, 1)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        maps = planes[:, :SCALES]
        sums = odds = ((maps + 1.004) / (maps * -1 + 1.004)).log() * (1 / 3)
        evidence = []
        for _ in self.down:
            evidence.append(sums := functional.avg_pool2d(sums, 2) * 1.6)
        return self.pooled(torch.cat([odds, planes], 1), evidence)


def export(network: nn.Module, path: Path) -> None:
    """Write a network as ONNX, for grids of any size."""
    free = {2: "rows", 3: "columns"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, network.inputs, 64, 64),),
            path,
            input_names=["planes"],
            output_names=["out"],
            dynamic_axes={"planes": free, "out": free},
            opset_version=13,
            dynamo=False,
        )

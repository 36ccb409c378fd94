"""The architectures, and their export for OpenCV."""

import warnings
from itertools import pairwise
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from prnuloc.clues.missing.cells import BANDS, FEATURES


class Strength(nn.Module):
    """Cell features -> log of the expected score in each band, up to a gain for the photo."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.own = nn.Conv2d(FEATURES, width, 1)
        self.near = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mix = nn.Conv2d(width, width, 1)
        self.out = nn.Conv2d(width, BANDS, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        own = functional.relu(self.own(features))
        return self.out(functional.relu(self.mix(own + self.near(own))))


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return planes + self.layer(planes)


class Pooling(nn.Module):
    """A U-Net on the cell grid: planes of evidence and appearance -> log odds of forgery.

    The evidence planes come first. Their plain means reach every level, so that no level has to learn to add.
    """

    def __init__(self, inputs: int, evidence: int, widths: tuple[int, ...] = (16, 32, 48, 64, 64)) -> None:
        super().__init__()
        self.evidence = evidence
        self.stem = nn.Sequential(_layer(inputs, widths[0], 1), _Residual(widths[0]))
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
        self.out = nn.Conv2d(widths[0], 1, 1)
        nn.init.constant_(self.out.bias, -2.0)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        evidence, levels = planes[:, : self.evidence], [self.stem(planes)]
        for down, sums, encode in zip(self.down, self.sums, self.encode, strict=True):
            evidence = functional.avg_pool2d(evidence, 2) * 1.6
            levels.append(encode(down(levels[-1]) + sums(evidence)))
        merged = levels.pop()
        for up, decode in zip(self.up[::-1], self.decode[::-1], strict=True):
            merged = decode(
                levels.pop() + functional.interpolate(up(merged), scale_factor=2.0, mode="bilinear")
            )
        return self.out(merged)


def export(network: nn.Module, inputs: int, path: Path) -> None:
    """Write a network as ONNX, for grids of any size."""
    free = {2: "rows", 3: "columns"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, inputs, 64, 64),),
            path,
            input_names=["planes"],
            output_names=["out"],
            dynamic_axes={"planes": free, "out": free},
            opset_version=13,
            dynamo=False,
        )

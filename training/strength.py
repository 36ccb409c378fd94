"""Training the network that predicts how strongly each cell shows the fingerprint, and how surely."""

import torch
from torch.nn import functional

from training.fit import Planes
from training.staging import EDITS

FIELDS = ("camera", "features", "roughness", "scores", "coverage", "shares")
_BLOCK = 16
"""Cells a side over which the prediction's error is taken to be one factor."""
_OUTLIERS, _WIDER = 0.05, 3.0
"""So many blocks err so much more."""


def loss(network: torch.nn.Module, batch: Planes) -> torch.Tensor:
    """On the untouched cells: minus the signal-to-noise ratio as a weight, and minus the likelihood."""
    logs = network(torch.cat([batch["features"], batch["roughness"]], 1)).float().clamp(max=3)
    edited = functional.max_pool2d(batch["shares"][:, :EDITS].sum(1, keepdim=True), 5, 1, 2) > 0
    strength, uncertainty = logs[:, :-1].exp() * batch["coverage"][:, None] * ~edited, logs[:, -1:].exp()
    products, squares = strength * batch["scores"], strength.square()
    shown, weight = products.sum((2, 3)), squares.sum((2, 3)) + 1e-3

    # With a gain for each band, and with one for each camera. The root lets weak cameras count.
    by_band = (shown.relu().square() / weight).sum(1).add(1e-2).sqrt()
    same = (batch["camera"][:, None] == batch["camera"]) & (batch["camera"] >= 0)
    same = same | torch.eye(len(same), dtype=torch.bool, device=same.device)
    by_camera = (same * shown.sum(1)).sum(1) / ((same * weight.sum(1)).sum(1) * same.sum(1)).sqrt()
    ratios = torch.cat([by_band, by_camera]).div(127).add(0.15).clamp(min=0.01).sqrt()

    gains = (shown.relu() / weight)[..., None, None]
    expected = (gains.square() * squares).sum(1, keepdim=True)
    sums = torch.cat([(gains * products).sum(1, keepdim=True), expected, expected.detach() * uncertainty], 1)
    seen, hoped, doubt = functional.avg_pool2d(sums, _BLOCK, divisor_override=1).unbind(1)
    variance = (doubt / (hoped.detach() + 1e-6)).square()
    likelihood = torch.logaddexp(
        _likelihood(seen, hoped, variance, 1 - _OUTLIERS),
        _likelihood(seen, hoped, variance * _WIDER**2, _OUTLIERS),
    )
    fitness = likelihood.sum((1, 2)) / (by_band.detach() + 20) ** 1.5
    # The last term fixes the scale, which the others leave free.
    scale = (weight.sum(1).mean() / strength[0, 0].numel()).log().square()
    return -2 * ratios.mean() - 0.3 * fitness.mean() + 0.01 * scale


def _likelihood(
    seen: torch.Tensor, hoped: torch.Tensor, variance: torch.Tensor, share: float
) -> torch.Tensor:
    """The log likelihood of a block's scores, against no pattern, if μ errs by a normal factor."""
    widening = 1 + variance * hoped
    fit = (seen - hoped / 2 + variance * seen.square() / 2) / widening
    return fit - widening.log() / 2 + torch.tensor(share).log()

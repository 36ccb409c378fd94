"""Training the network that pools evidence.

The evidence is the photo's own, made weaker or stronger at random. Some edits get their pattern back and
count as untouched: the network must not learn to flag whatever looks pasted. And some untouched outlines get
the scores of a displaced fingerprint and count as forged: it must not depend on looks either.
"""

import torch
from torch.nn import functional

from prnuloc.clues.missing.history import BREAKS
from training.fit import Planes, log_uniform, normal, uniform
from training.staging import EDITS

FIELDS = ("has_pattern", "shares")
_KEPT, _TRACELESS = 0.27, 0.4


def smooth_field(step: int, like: torch.Tensor) -> torch.Tensor:
    """Unit noise that changes over about `step` cells."""
    rows, columns = like.shape[2:]
    knots = torch.randn(len(like), 1, rows // step + 2, columns // step + 2, device=like.device)
    return 1.4 * functional.interpolate(knots, (rows, columns), mode="bilinear")


def _misfit(features: torch.Tensor) -> torch.Tensor:
    """The shape of a prediction's error: part smooth, part tied to content. About unit variance."""
    content = (features * torch.randn(*features.shape[:2], 1, 1, device=features.device)).sum(1, keepdim=True)
    content = functional.avg_pool2d(content, 3, 1, 1) / (content.std((2, 3), keepdim=True) + 1e-3)
    content = (content + normal(0, 0.7, content)).tanh()
    content = (content - content.mean((2, 3), keepdim=True)) / (content.std((2, 3), keepdim=True) + 0.1)
    return 0.7 * content + 0.5 * smooth_field(48, content) + 0.4 * smooth_field(12, content)


def draw(batch: Planes, level: torch.Tensor, kept: float) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """s, μ and each cell's forged share, where μ has the root mean square `level`."""
    score, expected, _, _, features = batch["inputs"].split([1, 1, 1, 1, batch["inputs"].shape[1] - 4], 1)
    edits, outline = batch["shares"].split([EDITS, 1], 1)
    restored = torch.rand(len(edits), EDITS, 1, 1, device=edits.device) < kept
    erased = outline * (uniform(0, 1, outline) < _TRACELESS)
    forged = ((edits * ~restored).sum(1, keepdim=True) + erased).clamp(max=1)
    returned = (edits * restored).sum(1, keepdim=True) * normal(1, 0.2, edits)

    # Real scores are diluted with noise to make them weaker. What they lack to be stronger is simulated.
    own = expected.square().mean((2, 3), keepdim=True).sqrt() + 1e-6
    has_pattern = batch["has_pattern"][:, None, None, None]
    real = has_pattern * torch.minimum(level / own, 1.15 * uniform(0.6, 1, own)).clamp(max=1)
    added = level / own - real
    score = torch.where(erased > 0.5, batch["displaced"][:, None], score) + expected * returned
    error = log_uniform(0.06, 0.35, own) * _misfit(features) + normal(0, 0.08, own)
    dimmed = (outline - erased) * (uniform(0, 1, own) < 0.15) * uniform(0, 0.55, own)
    leak = (uniform(0, 1, own) < 0.12) * uniform(0, 0.3, own)
    simulated = added * expected * (1 + error).relu() * (1 - (1 - leak) * forged - dimmed)
    noise = torch.randn_like(score)
    noise = 0.96 * noise + uniform(0, 0.4, own) * functional.avg_pool2d(noise, 3, 1, 1)
    return real * score + simulated + (1 - real**2).sqrt() * noise, expected * level / own, forged


def mask_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, heavier along outlines, plus one minus a soft F1 for each photo that has an edit."""
    near = functional.avg_pool2d(truth, 5, 1, 2, count_include_pad=False)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, 1 + 6 * near * (1 - near))
    found, area = logits.sigmoid(), truth.sum((1, 2, 3))
    f1 = 2 * (found * truth).sum((1, 2, 3)) / (found.sum((1, 2, 3)) + area + 1)
    return entropy + 0.2 * ((1 - f1) * (area > 0)).mean()


def loss(network: torch.nn.Module, batch: Planes) -> torch.Tensor:
    inputs = batch["inputs"]
    score, expected, truth = draw(batch, normal(-1.8, 0.8, inputs).exp(), _KEPT)
    jitter = (0.15 * torch.randn(*inputs.shape[:2], 1, 1, device=inputs.device)).exp()
    jitter[:, 3] = 1
    offset = 0.12 * torch.randn_like(jitter)  # A large photo's mean cell is not that of a part of it.
    offset[:, :4] = offset[:, -BREAKS:] = 0
    planes = torch.cat([score, expected, (inputs * jitter + offset)[:, 2:]], 1)
    forged, *looks = network(planes).float().split(1, 1)
    # Whether pixels were edited does not depend on the pattern, so these labels teach what seams look like.
    edited = batch["shares"][:, :EDITS].sum(1, keepdim=True).clamp(max=1)
    near = functional.avg_pool2d(edited, 3, 1, 1, count_include_pad=False)
    entropies = map(functional.binary_cross_entropy_with_logits, looks, (edited, 4 * near * (1 - near)))
    return mask_loss(forged, truth) + sum(map(torch.mul, entropies, (0.4, 1.5)))

"""Trains the pose field to pick the true pose among random ones."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from .layers import MASKED
from .pose import wrap_angle

MARGIN = 0.6  # People stand past the outermost box, most of all when no wall is listed.
_NEGATIVES = {"uniform": 48, "close": 20, "near": 28, "turned": 12, "object": 36}
_SPREADS = {"close": (0.25, 0.2), "near": (0.8, 0.5)}  # Metres and radians.

Score = Callable[[Tensor], Tensor]


def _normal_density(offsets: Tensor, spread: float) -> Tensor:
    return (-0.5 * (offsets / spread) ** 2).exp() / (spread * math.sqrt(math.tau))


def contrastive_loss(
    score: Score, truth: Tensor, half_extents: Tensor, centers: Tensor, weights: Tensor, misfit: Tensor, misfits: int
) -> Tensor:
    """The loss of picking `truth` [B, 4] among random poses, each score corrected by its sampling density.

    The others are drawn all over the room, around the truth, and around objects (`centers` [B, N, 2], in proportion to
    `weights`), where a wrong but plausible pose is most likely. The texts of the first `misfits` rows are of other
    rooms, and there the loss is that of picking `misfit` [B] over all the poses.
    """
    batch, device = len(truth), truth.device
    xy, yaw = truth[:, None, :2], truth[:, None, 3:]
    half = torch.maximum(half_extents + MARGIN, truth[:, :2].abs() + 0.01)[:, None]
    weights = weights / weights.sum(-1, keepdim=True)

    def noise(kind: str, width: int) -> Tensor:
        return torch.randn(batch, _NEGATIVES[kind], width, device=device)

    def anywhere(kind: str, width: int) -> Tensor:
        return torch.rand(batch, _NEGATIVES[kind], width, device=device) * 2 - 1

    picked = centers.gather(1, torch.multinomial(weights, _NEGATIVES["object"], True)[..., None].expand(-1, -1, 2))
    draws = [
        (xy, yaw),
        (anywhere("uniform", 2) * half, anywhere("uniform", 1) * math.pi),
        *(
            (xy + noise(kind, 2) * metres, yaw + noise(kind, 1) * radians)
            for kind, (metres, radians) in _SPREADS.items()
        ),
        (xy + noise("turned", 2) * 0.3, anywhere("turned", 1) * math.pi),
        (picked + noise("object", 2) * 0.4, anywhere("object", 1) * math.pi),
    ]
    places, yaws = (torch.cat(parts, dim=1) for parts in zip(*draws, strict=True))
    offsets, turns = places - xy, wrap_angle(yaws - yaw)[..., 0]
    around_objects = _normal_density(places[:, :, None] - centers[:, None], 0.4).prod(-1)
    density = (
        _NEGATIVES["uniform"] * (places.abs() <= half).all(-1) / (4 * half.prod(-1))
        + _NEGATIVES["turned"] * _normal_density(offsets, 0.3).prod(-1)
        + _NEGATIVES["object"] * (around_objects * weights[:, None]).sum(-1)
    ) / math.tau
    for kind, (metres, radians) in _SPREADS.items():
        density = density + _NEGATIVES[kind] * _normal_density(offsets, metres).prod(-1) * _normal_density(
            turns, radians
        )
    scores = score(torch.cat([places, torch.zeros_like(yaws), yaws], dim=-1))
    chances = torch.cat([scores - density.clamp(min=1e-6).log(), misfit[:, None]], dim=-1).log_softmax(-1)
    judged = chances[:misfits, -1] * (misfit[:misfits] > MASKED)  # Only the first field judges the fit.
    return -(judged.sum() + chances[misfits:, 0].sum()) / batch

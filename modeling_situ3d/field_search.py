"""Where the pose field is evaluated: at random poses to train it, and on a refined grid to decode it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .pose import Pose, rotate_xy, wrap_angle

_MARGIN = 0.6  # People stand past the outermost box, most of all when no wall is listed.
_NEGATIVES = {"uniform": 48, "close": 20, "near": 28, "turned": 12, "object": 36}
_SPREADS = {"close": (0.25, 0.2), "near": (0.8, 0.5)}  # Metres and radians.
_STEP, _HEADINGS = 0.4, 12
_REFINED_CELLS = 64
_REACH = 2.5  # Cells farther than this from every object are not searched.


def _normal_density(offsets: Tensor, spread: float) -> Tensor:
    return (-0.5 * (offsets / spread) ** 2).exp() / (spread * math.sqrt(math.tau))


def contrastive_loss(
    score: Callable[[Tensor], Tensor], truth: Tensor, half_extents: Tensor, centers: Tensor, weights: Tensor
) -> Tensor:
    """The loss of picking `truth` [B, 4] among random poses, each score corrected by its sampling density.

    The others are drawn all over the room, around the truth, and around objects (`centers` [B, N, 2], in proportion to
    `weights`), where a wrong but plausible pose is most likely.
    """
    batch, device = len(truth), truth.device
    xy, yaw = truth[:, None, :2], truth[:, None, 3:]
    half = torch.maximum(half_extents + _MARGIN, truth[:, :2].abs() + 0.01)[:, None]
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
    return -F.log_softmax(scores - density.clamp(min=1e-6).log(), dim=-1)[:, 0].mean()


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The chance of standing in each cell of a grid that is square to the walls.

    Attributes:
        corners: [X + 1, Y + 1, 2], the cells' corners in the scene's frame.
        chances: [X, Y], summing to 1.
    """

    corners: np.ndarray
    chances: np.ndarray


def search(score: Callable[[Tensor], Tensor], half_extents: Tensor, boxes: Tensor, frame: Pose) -> tuple[Pose, HeatMap]:
    """The pose with the highest expected accuracy in one room, mapped from the room's `frame` to the scene's.

    `score` takes poses [P, 4] to log densities [P]. The confidence is the field's mass within 1 m of the pose.
    """
    device = boxes.device
    sides = [math.ceil((half + _MARGIN) / _STEP - 0.5 + 1e-3) for half in half_extents.tolist()]
    grid = torch.cartesian_prod(*(torch.arange(-side, side + 1, device=device) * _STEP for side in sides))
    radii = boxes[:, 3:5].norm(dim=-1) / 2 + _REACH
    searched = torch.cat([(torch.cdist(part, boxes[:, :2]) < radii).any(-1) for part in grid.split(4096)])
    yaws = torch.arange(_HEADINGS, device=device) * (math.tau / _HEADINGS)
    cells = F.pad(grid[searched], (0, 2))[:, None] + F.pad(yaws[:, None], (3, 0))
    cells = cells.flatten(0, 1)
    coarse = score(cells)

    best = coarse.topk(min(_REFINED_CELLS, len(cells))).indices
    thirds = torch.tensor([-1 / 3, 0, 1 / 3], device=device)
    parts = torch.cartesian_prod(thirds * _STEP, thirds * _STEP, thirds[1:2], thirds * (math.tau / _HEADINGS))
    refined = (cells[best, None] + parts).flatten(0, 1)
    fine = score(refined).view(len(best), -1) - math.log(len(parts))
    coarse[best] = fine.logsumexp(-1)
    total = coarse.logsumexp(0)
    cell_mass, fine_mass = (coarse - total).exp(), (fine.flatten() - total).exp()

    rest = cell_mass.index_fill(0, best, 0).topk(min(512, len(cells)))
    poses, mass = torch.cat([refined, cells[rest.indices]]), torch.cat([fine_mass, rest.values])
    choices = refined[fine_mass.topk(min(384, len(refined))).indices]
    metres = (choices[:, None, :2] - poses[:, :2]).norm(dim=-1)
    degrees = wrap_angle(choices[:, None, 3] - poses[:, 3]).abs().rad2deg()
    within_metre = ((1 - metres) / 0.08).sigmoid()
    hits = (
        ((0.5 - metres) / 0.08).sigmoid()
        + within_metre
        + ((15 - degrees) / 3).sigmoid()
        + ((30 - degrees) / 3).sigmoid()
    )
    winner = (hits @ mass).argmax()
    x, y, _, yaw = choices[winner].tolist()
    confidence = min(1.0, float(within_metre[winner] @ mass))

    chances = torch.zeros(len(grid), device=device).masked_scatter(searched, cell_mass.view(-1, _HEADINGS).sum(-1))
    edges = np.stack(np.meshgrid(*((np.arange(-side, side + 2) - 0.5) * _STEP for side in sides), indexing="ij"), -1)
    heat = HeatMap(rotate_xy(edges, frame.yaw) + frame.position[:2], chances.view(2 * sides[0] + 1, -1).cpu().numpy())
    return Pose((x, y, 0.0), yaw, confidence).moved(frame.yaw, frame.position), heat

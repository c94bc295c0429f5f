"""Decodes the pose fields: a coarse grid, a finer one where it matters, and the best pose in expectation."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .field import Reading, with_objects
from .field_loss import MARGIN
from .layers import MASKED
from .pose import Pose, rotate_xy, wrap_angle
from .results import FoundPose, HeatMap
from .room_tensors import Rooms

_STEP, _HEADINGS = 0.4, 12
_REACH = 2.5  # Cells farther than this from every object are not searched.
_FILLED_CELLS, _SHORTLIST, _REFINED_CELLS = 256, 96, 20
_TILE, _OBJECTS_A_TILE, _ALWAYS_KEPT = 2.4, 56, 12
_RUNNERS_UP, _WORTH_SHOWING = 3, 0.05


def search(
    fields: Iterable[Any], readings: Sequence[Reading], rooms: Rooms, frame: Pose, temperature: float
) -> FoundPose:
    """The best pose in one room, mapped from the room's `frame` to the scene's.

    The first field scores every cell, and the mean of all scores its best ones. The confidence is the chance that the
    text is of this room and the truth within 1 m.
    """
    members = list(zip(fields, readings, strict=True))

    def score(poses: Tensor) -> Tensor:
        return torch.cat([field.score(reading, rooms, poses[None]) for field, reading in members])

    boxes, device = rooms.boxes[0], rooms.boxes.device
    sides = [math.ceil((half + MARGIN) / _STEP - 0.5 + 1e-3) for half in rooms.half_extents[0].tolist()]
    grid = torch.cartesian_prod(*(torch.arange(-side, side + 1, device=device) * _STEP for side in sides))
    radii = boxes[:, 3:5].norm(dim=-1) / 2 + _REACH
    searched = torch.cat([(torch.cdist(part, boxes[:, :2]) < radii).any(-1) for part in grid.split(4096)])
    yaws = torch.arange(_HEADINGS, device=device) * (math.tau / _HEADINGS)
    cells = (F.pad(grid[searched], (0, 2))[:, None] + F.pad(yaws[:, None], (3, 0))).flatten(0, 1)
    first = _fill_grid(partial(_score_coarsely, *members[0], rooms), cells, searched.view(2 * sides[0] + 1, -1))
    shortlist = first.topk(min(_SHORTLIST, len(cells))).indices
    together = score(cells[shortlist]).mean(0)
    coarse = first + (together - first[shortlist]).median()
    coarse[shortlist] = together

    best = shortlist[together.topk(min(_REFINED_CELLS, len(cells))).indices]
    thirds = torch.tensor([-1 / 3, 0, 1 / 3], device=device)
    parts = torch.cartesian_prod(thirds * _STEP, thirds * _STEP, thirds[1:2], thirds * (math.tau / _HEADINGS))
    refined = (cells[best, None] + parts).flatten(0, 1)
    fine = score(refined).unflatten(1, (len(best), -1))
    integral = first.index_copy(0, best, fine[0].logsumexp(-1) - math.log(len(parts))).logsumexp(0)
    fits = float((integral + math.log(_STEP**2 * math.tau / _HEADINGS) - readings[0].misfit[0]).sigmoid())

    fine = fine.mean(0) / temperature - math.log(len(parts))
    coarse = (coarse / temperature).index_copy(0, best, fine.logsumexp(-1))
    cell_mass, fine_mass = coarse.softmax(0), (fine.flatten() - coarse.logsumexp(0)).exp()
    rest = cell_mass.index_fill(0, best, 0).topk(min(256, len(cells)))
    poses, mass = torch.cat([refined, cells[rest.indices]]), torch.cat([fine_mass, rest.values])
    winner, *others = (
        Pose((x, y, 0.0), yaw, min(1.0, chance * fits)).moved(frame.yaw, frame.position)
        for x, y, _, yaw, chance in _best_guesses(poses, mass)
    )
    chances = torch.zeros(len(grid), device=device).masked_scatter(searched, cell_mass.view(-1, _HEADINGS).sum(-1))
    edges = np.stack(np.meshgrid(*((np.arange(-side, side + 2) - 0.5) * _STEP for side in sides), indexing="ij"), -1)
    heat = HeatMap(rotate_xy(edges, frame.yaw) + frame.position[:2], chances.view(2 * sides[0] + 1, -1).cpu().numpy())
    return FoundPose(winner.position, winner.yaw, winner.confidence, heat, tuple(others))


def _fill_grid(score: Callable[[Tensor], Tensor], cells: Tensor, searched: Tensor) -> Tensor:
    """Scores a lattice of one cell in four, which leaves each other cell between two of its own, and then the cells
    beside its best. The rest take their neighbours' mean.
    """
    x, y, turn = searched[..., None].expand(-1, -1, _HEADINGS).nonzero().T
    lattice = (x % 2 == turn % 2) & (y % 2 == turn % 2)
    known = cells.new_full((searched.shape[0] + 2, searched.shape[1] + 2, _HEADINGS), torch.nan)
    known[x[lattice] + 1, y[lattice] + 1, turn[lattice]] = score(cells[lattice])
    around = torch.stack([known.roll(step, axis) for axis in range(3) for step in (-1, 1)])[:, x + 1, y + 1, turn]
    scores = torch.where(lattice, known[x + 1, y + 1, turn], around.nanmean(0)).nan_to_num(MASKED)
    promise = around.nan_to_num(MASKED).amax(0).masked_fill(lattice, -torch.inf)
    promising = promise.topk(min(_FILLED_CELLS, len(cells))).indices
    return scores.index_copy(0, promising, score(cells[promising]))


def _score_coarsely(field: Any, reading: Reading, rooms: Rooms, cells: Tensor) -> Tensor:
    """In a large place each tile of cells meets only the objects nearest to it, and those that the words pick most."""
    boxes = rooms.boxes[0]
    if len(boxes) <= 1.5 * _OBJECTS_A_TILE:
        return torch.as_tensor(field.score(reading, rooms, cells[None])[0])
    picked = (reading.gate[0, :, None] * reading.match[0].exp()).amax(dim=0).topk(_ALWAYS_KEPT).indices
    tiles, owners = (cells[:, :2] / _TILE + 0.5).floor().unique(dim=0, return_inverse=True)
    distances = (torch.cdist(tiles * _TILE, boxes[:, :2]) - boxes[:, 3:5].norm(dim=-1) / 2).index_fill(
        1, picked, -torch.inf
    )
    scores = cells.new_empty(len(cells))
    for tile, near in enumerate(distances.topk(_OBJECTS_A_TILE, largest=False).indices):
        scores[owners == tile] = field.score(*with_objects(reading, rooms, near), cells[None, owners == tile])[0]
    return scores


def _best_guesses(poses: Tensor, mass: Tensor) -> list[list[float]]:
    """The pose with the highest expected accuracy, and then that of the mass that each earlier one leaves out.

    Each has the mass within 1 m of it after its four numbers.
    """
    guesses: list[list[float]] = []
    while len(guesses) <= _RUNNERS_UP:
        choices = poses[mass.topk(min(64 if guesses else 256, len(mass))).indices]
        metres = torch.cdist(choices[:, :2], poses[:, :2], compute_mode="donot_use_mm_for_euclid_dist")
        degrees = wrap_angle(choices[:, None, 3] - poses[:, 3]).abs().rad2deg()
        near, aligned = ((1 - metres) / 0.08).sigmoid(), ((30 - degrees) / 3).sigmoid()
        best = ((((0.5 - metres) / 0.08).sigmoid() + near + ((15 - degrees) / 3).sigmoid() + aligned) @ mass).argmax()
        chance = float(near[best] @ mass)
        if guesses and chance < _WORTH_SHOWING:
            break
        guesses.append([*choices[best].tolist(), chance])
        mass = mass * ((metres[best] > 1.1) | (degrees[best] > 60))
    return guesses

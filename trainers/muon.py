"""Muon for the matrices that train from scratch, beside another optimizer for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

_THINNEST = 16  # A thinner matrix has few directions for Muon to even out.


def suits_muon(model: nn.Module, name: str, parameter: torch.Tensor) -> bool:
    table = isinstance(model.get_submodule(name.rpartition(".")[0]), nn.Embedding)
    return parameter.ndim == 2 and min(parameter.shape) >= _THINNEST and ".lora_" not in name and not table


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton-Schulz steps bring every singular value near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix).to(torch.float32 if matrix.is_cpu else torch.bfloat16)
    wide = wide / wide.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if tall else wide


class Muon(torch.optim.Optimizer):
    """With steps of AdamW's size. torch's own always works in bfloat16, which most CPUs do far more slowly."""

    def __init__(self, matrices: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (one for one in group["params"] if one.grad is not None):
                state = self.state[matrix]
                if not state:
                    state["momentum_buffer"] = torch.zeros_like(matrix)
                mean = state["momentum_buffer"].lerp_(matrix.grad, 1 - group["momentum"])
                update = _orthogonal(matrix.grad.lerp(mean, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-0.2 * group["lr"] * max(matrix.shape) ** 0.5)


class Together(torch.optim.Optimizer):
    """Optimizers of different parameters as one, with one schedule and one state to save."""

    def __init__(self, *parts: torch.optim.Optimizer) -> None:
        groups = [group | {"part": number} for number, part in enumerate(parts) for group in part.param_groups]
        super().__init__(groups, {})
        self._parts = parts

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for number, part in enumerate(self._parts):  # Loading a state replaces both.
            part.state, part.param_groups = self.state, [one for one in self.param_groups if one["part"] == number]
            part.step()

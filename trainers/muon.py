"""Muon for the matrices that train from scratch, beside another optimizer for the rest."""

from typing import Any

import torch
from torch import nn

_THINNEST = 16  # A thinner matrix has few directions for Muon to even out.


def suits_muon(model: nn.Module, name: str, parameter: torch.Tensor) -> bool:
    table = isinstance(model.get_submodule(name.rpartition(".")[0]), nn.Embedding)
    return parameter.ndim == 2 and min(parameter.shape) >= _THINNEST and ".lora_" not in name and not table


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

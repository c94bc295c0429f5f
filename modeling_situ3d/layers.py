"""Small tensor operations that the connector and the heads share. Boxes are [..., 7]: centre, size, yaw."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MASKED = -1e4  # A logit that softmax ignores, and that half precision can hold.
_HEADS = 4


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class NeighbourLayer(nn.Module):
    """Objects attend to each other, biased by their pairs' features. The first of those is a distance."""

    def __init__(self, size: int, pair_features: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.qkv = nn.Linear(size, 3 * size)
        self.pair_bias = mlp(pair_features, 16, _HEADS)
        self.out = nn.Linear(size + _HEADS * pair_features, size)
        self.feed = nn.Sequential(nn.LayerNorm(size), mlp(size, 2 * size, size))
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, pairs: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        query, key, value = self.qkv(self.norm(states)).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = (self.pair_bias(pairs) - pairs[..., :1]).permute(0, 3, 1, 2) + visible[:, None, None]
        weights = (query @ key.mT / math.sqrt(query.shape[-1]) + bias).softmax(-1)
        read = torch.cat([weights @ value, torch.einsum("bhij,bijf->bhif", weights, pairs)], dim=-1)
        states = states + self.dropout(self.out(read.transpose(1, 2).flatten(2)))
        return states + self.dropout(self.feed(states)), weights


class _SoftMaximum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, bias: Tensor) -> Tensor:
        weights = values.float() + bias
        largest = weights.amax(dim=1, keepdim=True)
        total = weights.sub_(largest).clamp_(min=-30).exp_().sum(dim=1)
        context.save_for_backward(weights, total)
        context.bias_shape = bias.shape
        return total.log() + largest[:, 0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        weights, total = context.saved_tensors
        gradient = weights * (gradients[0] / total)[:, None]
        return gradient, gradient.sum_to_size(context.bias_shape)


def soft_maximum(values: Tensor, bias: Tensor) -> Tensor:
    """`(values + bias).logsumexp(1)`, which on a CPU is several times slower wherever an exponential underflows."""
    result: Tensor = _SoftMaximum.apply(values, bias)
    return result


def weights_stamp(tensors: Iterable[Tensor]) -> list[tuple[int, int]]:
    """Changes when any of them is replaced or written to, so it says whether a remembered result still holds."""
    return [(tensor.data_ptr(), tensor._version) for tensor in tensors]


def turn(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """Coordinates in a frame whose +X is (cos, sin)."""
    return cos * x + sin * y, cos * y - sin * x


def nearest_offsets(boxes: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """From points to the closest point of each footprint, given the offsets (x, y) from them to its centre."""
    cos, sin = boxes[..., 6].cos(), boxes[..., 6].sin()
    along, across = turn(x, y, cos, sin)
    half_x, half_y = boxes[..., 3] / 2, boxes[..., 4] / 2
    return turn(along - along.clamp(-half_x, half_x), across - across.clamp(-half_y, half_y), cos, -sin)


def polar(x: Tensor, y: Tensor, softness: float = 0.05) -> tuple[Tensor, Tensor, Tensor]:
    """A direction and a length, both smooth at zero."""
    length = (x * x + y * y + softness**2).sqrt()
    return x / length, y / length, length


def extents_along(boxes: Tensor, yaw: Tensor | float) -> tuple[Tensor, Tensor]:
    """Each box's depth and width for someone who faces `yaw`."""
    angle = boxes[..., 6] - yaw
    along, across = angle.cos().abs(), angle.sin().abs()
    return along * boxes[..., 3] + across * boxes[..., 4], across * boxes[..., 3] + along * boxes[..., 4]


def run_gru(gru: nn.GRU, inputs: Tensor, mask: Tensor) -> Tensor:
    """States [B, L, ...] for inputs that are padded on the right. Padding reaches no real place."""
    packed = nn.utils.rnn.pack_padded_sequence(inputs.float(), mask.sum(1).cpu(), True, enforce_sorted=False)
    with torch.autocast(inputs.device.type, enabled=False):
        states, _ = gru(packed)
    return nn.utils.rnn.pad_packed_sequence(states, True, total_length=inputs.shape[1])[0]

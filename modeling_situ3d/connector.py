"""Spatial attention over a room's objects, and the projection of each into the language model's space."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .layers import MASKED, extents_along, mlp, nearest_offsets, polar
from .room_tensors import MAX_TALLY, NUM_TALLIES, NUM_TRAITS, Rooms
from .word_picks import WordPicks

_HARMONICS = (1, 2, 3, 4, 6, 12)
_SCALES = (0.4, 0.8, 1.6, 3.2, 6.4)  # Radians a metre.


def pair_features(centers: Tensor, mask: Tensor) -> Tensor:
    """[B, N, N, 5]: distance over the room's largest, then the sines and cosines of elevation and bearing."""
    offsets = centers[:, :, None] - centers[:, None]
    distance = (offsets.square().sum(-1) + 1e-6).sqrt()
    level = (offsets[..., :2].square().sum(-1) + 1e-6).sqrt()
    largest = (distance * (mask[:, :, None] & mask[:, None])).amax(dim=(1, 2), keepdim=True)
    dx, dy, dz = offsets.unbind(-1)
    return torch.stack([distance / largest, dz / distance, level / distance, dy / level, dx / level], dim=-1)


def _place_features(boxes: Tensor) -> Tensor:
    """Centre and size, with waves of the centre so that attention can tell near from far."""
    waves = (boxes[..., :3, None] * boxes.new_tensor(_SCALES)).flatten(-2)
    sizes = torch.stack([*extents_along(boxes, 0.0), boxes[..., 5]], dim=-1)
    return torch.cat([(boxes[..., :3] / 4).tanh() * 2, sizes.log1p(), waves.sin(), waves.cos()], dim=-1)


def _bearing_features(boxes: Tensor) -> Tensor:
    """Bearing and distance of each box's centre and nearest point, from an observer at the origin."""
    features = []
    for x, y in ((boxes[..., 0], boxes[..., 1]), nearest_offsets(boxes, boxes[..., 0], boxes[..., 1])):
        ux, uy, distance = polar(x, y)
        angles = torch.atan2(y, x)[..., None] * boxes.new_tensor(_HARMONICS)
        clarity = (ux * ux + uy * uy)[..., None]  # No bearing to what one stands in.
        features += [angles.sin() * clarity, angles.cos() * clarity]
        features.append(torch.stack([distance.log(), (-2 * distance).exp() * 2, (8 * uy).tanh(), (8 * ux).tanh()], -1))
    return torch.cat(features, dim=-1)


class _SpatialAttentionLayer(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(size)
        self.qkv = nn.Linear(size, 3 * size)
        self.spatial = nn.Linear(size, 6 * heads)  # For each head: five weights on the pair features, and a bias.
        self.out = nn.Linear(size, size)
        self.feed = nn.Sequential(nn.LayerNorm(size), mlp(size, 2 * size, size))

    def forward(self, states: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(states)
        query, key, value = self.qkv(normed).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = self.spatial(normed).unflatten(-1, (self.heads, 6))
        bias = F.logsigmoid(torch.einsum("bihf,bijf->bhij", weights, F.pad(pairs, (0, 1), value=1.0)))
        scores = (query @ key.mT / math.sqrt(query.shape[-1]) + bias).masked_fill(~mask[:, None, None], MASKED)
        states = states + self.out((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return states + self.feed(states)


class ObjectEncoder(nn.Module):
    def __init__(self, config: Situ3DConfig, size: int, layers: int, heads: int) -> None:
        super().__init__()
        embedding = config.get_text_config().hidden_size
        self.points = nn.Linear(config.point_config.output_size, size, bias=False)
        self.names = nn.Linear(embedding, size, bias=False)
        self.traits = mlp(NUM_TRAITS, size, size)
        self.place = nn.Linear(6 + 6 * len(_SCALES), size)
        self.bearing = mlp(4 * len(_HARMONICS) + 8, size, size)
        self.tallies = nn.Embedding(NUM_TALLIES * (MAX_TALLY + 1), size)
        self.marker = nn.Embedding(2, size)  # Whether this is the object to describe.
        self.layers = nn.ModuleList(_SpatialAttentionLayer(size, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(size)

    def forward(
        self, rooms: Rooms, points: Tensor, names: Tensor, tallies: Tensor, posed: Tensor, marked: Tensor
    ) -> Tensor:
        """One state an object, [B, N, C]. `posed` [B] says which rooms are in an observer's frame."""
        dtype, posed = self.place.weight.dtype, posed[:, None, None]
        counted = self.tallies(tallies + torch.arange(NUM_TALLIES, device=tallies.device) * (MAX_TALLY + 1))
        states = self.points(points) + self.names(names * math.sqrt(names.shape[-1]))
        states = states + self.traits(rooms.traits.to(dtype)) + self.marker(marked.long()) + counted[:, :, 0]
        states = states + posed * (self.bearing(_bearing_features(rooms.boxes).to(dtype)) + counted[:, :, 1:].sum(2))
        place = self.place(_place_features(rooms.boxes).to(dtype))
        pairs = pair_features(rooms.boxes[..., :3], rooms.mask).to(dtype)
        for layer in self.layers:
            states = layer(states + place, pairs, rooms.mask)
        return self.norm(states)


class Connector(ObjectEncoder):
    """The objects' states, and what takes them into the language model's space."""

    def __init__(self, config: Situ3DConfig) -> None:
        size, embedding = config.connector_size, config.get_text_config().hidden_size
        super().__init__(config, size, config.connector_layers, config.connector_heads)
        self.projector = mlp(size, 2 * size, embedding)
        self.word_picks = WordPicks(config) if config.word_picks else None

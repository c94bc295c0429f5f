"""Tells each anchor what the situation says of it, and which way the other named objects lie.

The paper leaves both to its language model. A small one does not learn them in the training that a CPU gives.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .layers import MASKED, NeighbourLayer, mlp, nearest_offsets, polar, run_gru, turn
from .room_tensors import NUM_TRAITS, Rooms

_SIZE, _LAYERS, _PAIR_FEATURES, _PLACE_FEATURES = 128, 2, 10, 10


class AnchorReader(nn.Module):
    def __init__(self, config: Situ3DConfig) -> None:
        super().__init__()
        embedding = config.get_text_config().hidden_size
        self.embed = nn.Linear(embedding, _SIZE)
        self.context = nn.GRU(_SIZE, _SIZE // 2, batch_first=True, bidirectional=True)
        self.word_heads = nn.Linear(2 * _SIZE, 3 * _SIZE)
        self.traits = mlp(NUM_TRAITS + _PLACE_FEATURES, _SIZE, _SIZE)
        self.layers = nn.ModuleList(NeighbourLayer(_SIZE, _PAIR_FEATURES, 0.0) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_SIZE)
        self.weigh = nn.Linear(_SIZE, 1)
        self.out = nn.Linear(_SIZE, embedding)

    def forward(self, words: Tensor, word_mask: Tensor, names: Tensor, rooms: Rooms) -> tuple[Tensor, Tensor]:
        """What to add to the state of [GRD] [B, E] and to each object's [B, N, E], from unit-length embeddings."""
        scale, dtype = math.sqrt(words.shape[-1]), self.embed.weight.dtype
        embedded, named = (self.embed(part.to(dtype) * scale) for part in (words, names))
        text = torch.cat([run_gru(self.context, embedded, word_mask).to(embedded.dtype), embedded], dim=-1)
        key, value, whole = self.word_heads(text).chunk(3, dim=-1)
        naming = named @ key.mT / math.sqrt(_SIZE) + 14 * (names @ words.mT - 0.4)
        naming = F.pad(naming.masked_fill(~word_mask[:, None], MASKED), (0, 1)).softmax(-1)[..., :-1]
        places, pairs = (part.to(dtype) for part in _geometry(rooms))
        states = named / 2 + 2 * naming.to(value.dtype) @ value
        states = states + self.traits(torch.cat([rooms.traits.to(dtype), places], dim=-1))
        states = states + whole.masked_fill(~word_mask[..., None], MASKED).amax(dim=1, keepdim=True) / 2
        hidden = torch.zeros_like(places[..., 0]).masked_fill(~rooms.mask, MASKED)
        for layer in self.layers:
            states, _ = layer(states, pairs, hidden)
        states = self.norm(states)
        pooled = ((self.weigh(states) + hidden[..., None]).softmax(dim=1) * states).sum(dim=1)
        return self.out(pooled), self.out(states)


def _geometry(rooms: Rooms) -> tuple[Tensor, Tensor]:
    """Of each anchor [B, N, F] and of each pair [B, from, to, F], in the room's frame and in the first anchor's."""
    boxes = rooms.boxes
    cos, sin, _ = polar(-boxes[..., 0], -boxes[..., 1], 1e-3)
    margins = (rooms.half_extents[:, None] - boxes[..., :2].abs()).tanh()
    places = torch.cat([torch.stack([cos, sin], -1) * 2, boxes[..., :2] / 2, margins, boxes[..., 3:6].log1p()], dim=-1)
    places = torch.cat([places, (2 * cos * sin)[..., None]], dim=-1)
    dx, dy, dz = (boxes[:, None, :, :3] - boxes[:, :, None, :3]).unbind(-1)
    ux, uy, distance = polar(dx, dy, 0.2)
    nx, ny, gap = polar(*nearest_offsets(boxes[:, None], dx, dy))
    towards = (ux + nx, uy + ny)
    pairs = [gap.log1p(), distance.log1p(), dz.tanh(), (-3 * gap).exp(), dx / 2, dy / 2, *towards]
    return places, torch.stack([*pairs, *turn(*towards, cos[..., None], sin[..., None])], dim=-1)

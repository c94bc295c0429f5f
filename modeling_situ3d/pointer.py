"""The pointer: a small decoder that predicts an answer's next token by picking objects and copying their names.

A language model needs millions of tokens to learn to read object tokens. The pointer learns from the same examples at a
small part of the cost, apart from it, and generation multiplies their two distributions.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .connector import ObjectEncoder
from .layers import MASKED, mlp, nearest_offsets, polar, run_gru
from .room_tensors import Rooms

_SIZE, _HEADS, _KEY_SIZE = 128, 4, 32
_CUES = 4  # For each object: how like its name are two chosen words, the question, and the answer so far.
_RELATIONS, _PAIR_FEATURES = 8, 11
_COUNTS = 12


def _pair_features(boxes: Tensor) -> Tensor:
    """[B, from, to, _PAIR_FEATURES], with left and behind as seen from the origin."""
    dx, dy, dz = (boxes[:, None, :, :3] - boxes[:, :, None, :3]).unbind(-1)
    sight_x, sight_y, _ = polar(boxes[..., :1], boxes[..., 1:2])
    ux, uy, distance = polar(dx, dy, 0.2)
    gap = polar(*nearest_offsets(boxes[:, None], dx, dy))[2]
    rise = dz.abs() - (boxes[:, None, :, 5] + boxes[:, :, None, 5]) / 2
    sides = [ux * sight_x + uy * sight_y, uy * sight_x - ux * sight_y]
    nearness = [(-4 * gap).exp(), (-4 * gap.mT).exp(), (-gap).exp(), (-distance).exp(), distance.log1p()]
    itself = (distance + dz.abs() < 0.21).to(dz.dtype)
    return torch.stack([*sides, *nearness, (3 * dz).tanh(), (3 * dz).tanh().abs(), (3 * rise).tanh(), itself], dim=-1)


class _Hop(nn.Module):
    """Each head picks one object, or none, and counts the objects that it would take."""

    def __init__(self, cues: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(2 * _SIZE)
        self.query = nn.Linear(2 * _SIZE, _HEADS * (_KEY_SIZE + cues + 1))
        self.key_value = nn.Linear(_SIZE, 2 * _HEADS * _KEY_SIZE)
        self.update = mlp(2 * _SIZE + _HEADS * (_KEY_SIZE + _CUES + 1) + _COUNTS, 2 * _SIZE, 2 * _SIZE)

    def forward(self, state: Tensor, objects: Tensor, cues: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """From states [B, A, 2 S], objects [B, N, S] and cues [B, A, N, C], to new states and picks [B, A, H, N]."""
        normed = self.norm(state)
        query, weights, absent = (
            self.query(normed).unflatten(-1, (_HEADS, -1)).split([_KEY_SIZE, cues.shape[-1], 1], -1)
        )
        key, value = self.key_value(objects).unflatten(-1, (2, _HEADS, -1)).unbind(2)
        named = cues.new_tensor([2.0, 2.0, 0.0, 0.0])[:, None] * torch.eye(_HEADS, cues.shape[-1], device=cues.device)
        logits = torch.einsum("bahk,bnhk->bahn", query, key) / math.sqrt(_KEY_SIZE) + 4 * (weights + named) @ cues.mT
        logits = logits.masked_fill(~mask[:, None, None], MASKED)
        picks, none = torch.cat([logits, absent + 3], dim=-1).softmax(-1).split([mask.shape[1], 1], dim=-1)
        count = (logits[:, :, 1] - 4).sigmoid().sum(-1, keepdim=True)
        counted = (-((count - torch.arange(_COUNTS, device=count.device)) ** 2)).exp() * 3
        read = torch.cat([torch.einsum("bahn,bnhk->bahk", picks, value), 2 * picks @ cues[..., :_CUES], 2 * none], -1)
        return state + self.update(torch.cat([normed, read.flatten(2), counted], dim=-1)), picks


class Pointer(nn.Module):
    def __init__(self, config: Situ3DConfig) -> None:
        super().__init__()
        embedding = config.get_text_config().hidden_size
        self.objects = ObjectEncoder(config, _SIZE, layers=1, heads=_HEADS)
        self.relate = mlp(_PAIR_FEATURES, 2 * _RELATIONS, _RELATIONS)
        self.embed = nn.Linear(embedding, _SIZE)
        self.role = nn.Embedding(4, _SIZE)  # Inside the question, at its end, in the answer; and "there is a pose".
        self.context = nn.GRU(_SIZE, _SIZE, batch_first=True)
        self.choose_words = nn.Linear(_SIZE, 2)
        self.dropout = nn.Dropout(0.1)
        self.first_hop, self.second_hop = _Hop(_CUES), _Hop(_CUES + _RELATIONS)
        self.out = nn.Sequential(nn.LayerNorm(2 * _SIZE), nn.Linear(2 * _SIZE, embedding + 2))
        reads = config.pointer_reads_situation
        self.situation = nn.GRU(_SIZE, _SIZE // 2, batch_first=True, bidirectional=True) if reads else None

    def read_situation(self, words: Tensor, mask: Tensor) -> Tensor:
        """A state [B, L, S] for each of a situation's words, given as unit embeddings, to stand among the objects."""
        assert self.situation is not None
        embedded = self.dropout(self.embed(words * math.sqrt(words.shape[-1])))
        at_least_one = F.pad(mask[:, 1:], (1, 0), value=True)
        return 2 * run_gru(self.situation, embedded, at_least_one)

    def forward(
        self,
        ids: Tensor,
        asked: Tensor,
        rows: Tensor,
        wanted: Tensor,
        objects: Tensor,
        names: Tensor,
        rooms: Rooms,
        posed: Tensor,
        directions: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """For each wanted place, in order, a vector [A, E] whose product with a token's direction is its logit.

        Args:
            ids: [Q, L], each question and then its answer so far, padded on the right with -1.
            asked, rows: [Q], each question's length, and its room in ascending order.
            wanted: [Q, L], the places whose next token to predict.
            objects, names: [B, N, S] from `self.objects`, and the names' directions [B, N, E].
            directions: From token ids [..., 1] to unit embeddings.
        """
        distinct, index = ids.unique(return_inverse=True)
        table, places = directions(distinct[:, None]), torch.arange(ids.shape[1], device=ids.device)
        question = places < asked[:, None]
        roles = (places >= asked[:, None] - 1).long() + ~question
        words = self.embed(table * math.sqrt(table.shape[-1]))[index] + self.role(roles)
        words = self.dropout(words + posed[rows, None, None] * self.role.weight[3])
        context = run_gru(self.context, words, ids >= 0)
        summary = (context + words / 2).masked_fill(~question[..., None], MASKED).amax(dim=1)
        alike = (table @ names.flatten(0, 1).T).unflatten(1, names.shape[:2])[index, rows[:, None]]  # [Q, L, N]
        naming = self.choose_words(context) + 6 * alike.amax(-1, keepdim=True)
        chosen = naming.masked_fill(~question[..., None], MASKED).softmax(1).mT @ alike
        asked_about = torch.cat([chosen, (alike * question[..., None]).amax(1, keepdim=True)], dim=1).mT  # [Q, N, 3]
        turn, place = wanted.nonzero(as_tuple=True)
        said = (alike * ~question[..., None]).cummax(dim=1).values[turn, place]

        # The wanted places of one room go side by side, so that they share its objects' keys.
        counts = rows[turn].bincount(minlength=len(names))
        slots = torch.arange(int(counts.max()), device=ids.device) < counts[:, None]
        order = (slots.flatten().cumsum(0) - 1).view_as(slots)
        state = torch.cat([context[turn, place] + words[turn, place] / 2, summary[turn]], dim=-1)[order]
        cues = torch.cat([asked_about[turn], said[..., None]], dim=-1)[order]
        state, first = self.first_hop(state, objects, cues, rooms.mask)
        relations = (first[:, :, 0] @ self.relate(_pair_features(rooms.boxes)).flatten(2)).unflatten(
            -1, (-1, _RELATIONS)
        )
        state, second = self.second_hop(state, objects, torch.cat([cues, relations], dim=-1), rooms.mask)
        free, gates = self.out(self.dropout(state)).split([names.shape[-1], 2], dim=-1)
        copied = (F.softplus(gates)[..., None] * torch.stack([first[:, :, 3], second[:, :, 3]], dim=2)).sum(2) @ names
        return (3 * free + 8 * copied)[slots]

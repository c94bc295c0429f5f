"""Many questions behind one room: how a row's tokens are laid out, what each may see, and how a row is unpacked.

A row is a shared prefix (segment 0) and then its turns (segments 1, 2, ...). A turn sees the prefix and itself, and
numbers its positions on from the prefix, so it gets the result that it would get alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import DynamicCache

TEXT, OBJECT, GROUND, QUESTION, SITUATION = range(5)
PADDING_SEGMENT = -1
IGNORED = -100


@dataclass
class PackedRow:
    """Objects and [GRD] are marked by their type and not by a token, so no text can spell them."""

    input_ids: list[int] = field(default_factory=list)
    token_types: list[int] = field(default_factory=list)
    segment_ids: list[int] = field(default_factory=list)
    position_ids: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    _segment: int = 0
    _position: int = 0
    _turn_start: int = 0

    def add(self, ids: Sequence[int], token_type: int = TEXT, *, answer: bool = False) -> None:
        """Append tokens. Objects share one position, which is what makes their order irrelevant."""
        count, start = len(ids), self._position
        self.input_ids += ids
        self.token_types += [token_type] * count
        self.segment_ids += [self._segment] * count
        self.position_ids += [start] * count if token_type == OBJECT else range(start, start + count)
        self.labels += ids if answer else [IGNORED] * count
        self._position += 1 if token_type == OBJECT else count

    def next_turn(self) -> None:
        if not self._segment:
            self._turn_start = self._position
        self._segment, self._position = self._segment + 1, self._turn_start


def attention_bias(segment_ids: Tensor, token_types: Tensor, dtype: torch.dtype, last: int) -> Tensor:
    """[B, 1, last, T], added to the last tokens' attention scores: a form that sdpa and eager read alike."""
    order = torch.arange(segment_ids.shape[1], device=segment_ids.device)
    keys, objects = segment_ids[:, None], token_types == OBJECT
    allowed = (order[-last:, None] >= order) & ((keys == 0) | (keys == segment_ids[:, -last:, None]))
    allowed |= objects[:, -last:, None] & objects[:, None]
    bias = torch.zeros(allowed.shape, dtype=dtype, device=order.device)
    return bias.masked_fill_(~allowed, torch.finfo(dtype).min)[:, None]


def unpack_turns(segment_ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each turn: its row [Q, 1], the places [Q, L] of its prefix and tokens, and their left-padded mask."""
    rows, segments = torch.unique(torch.stack([(segment_ids > 0).nonzero()[:, 0], segment_ids[segment_ids > 0]]), dim=1)
    members = (segment_ids[rows] == 0) | (segment_ids[rows] == segments[:, None])
    mask, places = members.long().sort(dim=1, stable=True)
    longest = int(mask.sum(1).max())
    return rows[:, None], places[:, -longest:], mask[:, -longest:]


def gather_cache(cache: DynamicCache, rows: Tensor, places: Tensor) -> DynamicCache:
    """A cache with one entry for each row of `places`."""
    return DynamicCache(
        [tuple(states[rows, :, places].transpose(1, 2) for states in (keys, values)) for keys, values, _ in cache]
    )


def gather_turns(input_ids: Tensor, segment_ids: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """For each turn: its `chosen` tokens [Q, L], padded on the right with -1, and its row [Q]."""
    width = segment_ids.shape[1]
    turns, lengths = (chosen.nonzero()[:, 0] * width + segment_ids[chosen]).unique_consecutive(return_counts=True)
    return left_aligned(input_ids[chosen], lengths), turns // width


def left_aligned(tokens: Tensor, lengths: Tensor) -> Tensor:
    """Runs of tokens of these lengths, one a row and padded on the right with -1."""
    filled = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
    return torch.full_like(filled, -1, dtype=torch.long).masked_scatter(filled, tokens)

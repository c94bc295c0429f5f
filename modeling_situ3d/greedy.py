"""Greedy decoding in packed rows: every answer grows behind its room, which is never copied or read twice."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import DynamicCache

from .layers import weights_stamp
from .packing import PADDING_SEGMENT, TEXT, attention_bias, unpack_turns

Mix = Callable[[Tensor, Tensor, Tensor], Tensor]


def run_decoder(
    language_model: nn.Module, embeds: Tensor, token_types: Tensor, segment_ids: Tensor, positions: Tensor, cache: Any
) -> Tensor:
    """The states of a row's last tokens, whose `embeds` and `positions` are given. The others are in the cache."""
    device = embeds.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else embeds.dtype
    bias = attention_bias(segment_ids, token_types, dtype, embeds.shape[1])
    decoder: Any = language_model.get_decoder()  # type: ignore[operator]
    outputs = decoder(
        inputs_embeds=embeds, attention_mask=bias, position_ids=positions, cache=cache, use_cache=cache is not None
    )
    states: Tensor = outputs.last_hidden_state
    return states


def decoder_layers(language_model: Any) -> tuple[str, nn.ModuleList]:
    """The decoder's list of layers, and its name there."""
    children = language_model.get_decoder().named_children()
    return next((name, child) for name, child in children if isinstance(child, nn.ModuleList))


@contextlib.contextmanager
def first_layers(language_model: Any, count: int | None) -> Iterator[None]:
    """While it lasts, the language model ends after this many layers."""
    decoder, (name, layers) = language_model.get_decoder(), decoder_layers(language_model)
    setattr(decoder, name, layers[:count])
    try:
        yield
    finally:
        setattr(decoder, name, layers)


class GreedyDecoder:
    """Remembers the last single room that it read, so that the next question from there starts at once."""

    def __init__(self) -> None:
        self._last: tuple[Any, Tensor, Any] | None = None

    def _read(
        self, model: nn.Module, embeds: Tensor, types: Tensor, segments: Tensor, positions: Tensor
    ) -> tuple[Tensor, DynamicCache]:
        """In one pass, the states of all that is not remembered, and the whole rows' cache."""
        if len(embeds) > 1:
            return run_decoder(model, embeds, types, segments, positions, cache := DynamicCache()), cache
        length, last = int((segments == 0).sum()), self._last
        layout = [part[:, :length].tolist() for part in (types, positions)]
        key, room = (weights_stamp(model.parameters()), model.training, layout), embeds[:, :length]
        if last is not None and last[0] == key and torch.equal(last[1], room):
            cache = DynamicCache(last[2])
            return run_decoder(model, embeds[:, length:], types, segments, positions[:, length:], cache), cache
        states = run_decoder(model, embeds, types, segments, positions, cache := DynamicCache())
        kept = [(keys[:, :, :length].clone(), values[:, :, :length].clone()) for keys, values, _ in cache]
        self._last = (key, room, kept)
        return states, cache

    def __call__(
        self, model: Any, embeds: Tensor, types: Tensor, segments: Tensor, positions: Tensor, *,
        max_new_tokens: int, eos_token_id: Any, pad_token_id: int, mix: Mix | None, streamer: Any,
    ) -> Tensor:  # fmt: skip
        """The new tokens [Q, L]. `mix` takes the answers so far, their turns and their logits to the final scores."""
        states, cache = self._read(model, embeds, types, segments, positions)
        start = embeds.shape[1] - states.shape[1]
        rows, places, _ = unpack_turns(segments)
        rows, last = rows[:, 0], places[:, -1]
        states, own_segments, own_positions = states[rows, last - start], segments[rows, last], positions[rows, last]
        active, ends = torch.arange(len(rows), device=rows.device), torch.tensor(eos_token_id, device=rows.device)
        written = rows.new_empty(len(rows), 0)
        if streamer is not None:
            streamer.put(written.cpu())
        while True:
            logits = model.get_output_embeddings()(states).float()
            tokens = (logits if mix is None else mix(written[active], active, logits)).argmax(-1)
            written = F.pad(written, (0, 1), value=pad_token_id)
            written[active, -1] = tokens
            if streamer is not None:
                streamer.put(tokens.cpu())
            active, tokens = (part[~torch.isin(tokens, ends)] for part in (active, tokens))
            if not len(active) or written.shape[1] >= max_new_tokens:
                break
            counts = rows[active].bincount(minlength=len(embeds))
            slots = torch.arange(int(counts.max()), device=rows.device) < counts[:, None]
            ids, new_segments, new_positions = (
                torch.full_like(slots, fill, dtype=torch.long).masked_scatter(slots, values)
                for fill, values in (
                    (0, tokens),
                    (PADDING_SEGMENT, own_segments[active]),
                    (0, own_positions[active] + written.shape[1]),
                )
            )
            types, segments = F.pad(types, (0, ids.shape[1]), value=TEXT), torch.cat([segments, new_segments], dim=1)
            states = run_decoder(model, model.get_input_embeddings()(ids), types, segments, new_positions, cache)[slots]
        if streamer is not None:
            streamer.end()
        return written

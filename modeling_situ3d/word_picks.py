"""Lets each word of a question pick objects before the language model reads it.

"Desk" then arrives already carrying the desk's bearing, colour and count. A small language model would otherwise spend
most of its training on learning to look that up.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .layers import MASKED, mlp
from .room_tensors import Rooms

_HEADS, _KEY_SIZE = 4, 32
_NAME_WEIGHTS = (0.0, 14.0, 14.0, 7.0)  # The first head starts with no taste for names, and is left to find directions.
_NEARNESS_WEIGHTS = (1.0, 1.0, 0.2, 0.5)


class WordPicks(nn.Module):
    def __init__(self, config: Situ3DConfig) -> None:
        super().__init__()
        size, embedding = config.connector_size, config.get_text_config().hidden_size
        self.word_query = nn.Linear(embedding, _HEADS * (_KEY_SIZE + 2))
        self.question_query = nn.Linear(embedding, _HEADS * (_KEY_SIZE + 2), bias=False)
        self.key = nn.Linear(size, _HEADS * _KEY_SIZE)
        self.value = mlp(size, size, size)
        self.out = nn.Linear(size + _HEADS, embedding)

    def forward(
        self, words: Tensor, same_question: Tensor, names: Tensor, states: Tensor, tokens: Tensor, rooms: Rooms
    ) -> Tensor:
        """What to add to each token's embedding, [B, T, E].

        Args:
            words, names: Unit-length embeddings of the tokens [B, T, E] and of the objects' names [B, N, E].
            same_question: [B, T, T], which tokens are words of one question.
            states, tokens: The objects as the connector has them [B, N, C], and as the language model does [B, N, E].
        """
        scale = math.sqrt(words.shape[-1])
        question = F.normalize(same_question.to(words.dtype) @ words, dim=-1)
        queries = (self.word_query(words * scale) + self.question_query(question * scale)).unflatten(-1, (_HEADS, -1))
        query, literal, absent = queries.transpose(1, 2).split([_KEY_SIZE, 1, 1], dim=-1)  # [B, H, T, ...]
        key, value = (part(states).unflatten(-1, (_HEADS, -1)).transpose(1, 2) for part in (self.key, self.value))
        by_name, by_nearness = (words.new_tensor(each)[:, None, None] for each in (_NAME_WEIGHTS, _NEARNESS_WEIGHTS))
        distance = rooms.boxes[:, None, None, :, :2].norm(dim=-1).add(0.3).log()
        logits = query @ key.mT / math.sqrt(_KEY_SIZE) - 2 * by_nearness * distance
        logits = logits + (by_name + literal) * ((words @ names.mT)[:, None] - 0.3)
        logits = torch.cat([logits.masked_fill(~rooms.mask[:, None, None], MASKED), absent], dim=-1)
        picks, none = logits.softmax(-1).to(value.dtype).split([states.shape[1], 1], dim=-1)
        read = self.out(torch.cat([picks @ value, none], dim=-1).transpose(1, 2).flatten(2))
        return (read + 0.3 * picks[:, 0] @ tokens) * same_question.any(-1, keepdim=True)

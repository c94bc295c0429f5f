"""Joins the pointer to a batch: its loss on the answers, and its share in each generated token."""

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import LogitsProcessor

from .packing import IGNORED, QUESTION, SITUATION, gather_turns, left_aligned
from .pointer import Pointer
from .room_tensors import Rooms

if TYPE_CHECKING:
    from .modeling_situ3d import Situ3DModel

_RANDOM_TOKENS = 600  # Training scores the batch's own tokens and this many others, not the whole vocabulary.
_NOWHERE = (0.0, 0.0, -10.0, 0.0, 0.0, 0.0, 0.0)
_SAID_NAME = 0.6  # Or "the" in a question would name an object as clearly as "desk" does.


class PointerReading:
    """A batch's rooms and questions as the pointer reads them. `inputs` are the rest of the processor's output."""

    def __init__(
        self,
        model: "Situ3DModel",
        pointer: Pointer,
        input_ids: Tensor,
        token_types: Tensor,
        segment_ids: Tensor,
        **inputs: Tensor,
    ) -> None:
        self.model, self.pointer, self.rooms = model, pointer, Rooms(*(inputs[name] for name in Rooms._fields))
        self.row_tokens, self.posed = (input_ids, segment_ids), inputs["posed"]
        self.is_question = token_types == QUESTION
        self.questions, self.rows = gather_turns(input_ids, segment_ids, self.is_question)
        self.names = model.phrase_directions(self.rooms.label_ids) * model.config.use_labels
        points = inputs["point_features"].float()
        self.objects = self.pointer.objects(
            self.rooms, points, self.names, inputs["tallies"], self.posed, inputs["marked"]
        )
        if self.pointer.situation is not None and (said := token_types == SITUATION).any():
            self._add_situation(left_aligned(input_ids[said], said.sum(1)))

    def _add_situation(self, ids: Tensor) -> None:
        """Each word becomes an object with itself as its name, far from every box."""
        words, mask = self.model.phrase_directions(ids[..., None]), ids >= 0
        self.objects = torch.cat([self.objects, self.pointer.read_situation(words, mask)], dim=1)
        self.names = torch.cat([self.names, words * _SAID_NAME], dim=1)
        boxes = torch.cat([self.rooms.boxes, self.rooms.boxes.new_tensor(_NOWHERE).expand(*ids.shape, -1)], dim=1)
        self.rooms = self.rooms._replace(boxes=boxes, mask=torch.cat([self.rooms.mask, mask], dim=1))

    def _predict(self, ids: Tensor, asked: Tensor, rows: Tensor, wanted: Tensor) -> Tensor:
        return self.pointer(
            ids, asked, rows, wanted, self.objects, self.names, self.rooms, self.posed, self.model.phrase_directions
        )

    def answer_vectors(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """What is predicted for each of the answers' tokens [A, E], and the turns' tokens [Q, L]."""
        ids, rows = gather_turns(*self.row_tokens, self.is_question | (labels != IGNORED))
        asked = (self.questions >= 0).sum(1)
        wanted = (torch.arange(ids.shape[1], device=ids.device) >= asked[:, None] - 1) & (
            F.pad(ids[:, 1:], (0, 1), value=-1) >= 0
        )
        return self._predict(ids, asked, rows, wanted), ids

    def loss(self, labels: Tensor) -> Tensor:
        """Added up over each row's answer tokens, and averaged over the rows."""
        (vectors, ids), targets = self.answer_vectors(labels), labels[labels != IGNORED]
        others = (
            torch.rand(_RANDOM_TOKENS, device=ids.device) ** 2 * self.model.config.text_config.vocab_size
        )  # Low ids are common.
        tokens, index = torch.cat(
            [targets, ids[ids >= 0], self.rooms.label_ids[self.rooms.label_ids >= 0], others.long()]
        ).unique(return_inverse=True)
        logits = vectors @ self.model.phrase_directions(tokens[:, None]).T
        return F.cross_entropy(logits.float(), index[: len(targets)], reduction="sum") / len(labels)

    def next_vectors(self, written: Tensor, turns: Tensor) -> Tensor:
        """What is predicted [Q, E] for the token after each of these turns' answers so far."""
        asked, steps = (self.questions[turns] >= 0).sum(1), written.shape[1]
        places = asked[:, None] + torch.arange(steps, device=asked.device)
        ids = F.pad(self.questions[turns], (0, steps), value=-1).scatter(1, places, written)
        last = F.one_hot(asked + steps - 1, ids.shape[1]).bool()
        return self._predict(ids, asked, self.rows[turns], last)


class PointerShare(LogitsProcessor):
    """The share of a model's pointers in each token that it generates for a batch."""

    def __init__(self, model: "Situ3DModel", **inputs: Tensor) -> None:
        self.model, self.readings = model, [PointerReading(model, pointer, **inputs) for pointer in model.pointers]
        self._prompt_length: int | None = None

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self._prompt_length = self._prompt_length or input_ids.shape[1]
        copies = len(input_ids) // len(self.readings[0].rows)
        turns = torch.arange(len(input_ids), device=input_ids.device) // copies
        return self.mix(input_ids[:, self._prompt_length :], turns, scores)

    def mix(self, written: Tensor, turns: Tensor, scores: Tensor) -> Tensor:
        """The weighted product of the language model's distribution and the pointers', as log chances."""
        vectors = torch.stack([reading.next_vectors(written, turns) for reading in self.readings]).mean(0)
        weight = self.model.config.pointer_weight
        return ((1 - weight) * scores + weight * self.model.score_tokens(vectors)).log_softmax(-1)

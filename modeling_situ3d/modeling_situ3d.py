"""The whole model: encode the objects, insert them among the text, run the language model, read the heads."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, DynamicCache, GenerationConfig, LogitsProcessorList, PreTrainedModel
from transformers.utils import ModelOutput

from .anchor_reader import AnchorReader
from .configuration_situ3d import Situ3DConfig
from .connector import Connector
from .fast_linear import fast_linear_layers, linear
from .field import PoseField, Reading
from .field_loss import contrastive_loss
from .greedy import GreedyDecoder, first_layers, run_decoder
from .packing import (
    GROUND,
    IGNORED,
    OBJECT,
    PADDING_SEGMENT,
    QUESTION,
    SITUATION,
    gather_cache,
    left_aligned,
    unpack_turns,
)
from .point_encoder import PointEncoder
from .pointer import Pointer
from .pointer_decoding import PointerReading, PointerShare
from .pretrained import Situ3DPreTrainedModel
from .room_tensors import SCORE_TRAIT, Rooms
from .token_heads import AnchorHead, ObjectHead, object_loss

_COMMON_AXES = 2  # The embeddings' main axes say how common a token is, and make "the" resemble "table".


@dataclass
class Situ3DOutput(ModelOutput):
    """
    Attributes:
        loss: The losses whose targets were given, added up for each row and averaged over the rows.
        logits: [B, T, V] for each next token or, with `labels`, [A, V] at the answers' tokens alone.
        poses: [B, 4] from the anchor head, in the room's frame. Only rows with [GRD] mean anything.
        pose_confidence: [B].
        object_logits: [B, N], from [GRD] and each object's state.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    poses: Tensor | None = None
    pose_confidence: Tensor | None = None
    object_logits: Tensor | None = None


def _learning(members: list[Any]) -> list[Any]:
    """Those that are being trained or, if none is, all."""
    return [member for member in members if member.embed.weight.requires_grad] or members


class Situ3DModel(Situ3DPreTrainedModel):
    """Takes what `Situ3DProcessor` returns. `language_model` is an already loaded one to build around."""

    embedding_mean: Tensor
    embedding_axes: Tensor

    def __init__(self, config: Situ3DConfig, language_model: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.point_encoder = PointEncoder(config.point_config)
        self.connector = Connector(config)
        self.ground_token = nn.Embedding(1, config.text_config.hidden_size)
        self.anchor_head = AnchorHead(config)
        self.anchor_reader = AnchorReader(config) if config.anchor_reader else None
        self.object_head = ObjectHead(config)
        members = config.field_members if config.pose_head == "field" else 0
        self.pose_fields = nn.ModuleList(
            PoseField(config, misfits=config.field_misfit_rate > 0 and not index) for index in range(members)
        )
        self.object_field = PoseField(config) if config.find_head == "field" else None
        self.pointer = Pointer(config) if config.pointer_weight else None
        more = config.pointer_members - 1 if config.pointer_weight else 0
        self.more_pointers = nn.ModuleList(Pointer(config) for _ in range(more))
        self._token_norms: Tensor | None = None
        self._greedy = GreedyDecoder()
        self.register_buffer("embedding_mean", torch.zeros(config.text_config.hidden_size))
        self.register_buffer("embedding_axes", torch.zeros(_COMMON_AXES, config.text_config.hidden_size))
        self.language_model = language_model or AutoModelForCausalLM.from_config(config.text_config)
        self.post_init()

    @property
    def pointers(self) -> list[Any]:
        return [] if self.pointer is None else [self.pointer, *self.more_pointers]

    def start_from_language_model(self) -> None:
        """Fit a new model's own weights to the pretrained embeddings."""
        table = self.get_input_embeddings().weight.detach().float()
        self.embedding_mean.copy_(table.mean(0))
        self.embedding_axes.copy_(torch.linalg.eigh(table.T.cov()).eigenvectors[:, -_COMMON_AXES:].T)
        # What is added to them starts small, so that it does not drown them.
        for name, parameter in self.connector.named_parameters():
            if name.startswith(("projector.2.", "word_picks.out.")):
                parameter.data *= 0.1

    def get_input_embeddings(self) -> nn.Embedding:
        return self.language_model.get_input_embeddings()

    def embed_phrases(self, ids: Tensor) -> Tensor:
        """[..., L] tokens padded with -1, to the mean of their centred embeddings. No tokens give zero."""
        tokens, index = ids.flatten(0, -2).unique(return_inverse=True)
        centred = self.get_input_embeddings()(tokens.clamp(min=0)) - self.embedding_mean
        present = (ids >= 0).flatten(0, -2).to(centred.dtype)
        shares = present / present.sum(-1, keepdim=True).clamp(min=1)
        return F.embedding_bag(index, centred, mode="sum", per_sample_weights=shares).view(*ids.shape[:-1], -1)

    def phrase_directions(self, ids: Tensor) -> Tensor:
        """`embed_phrases` at unit length, where the product of two says how alike they are in meaning."""
        phrases, axes = self.embed_phrases(ids).float(), self.embedding_axes.float()
        return F.normalize(phrases - phrases @ axes.T @ axes, dim=-1)

    def score_tokens(self, vectors: Tensor) -> Tensor:
        """The products [A, V] of vectors with every token's `phrase_directions`, without building that table."""
        table, axes = self.get_input_embeddings().weight, self.embedding_axes.float()
        if self._token_norms is None:  # The embeddings are frozen, so once is enough.
            parts = (part.float() - self.embedding_mean for part in table.split(4096))
            self._token_norms = torch.cat(
                [(part.square().sum(1) - (part @ axes.T).square().sum(1)).sqrt() for part in parts]
            )
        vectors = vectors - vectors @ axes.T @ axes
        products = linear(vectors.to(table.dtype), table).float() - vectors @ self.embedding_mean.float()[:, None]
        return products / self._token_norms.to(products.device).clamp(min=1e-6)

    def with_point_features(
        self,
        mask: Tensor,
        points: Tensor | None = None,
        has_points: Tensor | None = None,
        point_keys: Any = None,
        **inputs: Any,
    ) -> dict[str, Any]:
        """The processor's output with `point_features` [B, N, C] in place of the points.

        `points` [M, P, 6] and their `point_keys` [M] are of the objects in `has_points` [B, N]. Others get zeros.
        """
        features = self.ground_token.weight.new_zeros(*mask.shape, self.config.point_config.output_size)
        if points is not None:
            features[has_points] = self.point_encoder.encode_once(points, point_keys).to(features.dtype)
        return {**inputs, "mask": mask, "point_features": features}

    def get_object_features(
        self,
        rooms: Rooms,
        tallies: Tensor,
        posed: Tensor,
        marked: Tensor,
        point_features: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The objects' tokens [B, N, E], their states in the connector, and their names' unit embeddings."""
        names = (self.embed_phrases(rooms.label_ids) * self.config.use_labels).to(point_features.dtype)
        directions = (self.phrase_directions(rooms.label_ids) * self.config.use_labels).to(point_features.dtype)
        states = self.connector(rooms, point_features, directions, tallies, posed, marked)
        # With its name's own embedding in the token, saying the name is a copy.
        return self.connector.projector(states) + names, states, directions

    def embed_rows(
        self, input_ids: Tensor, token_types: Tensor, segment_ids: Tensor, **inputs: Tensor
    ) -> tuple[Tensor, Rooms]:
        """The language model's input [B, T, E], from the output of `with_point_features` without `position_ids`."""
        rooms = Rooms(*(inputs.pop(name) for name in Rooms._fields))
        embeds = self.get_input_embeddings()(input_ids)  # [B, T, E]
        objects, states, names = self.get_object_features(rooms, **inputs)
        if self.connector.word_picks is not None:
            asked, words = token_types == QUESTION, self.phrase_directions(input_ids[..., None]).to(names.dtype)
            together = asked[:, :, None] & asked[:, None] & (segment_ids[:, :, None] == segment_ids[:, None])
            embeds = embeds + self.connector.word_picks(words, together, names, states, objects, rooms).to(embeds.dtype)
        embeds = embeds.masked_scatter((token_types == OBJECT)[..., None], objects[rooms.mask].to(embeds.dtype))
        embeds = torch.where((token_types == GROUND)[..., None], self.ground_token.weight.to(embeds.dtype), embeds)
        return embeds, rooms

    def forward(
        self,
        input_ids: Tensor | None = None,
        token_types: Tensor | None = None,
        labels: Tensor | None = None,
        target_poses: Tensor | None = None,
        target_objects: Tensor | None = None,
        field_batches: list[dict[str, Tensor]] | None = None,
        pointer_batch: dict[str, Tensor] | None = None,
        head_weight: float = 1.0,
        **inputs: Tensor,
    ) -> Situ3DOutput:
        """
        Args:
            labels: [B, T], each answer's tokens and -100 elsewhere (equation 11).
            target_poses: [B, 4] for the anchor head; NaN in rows that have none.
            target_objects: [B, N], true at the objects that a row's text describes.
            field_batches: Outputs of `Situ3DProcessor.encode_for_field`, with targets, to train the fields.
            pointer_batch: The output of `Situ3DProcessor.encode`, with answers, to train the pointer.
            head_weight: Of the losses on [GRD], beside the answers' loss.
        """
        field_rows = sum(len(batch["word_ids"]) for batch in field_batches or ())
        losses = [self._field_loss(**batch) * (len(batch["word_ids"]) / field_rows) for batch in field_batches or ()]
        if pointer_batch is not None:
            read = self.with_point_features(**pointer_batch)
            each = [PointerReading(self, one, **read).loss(read["labels"]) for one in _learning(self.pointers)]
            losses.append(torch.stack(each).mean())
        if input_ids is None or token_types is None:
            return Situ3DOutput(loss=torch.stack(losses).sum())
        positions = inputs.pop("position_ids")
        embeds, rooms = self.embed_rows(input_ids, token_types, **self.with_point_features(**inputs))
        grounded = token_types == GROUND
        states = self._decode_rows(grounded.any(-1), embeds, token_types, inputs["segment_ids"], positions)
        logits = poses = confidence = object_logits = None
        if labels is not None:
            answered = labels[:, 1:] != IGNORED
            logits = self.language_model.get_output_embeddings()(states[:, :-1][answered])
            losses.append(F.cross_entropy(logits.float(), labels[:, 1:][answered], reduction="sum") / len(labels))
        if grounded.any():
            ground = (states * grounded[..., None]).sum(1).to(self.ground_token.weight.dtype)
            objects = ground.new_zeros(*rooms.mask.shape, ground.shape[-1])
            objects[rooms.mask] = states[token_types == OBJECT].to(ground.dtype)
            if self.anchor_reader is not None:
                ground, objects = self._read_for_anchors(ground, objects, input_ids, token_types, rooms)
            anchors = self.anchor_head(ground, objects, rooms.boxes[..., :3], rooms.mask)
            poses, confidence = self.anchor_head.decode(anchors)
            object_logits = self.object_head(ground, objects, rooms.mask)
            if target_poses is not None:
                known = target_poses.isfinite().all(-1)
                losses.append(head_weight * (self.anchor_head.loss(anchors, target_poses.nan_to_num()) * known).mean())
            if target_objects is not None:
                losses.append(
                    head_weight * (object_loss(object_logits, target_objects) * target_objects.any(-1)).mean()
                )
        elif labels is None:
            logits = self.language_model.get_output_embeddings()(states)
        loss = torch.stack(losses).sum() if losses else None
        return Situ3DOutput(loss, logits, poses, confidence, object_logits)

    def _decode_rows(
        self, grounding: Tensor, embeds: Tensor, types: Tensor, segments: Tensor, places: Tensor
    ) -> Tensor:
        """The language model's states [B, T, E]: after `ground_layers` in the `grounding` rows [B], else its last."""
        if self.config.ground_layers is None or not grounding.any():
            return run_decoder(self.language_model, embeds, types, segments, places, None)

        def decode(rows: Tensor) -> Tensor:
            length = int((segments[rows] != PADDING_SEGMENT).sum(1).max())
            some = [part[rows, :length] for part in (embeds, types, segments, places)]
            states = run_decoder(self.language_model, some[0], some[1], some[2], some[3], None)
            return F.pad(states, (0, 0, 0, embeds.shape[1] - length)).to(embeds.dtype)

        states = torch.zeros_like(embeds)
        with first_layers(self.language_model, self.config.ground_layers):
            states[grounding] = decode(grounding)
        if not grounding.all():
            states[~grounding] = decode(~grounding)
        return states

    def _read_for_anchors(
        self, ground: Tensor, objects: Tensor, input_ids: Tensor, token_types: Tensor, rooms: Rooms
    ) -> tuple[Tensor, Tensor]:
        assert self.anchor_reader is not None
        said = token_types == SITUATION
        said[:, 0] = True  # So that a row with no situation has a word.
        ids = left_aligned(input_ids[said], said.sum(1))
        words, names = self.phrase_directions(ids[..., None]), self.phrase_directions(rooms.label_ids)
        added = self.anchor_reader(words, ids >= 0, names * self.config.use_labels, rooms)
        ground, objects = (
            F.layer_norm(own, own.shape[-1:]) / 4 + more for own, more in zip((ground, objects), added, strict=True)
        )
        return ground, objects

    def read_with_fields(self, fields: Any, word_ids: Tensor, **inputs: Tensor) -> tuple[list[Reading], Rooms]:
        """Read the output of `Situ3DProcessor.encode_for_field` with `pose_fields` or with `[object_field]`."""
        rooms = Rooms(**inputs)
        words, names = self.phrase_directions(word_ids[..., None]), self.phrase_directions(rooms.label_ids)
        return [field.read(words, word_ids >= 0, names, rooms) for field in fields], rooms

    def _field_loss(
        self,
        word_ids: Tensor,
        target_poses: Tensor | None = None,
        target_objects: Tensor | None = None,
        **inputs: Tensor,
    ) -> Tensor:
        if target_poses is None:
            assert self.object_field is not None and target_objects is not None  # The trainers see to that.
            (reading,), rooms = self.read_with_fields([self.object_field], word_ids, **inputs)
            return object_loss(self.object_field.score_objects(reading, rooms), target_objects).mean()
        fields = _learning([*self.pose_fields])
        misfits = round(len(word_ids) * self.config.field_misfit_rate) * (
            self.training and fields[0].misfit is not None
        )
        word_ids = torch.cat([word_ids.flip(0)[:misfits], word_ids[misfits:]])
        readings, rooms = self.read_with_fields(fields, word_ids, **inputs)
        room = (rooms.half_extents, rooms.boxes[..., :2], rooms.traits[..., SCORE_TRAIT].exp() * rooms.mask)
        losses = [
            contrastive_loss(partial(field.score, reading, rooms), target_poses, *room, reading.misfit, misfits)
            for field, reading in zip(fields, readings, strict=True)
        ]
        return torch.stack(losses).mean()

    @torch.no_grad()
    def generate(
        self, input_ids: Tensor, token_types: Tensor, segment_ids: Tensor, position_ids: Tensor, **inputs: Any
    ) -> Tensor:
        """The new tokens [Q, L] for each of the batch's Q questions, in order. A room is read once for all of its own.

        Keywords that are not the processor's go to `GenerationConfig`, such as `num_beams` and `max_new_tokens`.
        """
        defaults = self.language_model.generation_config
        settings = {
            "num_beams": self.config.answer_beams,
            "max_new_tokens": self.config.answer_max_tokens,
            "do_sample": False,
            "eos_token_id": defaults.eos_token_id,
            "pad_token_id": torch.tensor(defaults.eos_token_id).flatten()[0].item(),
        }
        settings |= {key: inputs.pop(key) for key in inputs.keys() & vars(GenerationConfig()).keys()}
        settings["streamer"] = inputs.pop("streamer", None)
        inputs = self.with_point_features(**inputs)
        inputs |= {"input_ids": input_ids, "token_types": token_types, "segment_ids": segment_ids}
        reading = PointerShare(self, **inputs) if self.pointers else None
        layout = (self.embed_rows(**inputs)[0], token_types, segment_ids, position_ids)
        plain = {
            key: value
            for key, value in settings.items()
            if (key, value) not in (("num_beams", 1), ("do_sample", False))
        }
        if plain.keys() == {"max_new_tokens", "eos_token_id", "pad_token_id", "streamer"}:
            with fast_linear_layers(self.language_model):
                return self._greedy(self.language_model, *layout, mix=reading and reading.mix, **plain)
        run_decoder(self.language_model, *layout, cache := DynamicCache())
        rows, places, mask = unpack_turns(segment_ids)
        copies = max(settings["num_beams"], settings.get("num_return_sequences", 1))
        # Each prompt's last token is left out of the cache, for the language model's own loop to start from.
        cache = gather_cache(cache, rows.repeat_interleave(copies, 0), places[:, :-1].repeat_interleave(copies, 0))
        tokens = self.language_model.generate(
            input_ids=input_ids[rows, places],
            attention_mask=mask,
            position_ids=position_ids[rows, places],
            cache=cache,
            logits_processor=LogitsProcessorList([reading] if reading else []),
            **settings,
        )
        return tokens[:, places.shape[1] :]

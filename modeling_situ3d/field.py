"""The pose field: scores candidate poses by how well the room, seen from each, fits a text.

    score(pose) = prior(pose) + sum over words w of gate(w) * logsumexp over objects o of
                  [ match(w, o) + kernel(w) . view(pose, o) ]

Everything it reads about an object is relative to the candidate or to other objects, so it turns with the room.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .layers import MASKED, NeighbourLayer, extents_along, mlp, nearest_offsets, polar, run_gru, soft_maximum, turn
from .room_tensors import NUM_TRAITS, SCORE_TRAIT, SOLID_TRAIT, Rooms

_FACINGS = 3  # Directions that an object infers from its neighbours, such as "towards my desk".
_PRIOR_TERMS = 6
_PAIR_FEATURES = 8
_PLAIN_FEATURES = 15
_PAIRS_ON_CPU, _PAIRS_AT_MOST = 6_000, 16_000_000  # Pose-object pairs scored at once; a CPU's fit its cache.


class Reading(NamedTuple):
    """A text and a room, read once and then scored at any number of poses. W counts the prior's terms too."""

    match: Tensor  # [B, W, N]
    absent: Tensor  # [B, W]: the log chance that the word's object is not in the room
    kernel: Tensor  # [B, W, H], on the view network's hidden layer
    shift: Tensor  # [B, W]: the kernel on that network's last bias
    gate: Tensor  # [B, W]
    view_weights: Tensor  # [B, N, F, H]: the view network's first layer, for each object
    subject: Tensor  # [B, N]: how well each object fits what the text is about
    edge_kernel: Tensor  # [B, K]
    misfit: Tensor  # [B]: the log weight, beside the scores' integral, of the text being about another room


def with_objects(reading: Reading, rooms: Rooms, kept: Tensor | slice) -> tuple[Reading, Rooms]:
    """The same, of only these objects."""
    by_object = {name: getattr(reading, name)[:, kept] for name in ("view_weights", "subject")}
    some = Rooms._make([*(tensor[:, kept] for tensor in rooms[:4]), rooms.half_extents])
    return reading._replace(match=reading.match[..., kept], **by_object), some


def _view_features(boxes: Tensor, poses: Tensor) -> Tensor:
    """Where each box [B, N, 7] lies from each pose [B, P, 4], as [B, N, F, P]."""
    boxes, (x, y, z, yaw) = boxes[:, :, None], poses.mT.contiguous()[:, :, None].unbind(1)
    dx, dy, dz = boxes[..., 0] - x, boxes[..., 1] - y, boxes[..., 2] - z
    cos, sin = yaw.cos(), yaw.sin()
    ahead, left = turn(dx, dy, cos, sin)
    ux, uy, distance = polar(ahead, left)
    nx, ny, gap = polar(*turn(*nearest_offsets(boxes, dx, dy), cos, sin))
    depth, width = extents_along(boxes, yaw)
    features = [
        *(ux, uy, distance.log(), nx, ny, gap.log(), (-2 * gap).exp()),
        *((ahead / (depth + 0.2)).tanh(), (left / (width + 0.2)).tanh(), (2 * ahead).tanh(), (2 * left).tanh()),
        *((depth + 0.1).log(), (width + 0.1).log(), (dz + boxes[..., 5] / 2).tanh(), (dz - boxes[..., 5] / 2).tanh()),
        *(cos, sin, dx / distance, dy / distance, torch.ones_like(cos)),
    ]
    return torch.stack(torch.broadcast_tensors(*features), dim=2)


class PoseField(nn.Module):
    def __init__(self, config: Situ3DConfig, *, misfits: bool = False) -> None:
        super().__init__()
        size, terms, embedding = config.field_size, config.field_terms, config.get_text_config().hidden_size
        self.dropout = nn.Dropout(config.field_dropout)
        self.embed = nn.Linear(embedding, size)  # Shared by words and names.
        self.context = nn.GRU(size, size, 2, batch_first=True, bidirectional=True, dropout=config.field_dropout)
        self.word_heads = nn.Linear(3 * size, size + terms + 4)
        self.text_heads = nn.Linear(3 * size, terms)
        self.embed_traits = mlp(NUM_TRAITS + 2, size, size)
        self.layers = nn.ModuleList(
            NeighbourLayer(size, _PAIR_FEATURES, config.field_dropout / 2) for _ in range(config.field_layers)
        )
        self.object_heads = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size + _PRIOR_TERMS + 2 * terms))
        self.name_key = nn.Linear(size, size, bias=False)
        self.prior_terms = nn.Embedding(_PRIOR_TERMS, terms + 2)
        self.view_in = nn.Linear(_PLAIN_FEATURES + 4 * (_FACINGS + 1), 2 * terms)
        self.view_out = nn.Linear(2 * terms, terms)
        self.edges = mlp(10, 2 * terms, terms)
        self.misfit = nn.Linear(3 * size, 1) if misfits else None

    def read(self, words: Tensor, word_mask: Tensor, names: Tensor, rooms: Rooms) -> Reading:
        """`words` [B, W, E] and `names` [B, N, E] are unit-length embeddings; a missing name is zero."""
        # One dropout mask serves a row's words, and another its names.
        scales = self.dropout(words.new_full((2, len(words), 1, words.shape[-1]), math.sqrt(words.shape[-1])))
        text = self._read_words(self.embed(words * scales[0]), word_mask)
        named = self.embed(names * scales[1])
        states, facings = self._read_objects(named, rooms)

        size, terms = named.shape[-1], self.view_out.out_features
        query, kernel, scalars = self.word_heads(text).split([size, terms, 4], dim=-1)
        gate, absent, literal, topic = scalars.unbind(-1)
        key, prior_match, object_bias = self.object_heads(states).split([size, _PRIOR_TERMS, 2 * terms], dim=-1)
        match = query @ (key + self.name_key(named)).mT / math.sqrt(size)
        match = match + (8 + 4 * literal[..., None]) * (words @ names.mT)
        presence = (0.5 * rooms.traits[..., SCORE_TRAIT]).masked_fill(~rooms.mask, MASKED)[:, None]

        prior_kernel, prior_gate, prior_absent = self.prior_terms.weight.expand(len(words), -1, -1).split(
            [terms, 1, 1], dim=-1
        )
        match = torch.cat([match, prior_match.mT], dim=1) + presence
        absent = torch.cat([absent + 1, prior_absent[..., 0]], dim=1)
        chances = torch.cat([match, absent[..., None]], dim=-1).float().log_softmax(-1)
        topic = topic.masked_fill(~word_mask, MASKED).float().softmax(-1)
        pooled = text.masked_fill(~word_mask[..., None], MASKED).amax(dim=1)
        # Each word adds to the scores, so each adds to what they are weighed against.
        misfit = None if self.misfit is None else (self.misfit(text)[..., 0].float() * word_mask).sum(dim=1)
        kernels = torch.cat([kernel, prior_kernel], dim=1)
        return Reading(
            misfit=torch.full_like(topic[:, 0], MASKED) if misfit is None else misfit,
            match=chances[..., :-1],
            shift=(kernels * self.view_out.bias).sum(-1),
            absent=chances[..., -1],
            kernel=kernels @ self.view_out.weight,
            gate=torch.cat([F.softplus(gate - 1) * word_mask, F.softplus(prior_gate[..., 0])], dim=1),
            edge_kernel=self.text_heads(pooled),
            view_weights=self._view_weights(facings, object_bias),
            subject=(topic[..., None] * match[:, : words.shape[1]]).sum(dim=1),
        )

    def _read_words(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.dropout(torch.cat([run_gru(self.context, words, mask), words], dim=-1))

    def _read_objects(self, named: Tensor, rooms: Rooms) -> tuple[Tensor, Tensor]:
        boxes = rooms.boxes
        dx, dy, dz = (boxes[:, None, :, :3] - boxes[:, :, None, :3]).unbind(-1)  # [B, from, to]
        ux, uy, distance = polar(dx, dy)
        nx, ny, gap = polar(*nearest_offsets(boxes[:, None], dx, dy))
        volume = boxes[..., 3:6].prod(-1).add(1e-3).log()
        closeness = [(-gap * 3).exp(), (-gap.mT * 3).exp(), (-4 * (distance + dz.abs())).exp()]
        sizes = ((volume[:, None] - volume[:, :, None]) / 3).tanh()
        solid = rooms.traits[:, None, :, SOLID_TRAIT].expand_as(dz)
        pairs = torch.stack([gap.log1p() * 2, distance.log1p(), dz.tanh(), *closeness, sizes, solid], dim=-1)

        margins = (rooms.half_extents[:, None] - boxes[..., :2].abs()).sort(dim=-1).values.div(2).tanh()
        states = named + self.embed_traits(torch.cat([rooms.traits, margins], dim=-1))
        visible = (0.5 * rooms.traits[..., SCORE_TRAIT]).masked_fill(~rooms.mask, MASKED)
        for layer in self.layers:
            states, weights = layer(states, pairs, visible)
        towards = torch.stack([ux + nx, uy + ny], dim=-1) / 2
        facings = torch.einsum("bhij,bijc->bihc", weights[:, :_FACINGS], towards)
        # Away from the room's nearer edges: which way a bed or a sink faces when no wall is listed.
        reach = (rooms.half_extents[:, None] - boxes[..., :2].abs()).clamp(min=0)
        inwards = -(boxes[..., :2] * 5).tanh() * (-reach).exp()
        return states, torch.cat([facings.float(), inwards[:, :, None]], dim=2)

    def score(self, reading: Reading, rooms: Rooms, poses: Tensor) -> Tensor:
        """Unnormalised log densities [B, P] of poses [B, P, 4]: x, y, z and yaw in the room's frame."""
        pairs = _PAIRS_ON_CPU if poses.device.type == "cpu" and not self.training else _PAIRS_AT_MOST
        return torch.cat(
            [self._score(reading, rooms, part) for part in poses.split(max(1, pairs // rooms.mask.numel()), 1)], 1
        )

    def _score(self, reading: Reading, rooms: Rooms, poses: Tensor) -> Tensor:
        hidden = F.relu(_view_features(rooms.boxes, poses).mT @ reading.view_weights, inplace=True)  # [B, N, P, H]
        fits = (hidden.flatten(1, 2) @ reading.kernel.mT).unflatten(1, hidden.shape[1:3])  # [B, N, P, W]
        named = soft_maximum(fits, reading.match.mT[:, :, None]) + reading.shift[:, None]
        best = torch.logaddexp(named, reading.absent[:, None])
        edges = self.edges(self._edge_features(rooms, poses)) * reading.edge_kernel[:, None]
        return (best * reading.gate[:, None]).sum(-1) + edges.float().sum(-1)

    def _view_weights(self, facings: Tensor, bias: Tensor) -> Tensor:
        """The view network's first layer for each object, [B, N, F, H], on `_view_features`.

        It reads each facing as seen from the pose and along the line of sight. Both are linear in the facing, so they
        fold into the weights, and nothing that depends on the pose needs a gradient.
        """
        plain, turned = self.view_in.weight.T.split([_PLAIN_FEATURES, 4 * (_FACINGS + 1)])
        x, y = facings.unbind(-1)
        folded = [
            torch.cat(pair, dim=-1) @ weights
            for weights in turned.chunk(2)
            for pair in ((x, y), (y, -x))  # What a frame's cosine and its sine multiply.
        ]
        own = torch.stack([*folded, (bias + self.view_in.bias).to(folded[0].dtype)], dim=2)
        return torch.cat([plain.to(own.dtype).expand(*own.shape[:2], -1, -1), own], dim=2)

    @staticmethod
    def _edge_features(rooms: Rooms, poses: Tensor) -> Tensor:
        """How far the room's edge is in each of four directions, and how square the heading is to it."""
        xy, yaw, half = poses[..., :2], poses[..., 3:], rooms.half_extents[:, None]
        angles = yaw + torch.arange(4, device=yaw.device) * (math.pi / 2)
        rays = torch.stack([angles.cos(), angles.sin()], dim=-1)
        reach = (half[:, :, None] - xy[:, :, None] * (20 * rays).tanh()).clamp(min=0.05) / (rays.abs() + 1e-3)
        margins = (half - xy.abs()).sort(dim=-1).values
        square = [(4 * yaw).cos(), (8 * yaw).cos()]
        return torch.cat([reach.amin(-1).div(2).tanh(), margins.tanh(), (3 * margins).tanh(), *square], dim=-1)

    def score_objects(self, reading: Reading, rooms: Rooms, headings: int = 4) -> Tensor:
        """[B, N]: how well each object fits a description, summed over the ways its speaker may face."""
        count = rooms.boxes.shape[1]
        yaws = (torch.arange(headings, device=rooms.boxes.device) * (math.tau / headings)).repeat(count)
        centers = rooms.boxes[..., :3].repeat_interleave(headings, dim=1)
        poses = torch.cat([centers, yaws[None, :, None].expand(len(centers), -1, 1)], dim=-1)
        context = self.score(reading, rooms, poses).unflatten(1, (count, headings)).logsumexp(-1)
        return (reading.subject + context).masked_fill(~rooms.mask, MASKED)

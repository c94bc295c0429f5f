"""The heads that read the language model's state at [GRD]: the paper's anchor head, and a score an object."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DConfig
from .layers import MASKED, mlp
from .pose import wrap_angle


class AnchorPrediction(NamedTuple):
    """What each of K anchors predicts, in the room's frame."""

    anchors: Tensor  # [B, K, 4]: x, y, z, yaw
    mask: Tensor  # [B, K]
    confidence: Tensor  # [B, K]: c_k
    positions: Tensor  # [B, K, 3]: equation 5
    rotation: Tensor  # [B, K, bins] logits or, with no bins, [B, K, 1] radians


def _paired(ground: Tensor, objects: Tensor) -> Tensor:
    """[h_GRD; h_k]. The states of a language model are large, so each half is brought to unit scale."""
    halves = (F.layer_norm(states, states.shape[-1:]) for states in (ground[:, None].expand_as(objects), objects))
    return torch.cat(list(halves), dim=-1)


class AnchorHead(nn.Module):
    """Equations 3 to 10. Each object is an anchor that faces the room's centre, which is the frame's origin."""

    def __init__(self, config: Situ3DConfig) -> None:
        super().__init__()
        self.use_anchors, self.bins = config.use_anchors, config.yaw_bins
        self.radius, self.decay = config.anchor_radius, config.anchor_decay
        self.predict = mlp(2 * config.get_text_config().hidden_size, config.connector_size, 4 + max(self.bins, 1))

    def forward(self, ground: Tensor, objects: Tensor, centers: Tensor, mask: Tensor) -> AnchorPrediction:
        anchors = torch.cat([centers, torch.atan2(-centers[..., 1:2], -centers[..., :1])], dim=-1)
        if not self.use_anchors:
            anchors, objects, mask = torch.zeros_like(anchors[:, :1]), torch.zeros_like(objects[:, :1]), mask[:, :1]
        outputs = self.predict(_paired(ground, objects)).float()  # Equation 4.
        positions = anchors[..., :3] + outputs[..., 1:4]
        return AnchorPrediction(anchors, mask, outputs[..., 0].sigmoid(), positions, outputs[..., 4:])

    def decode(self, prediction: AnchorPrediction) -> tuple[Tensor, Tensor]:
        """The most confident anchor's pose [B, 4] and confidence [B]."""
        confidence, best = prediction.confidence.masked_fill(~prediction.mask, -1).max(dim=1)
        rows = torch.arange(len(best), device=best.device)
        rotation = prediction.rotation[rows, best]
        turn = -math.pi + math.tau / self.bins * (rotation.argmax(-1) + 0.5) if self.bins else rotation[:, 0]  # Eq. 3.
        yaw = prediction.anchors[rows, best, 3] + turn  # Equations 6 and 7: turns about one axis add.
        return torch.cat([prediction.positions[rows, best], yaw[:, None]], dim=-1), confidence

    def loss(self, prediction: AnchorPrediction, truth: Tensor) -> Tensor:
        """Equations 8 to 10 added up, [B], for true poses [B, 4]. Distances to anchors are horizontal."""
        distance = (prediction.anchors[..., :2] - truth[:, None, :2]).norm(dim=-1).masked_fill(~prediction.mask, 1e4)
        supervised = distance <= distance.amin(dim=1, keepdim=True).clamp(min=self.radius)
        position = (prediction.positions - truth[:, None, :3]).square().sum(-1)
        turn = wrap_angle(truth[:, None, 3] - prediction.anchors[..., 3])
        if self.bins:
            target = ((turn + math.pi) / math.tau * self.bins).long().clamp(max=self.bins - 1)
            rotation = F.cross_entropy(prediction.rotation.mT, target, reduction="none")
        else:
            rotation = wrap_angle(prediction.rotation[..., 0] - turn).abs()
        confidence = (prediction.confidence - (-self.decay * distance).exp()).abs()
        return ((position + rotation) * supervised + confidence * prediction.mask).sum(dim=1)


class ObjectHead(nn.Module):
    """A logit for each object being the one that the text describes."""

    def __init__(self, config: Situ3DConfig) -> None:
        super().__init__()
        self.predict = mlp(2 * config.get_text_config().hidden_size, 64, 1)

    def forward(self, ground: Tensor, objects: Tensor, mask: Tensor) -> Tensor:
        return self.predict(_paired(ground, objects))[..., 0].float().masked_fill(~mask, MASKED)


def object_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """[B]: the loss of picking any of the right objects, since a detector may propose one object twice."""
    return logits.logsumexp(-1) - logits.masked_fill(~targets, MASKED).logsumexp(-1)

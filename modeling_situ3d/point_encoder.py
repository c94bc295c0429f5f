"""The patch ViT that turns one object's points into one vector, in Uni3D's shape."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_situ3d import Situ3DPointConfig
from .layers import mlp, weights_stamp

_REMEMBERED = 500_000  # Objects.
_POINTS_AT_ONCE = 2**19


def farthest_points(xyz: Tensor, count: int) -> Tensor:
    """Indices [M, count] that spread over clouds [M, P, 3], starting from the point farthest from the middle."""
    rows, xyz = torch.arange(len(xyz), device=xyz.device), xyz - xyz.mean(1, keepdim=True)
    squares, ones = xyz.square().sum(-1, keepdim=True), torch.ones_like(xyz[..., :1])
    # The product of one point's row and another's column is their squared distance.
    as_rows, as_columns = torch.cat([-2 * xyz, squares, ones], -1), torch.cat([xyz, ones, squares], -1).mT.contiguous()
    chosen, nearest = [squares[..., 0].argmax(-1)], torch.full_like(ones[..., 0], torch.inf)
    for _ in range(count - 1):
        torch.minimum(nearest, (as_rows[rows, chosen[-1], None] @ as_columns)[:, 0], out=nearest)
        # numpy's argmax is vectorised, and several times as fast as torch's on a CPU.
        chosen.append(nearest.argmax(-1) if xyz.device.type != "cpu" else torch.from_numpy(nearest.numpy().argmax(-1)))
    return torch.stack(chosen, dim=1)


def _smallest(distances: Tensor, count: int) -> Tensor:
    """The indices of the smallest along the last dimension, in any order."""
    if distances.device.type != "cpu":
        return distances.topk(count, largest=False, sorted=False).indices
    # numpy selects values far faster than indices, so each index rides below its distance's bits.
    keys = (distances.view(torch.int32).long() << 32).bitwise_or_(torch.arange(distances.shape[-1]))
    keys.numpy().partition(count - 1)
    return keys[..., :count] & 0xFFFFFFFF


def group_patches(points: Tensor, count: int, size: int) -> tuple[Tensor, Tensor]:
    """Centres [M, count, 3] and patches [M, count, size, 6] of xyz about each centre and colour."""
    rows = torch.arange(len(points), device=points.device)[:, None]
    centers = points[rows, farthest_points(points[..., :3], count), :3]
    step = 2 if points.device.type == "cpu" else len(points)  # So many clouds' distances fit a CPU's cache.
    pairs = zip(centers.split(step), points[..., :3].split(step), strict=True)
    neighbours = torch.cat([_smallest(torch.cdist(*pair), size) for pair in pairs])
    return centers, points[rows[..., None], neighbours] - F.pad(centers, (0, 3))[:, :, None]


def _pointwise(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(inputs, hidden, 1), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Conv1d(hidden, outputs, 1))


class _Block(nn.Module):
    """An EVA block with no rotary embedding."""

    def __init__(self, config: Situ3DPointConfig) -> None:
        super().__init__()
        size, inner, self.gated = config.hidden_size, config.intermediate_size, config.gated_mlp
        self.heads = config.num_attention_heads
        self.norm1, self.norm2 = nn.LayerNorm(size, eps=1e-6), nn.LayerNorm(size, eps=1e-6)
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(size, size, bias) for bias in (True, False, True))
        self.attention_norm = nn.LayerNorm(size, eps=1e-6) if config.attention_norm else nn.Identity()
        self.proj = nn.Linear(size, size)
        self.fc1 = nn.Linear(size, 2 * inner if self.gated else inner)
        self.mlp_norm = nn.LayerNorm(inner, eps=1e-6) if self.gated else nn.Identity()
        self.fc2 = nn.Linear(inner, size)

    def forward(self, states: Tensor) -> Tensor:
        normed = self.norm1(states)
        qkv = (
            p(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2) for p in (self.q_proj, self.k_proj, self.v_proj)
        )
        states = states + self.proj(
            self.attention_norm(F.scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2))
        )
        inner = self.fc1(self.norm2(states))
        if self.gated:
            gate, value = inner.chunk(2, dim=-1)
            inner = F.silu(gate) * value
        else:
            inner = F.gelu(inner)
        return states + self.fc2(self.mlp_norm(inner))


class PointEncoder(nn.Module):
    def __init__(self, config: Situ3DPointConfig) -> None:
        super().__init__()
        self.num_patches, self.points_per_patch = config.num_patches, config.points_per_patch
        width, size = config.patch_size, config.hidden_size
        self.first_conv = _pointwise(6, width, 2 * width)
        self.second_conv = _pointwise(4 * width, 4 * width, 4 * width)
        self.patch_proj = nn.Linear(4 * width, size)
        self.pos_embed = mlp(3, 128, size)
        self.cls = nn.Embedding(2, size)  # The CLS token and its position.
        self.blocks = nn.Sequential(*(_Block(config) for _ in range(config.num_hidden_layers)))
        self.norm = nn.LayerNorm(size, eps=1e-6)
        self.out_proj = nn.Linear(size, config.output_size)
        self._known: dict[int, Tensor] = {}
        self._known_for: object = None

    def encode_once(self, points: Tensor, keys: Tensor) -> Tensor:
        """`forward` that, unless it is learning, remembers each cloud's result by its key [M]."""
        if self.training or (torch.is_grad_enabled() and self.cls.weight.requires_grad):
            return self(points)
        weights = weights_stamp((*self.parameters(), *self.buffers()))
        if weights != self._known_for or len(self._known) > _REMEMBERED:
            self._known, self._known_for = {}, weights
        new = {key: index for index, key in enumerate(keys.tolist()) if key not in self._known}
        if new:
            parts = points[list(new.values())].split(
                max(1, _POINTS_AT_ONCE // (self.num_patches * self.points_per_patch))
            )
            self._known |= zip(new, torch.cat([self(part) for part in parts]).cpu(), strict=True)
        return torch.stack([self._known[key] for key in keys.tolist()]).to(points.device)

    def forward(self, points: Tensor) -> Tensor:
        """[M, P, 6], each in the unit ball with colours from 0 to 1, to [M, output_size]."""
        with torch.autocast(points.device.type, enabled=False):
            centers, patches = group_patches(points.float(), self.num_patches, self.points_per_patch)
        dtype = self.cls.weight.dtype
        features = self.first_conv(patches.flatten(0, 1).mT.to(dtype))  # [M * patches, C, points]
        features = torch.cat([features.amax(-1, keepdim=True).expand_as(features), features], dim=1)
        tokens = self.patch_proj(self.second_conv(features).amax(-1).unflatten(0, centers.shape[:2]))
        tokens = tokens + self.pos_embed(centers.to(dtype))
        states = self.blocks(torch.cat([self.cls.weight.sum(0).expand(len(tokens), 1, -1), tokens], dim=1))
        return self.out_proj(self.norm(states[:, 0]))

"""What each patch looks like, from SigLIP 2 on rendered views.

SigLIP pools a picture's tokens by attention. Pooling only those that lie on a region embeds that region, and the sums
that the pooling needs add up over patches and views. So one pass a view embeds every group of patches.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from scipy import sparse
from scipy.spatial import KDTree
from tqdm import tqdm

from situ3d.modeling.fast_linear import fast_linear_layers
from situ3d.modeling.hub import load_pretrained

from ..neighbourhoods import local_planes
from ..rendering import Renderer, pinhole
from ..scan import Scan
from ..viewpoints import Viewpoints
from .patches import Patches

NAMER = "google/siglip2-base-patch16-224"
_PHRASES = ("a photo of a {}.", "a blurry 3d render of a {} in a room.")
_SIDE, _TOKEN_SIDE, _STEP = 224, 16, 4
_DEGREES = 55
_VIEWS_A_SQUARE_METRE, _VIEWS = 0.7, (32, 400)
_TARGETS = 2500
_SHARPNESS = 0.3  # Of the attention, whose full strength picks a few tokens that sum up the whole picture.


@contextlib.contextmanager
def _quiet_loading() -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _load(kind: Any, **settings: Any) -> Any:
    with _quiet_loading():  # Each tower's load would report the other's weights as unexpected.
        return load_pretrained(kind, NAMER, **settings)


def _load_tower(kind: Any) -> Any:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # Half precision turns the least change of a picture into enough noise to regroup the patches.
    return _load(kind, dtype=torch.float32, use_safetensors=True).to(device)


@cache
def _vision_tower() -> Any:
    return _load_tower(transformers.SiglipVisionModel)


@lru_cache(maxsize=4)
@torch.no_grad()
def embed_names(names: tuple[str, ...]) -> np.ndarray:
    model, tokenizer = _load_tower(transformers.SiglipTextModel), _load(transformers.AutoTokenizer)
    texts = [phrase.format(name) for name in names for phrase in _PHRASES]
    ids = tokenizer(texts, padding="max_length", truncation=True, max_length=64, return_tensors="pt").input_ids
    with fast_linear_layers(model):
        vectors = torch.cat([model(part.to(model.device)).pooler_output for part in ids.split(16)])
    return F.normalize(F.normalize(vectors, dim=-1).unflatten(0, (len(names), -1)).sum(1), dim=-1).cpu().numpy()


@dataclass(frozen=True, eq=False)
class Looks:
    """For each of P patches: the attention-weighted sums [P, H, D + 1] of its tokens' values and of the weights, and
    the summed direction [P, 3] to the cameras that saw it.
    """

    sums: np.ndarray
    outwards: np.ndarray


@torch.no_grad()
def embed_regions(sums: np.ndarray) -> np.ndarray:
    """Unit vectors [R, E] from added-up `Looks.sums`. A region that was never seen gets zero."""
    head = _vision_tower().head
    totals = torch.as_tensor(sums, dtype=torch.float32, device=head.probe.device)
    pooled = head.attention.out_proj((totals[..., :-1] / (totals[..., -1:] + 1e-12)).flatten(1))
    return (F.normalize(pooled + head.mlp(head.layernorm(pooled)), dim=-1) * (totals[:, :1, -1] > 0)).cpu().numpy()


@torch.no_grad()
def _token_sums(pictures: Sequence[np.ndarray]) -> np.ndarray:
    vision = _vision_tower()
    pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).to(vision.device) / 127.5 - 1
    head = vision.head
    with fast_linear_layers(vision):
        states = vision.post_layernorm(vision.encoder(vision.embeddings(pixels)).last_hidden_state)
    query, keys, values = (
        F.linear(inputs, weight, bias).unflatten(-1, (head.attention.num_heads, -1))
        for inputs, weight, bias in zip(
            (head.probe, states, states), head.attention.in_proj_weight.chunk(3), head.attention.in_proj_bias.chunk(3),
            strict=True,
        )
    )  # fmt: skip
    weights = (_SHARPNESS * (keys * query).sum(-1) / keys.shape[-1] ** 0.5).softmax(1)
    return (F.pad(values, (0, 1), value=1) * weights[..., None]).flatten(0, 1).cpu().numpy()


def _choose_cameras(scan: Scan, renderer: Renderer) -> list[np.ndarray]:
    """They do not depend on the patches, or a change in one patch would move them all."""
    points = scan.sample(40_000)[0]
    distances, _, normals, roughness = local_planes(points, 12)
    areas = np.pi / 12 * distances[:, -1].clip(0, 2 * np.median(distances[:, -1])) ** 2
    plain = np.abs(normals[:, 2]) ** 4 * ((points[:, 2] < 0.1) | (points[:, 2] > 2.1))
    count = int(np.clip(16 + _VIEWS_A_SQUARE_METRE * areas @ (1 - plain), *_VIEWS))
    weights = areas * (1 - 0.9 * plain) * (0.3 + roughness.clip(0, 0.4))
    targets = scan.sample(_TARGETS)[0]
    nearest = KDTree(points).query(targets)[1]
    return Viewpoints(renderer, points).covering(targets, weights[nearest], count, _DEGREES)


def look_at(scan: Scan, patches: Patches) -> Looks:
    renderer = Renderer(scan)
    cameras, lens = _choose_cameras(scan, renderer), pinhole(_SIDE, _SIDE, _DEGREES)
    sums: Any = None
    outwards, places = np.zeros((len(patches), 3)), np.arange(_STEP // 2, _SIDE, _STEP)
    tokens = places[:, None] // _TOKEN_SIDE * (_SIDE // _TOKEN_SIDE) + places // _TOKEN_SIDE
    for start in tqdm(range(0, len(cameras), 4), "Looking at the room", leave=False, disable=None):
        views = [(camera, renderer.render(camera, lens, _SIDE, _SIDE)) for camera in cameras[start : start + 4]]
        values = _token_sums([view.color for _, view in views])
        sums = np.zeros((len(patches), *values.shape[1:]), np.float32) if sums is None else sums
        for (camera, view), own in zip(views, np.split(values, len(views)), strict=True):
            hit = view.depth[np.ix_(places, places)] > 0
            points = view.points[np.ix_(places, places)][hit]
            labels = patches.labels[patches.tree.query(points)[1]]
            seen, rows = np.unique(labels, return_inverse=True)
            shares = sparse.csr_array((np.ones(len(rows), np.float32), (rows, tokens[hit])), (len(seen), len(own)))
            sums[seen] += (shares @ own.reshape(len(own), -1)).reshape(-1, *own.shape[1:])
            np.add.at(outwards, labels, camera[:3, 3] - points)
    return Looks(sums, outwards)

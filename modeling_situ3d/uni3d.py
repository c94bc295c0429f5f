"""Uni3D's released weights, as our point encoder's."""

import os
import pickle
from typing import Any

import torch
from torch import Tensor

from .errors import InputError, list_some

_HEADS = {768: 12, 1024: 16, 1408: 16}  # Of uni3d-b, uni3d-l and uni3d-g.
_RENAMED = {
    "encoder.": "",
    "encoder2trans.": "patch_proj.",
    "trans2embed.": "out_proj.",
    "pos_embed.": "pos_embed.",
    "visual.fc_norm.": "norm.",
    "visual.norm.": "norm.",
}
_IN_A_BLOCK = {
    "norm1": "norm1", "norm2": "norm2", "attn.q_proj": "q_proj", "attn.k_proj": "k_proj", "attn.v_proj": "v_proj",
    "attn.norm": "attention_norm", "attn.proj": "proj", "mlp.fc1": "fc1", "mlp.norm": "mlp_norm", "mlp.fc2": "fc2",
}  # fmt: skip
_FOR_IMAGES = ("visual.cls_token", "visual.pos_embed", "visual.patch_embed.", "visual.head.", "visual.rope.")


def read_uni3d(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The `point_config` and the weights in a `model.pt`. Only tensors are read from it, never code."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"{path}: damaged, or holds more than weights, so it was not loaded") from None
    try:
        named = ((key.removeprefix("module."), value) for key, value in stored.get("module", stored).items())
        return convert_uni3d({k.removeprefix("point_encoder."): v for k, v in named if k.startswith("point_encoder.")})
    except (KeyError, AttributeError) as error:
        raise InputError(f"{path}: not Uni3D's weights ({error!r})") from None


def convert_uni3d(source: dict[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    source = {key: value for key, value in source.items() if not key.startswith(_FOR_IMAGES)}
    state = {"cls.weight": torch.cat([source.pop(name).reshape(1, -1) for name in ("cls_token", "cls_pos")])}
    layers = 1 + max(int(key.split(".")[2]) for key in source if key.startswith("visual.blocks."))
    gated = "visual.blocks.0.mlp.fc1_g.weight" in source
    for layer in range(layers):
        old, new = f"visual.blocks.{layer}.", f"blocks.{layer}."
        if old + "attn.qkv.weight" in source:
            for name, weight in zip("qkv", source.pop(old + "attn.qkv.weight").chunk(3), strict=True):
                state[f"{new}{name}_proj.weight"] = weight
            state |= {f"{new}{name}_proj.bias": source.pop(f"{old}attn.{name}_bias") for name in "qv"}
        for kind in ("weight", "bias"):
            if gated:
                state[f"{new}fc1.{kind}"] = torch.cat([source.pop(f"{old}mlp.fc1_{half}.{kind}") for half in "gx"])
            for theirs, ours in _IN_A_BLOCK.items():
                if f"{old}{theirs}.{kind}" in source:
                    state[f"{new}{ours}.{kind}"] = source.pop(f"{old}{theirs}.{kind}")
    for theirs, ours in _RENAMED.items():
        state |= {ours + key.removeprefix(theirs): source.pop(key) for key in list(source) if key.startswith(theirs)}
    if source:
        raise InputError(f"Uni3D's file has weights that our encoder lacks: {list_some(sorted(source), 3)}")
    output_size, width = state["out_proj.weight"].shape
    config = {
        "num_patches": 512,
        "points_per_patch": 64,
        "patch_size": len(state["first_conv.0.weight"]),
        "hidden_size": width,
        "intermediate_size": state["blocks.0.fc2.weight"].shape[1],
        "num_hidden_layers": layers,
        "num_attention_heads": _HEADS.get(width, max(2, width // 64)),
        "gated_mlp": gated,
        "attention_norm": "blocks.0.attention_norm.weight" in state,
        "output_size": output_size,
    }
    return config, state

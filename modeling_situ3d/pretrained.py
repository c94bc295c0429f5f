"""The model's base class: its initial weights, and strict loading, whole saving and publishing."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import nn
from transformers import PreTrainedModel
from transformers import initialization as init

from .configuration_situ3d import Situ3DConfig
from .errors import InputError, refuse_mismatch
from .files import write_into
from .hub import add_remote_code, upload


class Situ3DPreTrainedModel(PreTrainedModel):
    config: Situ3DConfig
    config_class = Situ3DConfig
    base_model_prefix = "situ3d"
    supports_gradient_checkpointing = True
    make_card: ClassVar[Callable[[Situ3DConfig, str], Any] | None] = None  # The package sets it; remote code has none.
    _supports_sdpa = True
    _no_split_modules: ClassVar[list[str]] = ["Connector", "PointEncoder", "Pointer", "PoseField"]
    _keep_in_fp32_modules_strict: ClassVar[list[str]] = [
        "pose_fields",
        "object_field",
        "pointer",
        "more_pointers",
        "anchor_reader",
        "embedding_mean",
        "embedding_axes",
    ]

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif reset := getattr(module, "reset_parameters", None):  # torch's own scales suit these small layers.
            reset()

    @classmethod
    def from_pretrained(cls, source: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """As usual, but from safetensors alone, and a missing or unexpected weight is an error."""
        model, report = super().from_pretrained(
            source, *args, **kwargs | {"use_safetensors": True}, output_loading_info=True
        )
        refuse_mismatch(source, {*report["missing_keys"], *report["unexpected_keys"]})
        # Weights mapped from a file lie at odd addresses, where the CPU's matrix routines round differently.
        for name, parameter in model.named_parameters():
            if not name.startswith("language_model."):
                parameter.data = parameter.data.clone()
        return (model, report) if output_loading_info else model

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        """A whole checkpoint with its code. An adapter is merged into what is saved, and stays apart in this model."""
        if (folder := Path(save_directory)).is_file():
            raise InputError(f"{save_directory} is a file, and a checkpoint needs a folder")
        if push_to_hub:
            hub = {key: kwargs.pop(key) for key in ("private", "token", "commit_message") if key in kwargs}
            self.push_to_hub(kwargs.pop("repo_id", folder.name), **hub)

        def write(partial: Path) -> None:
            PreTrainedModel.save_pretrained(self, partial, **kwargs)
            add_remote_code(partial / "config.json")

        own = self._modules["language_model"]
        try:
            if hasattr(own, "merge_and_unload"):
                self.language_model = copy.deepcopy(own).merge_and_unload()
            write_into(folder, write, stale="model*.safetensors*")
        finally:
            self.language_model = own

    def push_to_hub(self, repo_id: str, *, processor: Any = None, max_shard_size: str = "50GB", **options: Any) -> str:
        """Publish the checkpoint with its card, and its `processor` if one is given. A new repository is private."""

        def write(folder: Path, name: str) -> None:
            if make_card := type(self).make_card:
                card = make_card(self.config, name)
                card.data.tags += tags
                card.save(folder / "README.md")
            if base and Path(base).is_absolute():  # No path of this machine is published.
                self.config.base_model = Path(base).name
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            if processor is not None:
                processor.save_pretrained(folder)

        base, tags = self.config.base_model, list(options.pop("tags", None) or ())
        try:
            return upload(repo_id, write, delete_patterns="model*.safetensors*", **options)
        finally:
            self.config.base_model = base

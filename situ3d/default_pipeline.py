"""The first thing that most users call."""

import os
from typing import Any

import torch

from .model_cards import BUNDLED_CHECKPOINT
from .modeling import Situ3DPipeline, load_pipeline


def pipeline(
    model: str | os.PathLike[str] | None = None,
    *,
    device: str | torch.device | None = None,
    dtype: torch.dtype = torch.float32,
    **hub: Any,
) -> Situ3DPipeline:
    """The pipeline on the bundled checkpoint, or on a folder's or a Hub id's.

    Args:
        device: Such as "cpu" or "cuda:1". By default a CUDA GPU if there is one, else the CPU.
        dtype: Of the language model's weights.
        hub: `revision`, `token`, `cache_dir` and `local_files_only`, as `from_pretrained` takes them.
    """
    return load_pipeline(BUNDLED_CHECKPOINT if model is None else model, device=device, dtype=dtype, **hub)

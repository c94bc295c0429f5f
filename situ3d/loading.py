"""From a checkpoint's name to a ready pipeline."""

import os

import torch

from .model_cards import BUNDLED_CHECKPOINT
from .modeling import InputError, Situ3DPipeline, load_model, merge_lora
from .modeling.pipeline_situ3d import TASK


def pipeline(model: str | os.PathLike[str] | None = None, *, device: str | torch.device | None = None, dtype: torch.dtype = torch.float32) -> Situ3DPipeline:
    """The pipeline on the bundled checkpoint, or on a folder's or a Hub id's.

    Args:
        device: Such as "cpu" or "cuda:1". By default a CUDA GPU if there is one, else the CPU.
        dtype: Of the language model's weights.
    """
    try:
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"the device '{device}' is not available here; try 'cpu'") from None
    loaded, processor = load_model(BUNDLED_CHECKPOINT if model is None else model, dtype=dtype)
    merge_lora(loaded)
    return Situ3DPipeline(model=loaded.eval(), processor=processor, task=TASK, device=device)

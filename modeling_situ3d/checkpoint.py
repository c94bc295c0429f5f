"""Making, saving and loading models.

A whole checkpoint is the usual `transformers` folder. A light one holds only what was trained, and names its base
model: `config.json`, `processor_config.json`, `heads.safetensors` and, once the language model is tuned, `lora/`.
"""

import inspect
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig

from .configuration_situ3d import Situ3DConfig, Situ3DPointConfig
from .errors import InputError, list_some
from .modeling_situ3d import Situ3DModel
from .pipeline_situ3d import TASK, Situ3DPipeline
from .processing_situ3d import Situ3DProcessor

HEADS_FILE = "heads.safetensors"
LORA_FOLDER = "lora"
_LORA_FILE = "adapter_model.safetensors"
_PROCESSOR_FILE = "processor_config.json"
_LANGUAGE_MODEL = "language_model."


def _load_base(name: str, dtype: torch.dtype) -> tuple[Any, Any]:
    try:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_safetensors=True)
        return model, AutoTokenizer.from_pretrained(name)
    except OSError as error:
        raise InputError(f"cannot load the language model {name}; when online, run `hf download {name}`") from error


def create_model(
    base_model: str,
    *,
    config: Mapping[str, Any] | None = None,
    processor: Mapping[str, Any] | None = None,
    dtype: torch.dtype = torch.float32,
) -> tuple[Situ3DModel, Situ3DProcessor]:
    """A new model around a pretrained causal language model, with settings for its config and its processor."""
    for given, kind in (
        (config, Situ3DConfig),
        (processor, Situ3DProcessor),
        ((config or {}).get("point_config"), Situ3DPointConfig),
    ):
        if unknown := sorted(set(given or ()) - set(inspect.signature(kind).parameters)):
            raise InputError(f"{kind.__name__} has no setting {list_some(unknown)}")
    language_model, tokenizer = _load_base(base_model, dtype)
    try:
        settings = Situ3DConfig(text_config=language_model.config.to_dict(), base_model=base_model, **(config or {}))
    except StrictDataclassError as error:
        raise InputError(" ".join(str(error).split())) from None
    return Situ3DModel(settings, language_model), Situ3DProcessor(tokenizer, **(processor or {}))


def has_lora(model: Situ3DModel) -> bool:
    return hasattr(model.language_model, "peft_config")


def merge_lora(model: Situ3DModel) -> None:
    """Fold the adapter into the language model's weights."""
    if has_lora(model):
        model.language_model = model.language_model.merge_and_unload()


def save_light(
    model: Situ3DModel, processor: Situ3DProcessor, folder: str | os.PathLike[str], *, dtype: torch.dtype | None = None
) -> None:
    """Write what was trained, as `dtype` if one is given."""

    def write(state: Mapping[str, torch.Tensor], path: Path) -> None:
        cast = {key: value.to(dtype) if dtype and value.is_floating_point() else value for key, value in state.items()}
        save_file({key: value.cpu().clone() for key, value in cast.items()}, path, {"format": "pt"})

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    model.config.save_pretrained(folder)
    processor.to_json_file(folder / _PROCESSOR_FILE)
    write(_own_state(model), folder / HEADS_FILE)
    if has_lora(model):
        from peft import get_peft_model_state_dict

        model.language_model.peft_config["default"].save_pretrained(folder / LORA_FOLDER)
        write(
            get_peft_model_state_dict(model.language_model, save_embedding_layers=False),
            folder / LORA_FOLDER / _LORA_FILE,
        )


def load_light_weights(model: Situ3DModel, folder: str | os.PathLike[str]) -> None:
    """Put a light checkpoint's weights into a model, giving it an adapter if it needs one."""
    folder = Path(folder)
    heads = _read_weights(folder / HEADS_FILE, _own_state(model))
    model.load_state_dict(heads, strict=False)
    if (folder / LORA_FOLDER).is_dir():
        from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict

        if not has_lora(model):
            model.language_model = get_peft_model(
                model.language_model, LoraConfig.from_pretrained(folder / LORA_FOLDER)
            )
        expected = get_peft_model_state_dict(model.language_model, save_embedding_layers=False)
        set_peft_model_state_dict(model.language_model, _read_weights(folder / LORA_FOLDER / _LORA_FILE, expected))


def load_model(
    source: str | os.PathLike[str], *, dtype: torch.dtype = torch.float32
) -> tuple[Situ3DModel, Situ3DProcessor]:
    """A model and its processor, from a light or whole checkpoint's folder or from a Hub id."""
    folder = Path(source).expanduser()
    source = folder if folder.exists() else source
    try:
        stored, _ = PreTrainedConfig.get_config_dict(source)
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: no checkpoint in such a folder, nor under that name on the Hub") from error
    if stored.get("model_type") != Situ3DConfig.model_type:
        raise InputError(f"{source} is not a situ3d checkpoint: it has no config.json of model type 'situ3d'")
    if (folder / HEADS_FILE).is_file():
        config = Situ3DConfig.from_dict(stored)
        language_model, tokenizer = _load_base(stored["base_model"], dtype)
        model = Situ3DModel(config, language_model)
        load_light_weights(model, folder)
        settings = json.loads((folder / _PROCESSOR_FILE).read_bytes())
        settings.pop("processor_class", None)
        return model.eval(), Situ3DProcessor(tokenizer, **settings)
    try:
        model, report = Situ3DModel.from_pretrained(source, dtype=dtype, use_safetensors=True, output_loading_info=True)
        processor = Situ3DProcessor.from_pretrained(source)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{source}: the checkpoint is incomplete or damaged ({' '.join(str(error).split())})"
        ) from None
    _refuse_mismatch(source, {*report["missing_keys"], *report["unexpected_keys"]})
    return model, processor


def load_pipeline(
    source: str | os.PathLike[str], *, device: str | torch.device | None = None, dtype: torch.dtype = torch.float32
) -> Situ3DPipeline:
    """The pipeline on a checkpoint, with its adapter merged."""
    try:
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"the device '{device}' is not available here; try 'cpu'") from None
    model, processor = load_model(source, dtype=dtype)
    merge_lora(model)
    return Situ3DPipeline(model=model.eval(), processor=processor, task=TASK, device=device)


def _own_state(model: Situ3DModel) -> dict[str, torch.Tensor]:
    return {key: value for key, value in model.state_dict().items() if not key.startswith(_LANGUAGE_MODEL)}


def _read_weights(path: Path, expected: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from None
    shapes = [{(key, value.shape) for key, value in state.items()} for state in (weights, expected)]
    _refuse_mismatch(path, {key for key, _ in shapes[0] ^ shapes[1]})
    return weights


def _refuse_mismatch(source: object, keys: set[str]) -> None:
    if keys:
        raise InputError(f"{source}: weights are missing, unexpected or of another shape: {list_some(sorted(keys), 3)}")

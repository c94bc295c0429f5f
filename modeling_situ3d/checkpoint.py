"""Making, saving and loading models.

A whole checkpoint is the usual `transformers` folder. A light one holds only what was trained, and names its base
model: `config.json`, `processor_config.json`, `heads.safetensors` and, once the language model is tuned, `lora/`.
"""

import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig

from .configuration_situ3d import Situ3DConfig, Situ3DPointConfig
from .errors import InputError, list_some, refuse_mismatch
from .files import write_into
from .hub import TASK, load_pretrained
from .modeling_situ3d import Situ3DModel
from .pipeline_situ3d import Situ3DPipeline
from .processing_situ3d import Situ3DProcessor
from .uni3d import read_uni3d

HEADS_FILE = "heads.safetensors"
LORA_FOLDER = "lora"
_LORA_FILE = "adapter_model.safetensors"
_PROCESSOR_FILE = "processor_config.json"
_LANGUAGE_MODEL = "language_model."

Adapter = Literal["keep", "merge", "skip"]
DType = torch.dtype | Literal["auto"]


def _load_base(name: str, dtype: DType) -> tuple[Any, Any]:
    model = load_pretrained(AutoModelForCausalLM, name, dtype=dtype, use_safetensors=True)
    return model, load_pretrained(AutoTokenizer, name)


def create_model(
    base_model: str,
    *,
    config: Mapping[str, Any] | None = None,
    processor: Mapping[str, Any] | None = None,
    point_encoder: str | os.PathLike[str] | None = None,
    dtype: torch.dtype = torch.float32,
) -> tuple[Situ3DModel, Situ3DProcessor]:
    """A new model around a pretrained causal language model, with settings for its config and its processor.

    `point_encoder` is Uni3D's `model.pt`, which gives the point encoder its shape and its weights.
    """
    config, point_weights = dict(config or {}), None
    if point_encoder is not None:
        shape, point_weights = read_uni3d(point_encoder)
        config["point_config"] = shape | config.get("point_config", {})
    for given, kind in (
        (config, Situ3DConfig),
        (processor, Situ3DProcessor),
        (config.get("point_config"), Situ3DPointConfig),
    ):
        if unknown := sorted(set(given or ()) - set(inspect.signature(kind).parameters)):
            raise InputError(f"{kind.__name__} has no setting {list_some(unknown)}")
    fractions = {field.name for field in fields(Situ3DConfig) if field.type is float}
    config |= {name: float(config[name]) for name in fractions if type(config.get(name)) is int}
    language_model, tokenizer = _load_base(base_model, dtype)
    try:
        settings = Situ3DConfig(
            text_config=language_model.config.to_dict() | {"_name_or_path": ""}, base_model=base_model, **config
        )
    except StrictDataclassError as error:
        raise InputError(" ".join(str(error).split())) from None
    model = Situ3DModel(settings, language_model)
    model.start_from_language_model()
    if point_weights is not None:
        _check_shapes(point_encoder, point_weights, model.point_encoder.state_dict())
        model.point_encoder.load_state_dict(point_weights)
    return model, Situ3DProcessor(tokenizer, **(processor or {}))


def has_lora(model: Situ3DModel) -> bool:
    return hasattr(model.language_model, "peft_config")


def merge_lora(model: Situ3DModel) -> None:
    """Fold the adapter into the language model's weights."""
    if has_lora(model):
        model.language_model = model.language_model.merge_and_unload()


def save_light(
    model: Situ3DModel,
    processor: Situ3DProcessor,
    folder: str | os.PathLike[str],
    *,
    dtype: torch.dtype | None = None,
    state: Mapping[str, torch.Tensor] | None = None,
) -> None:
    """Write what was trained, as `dtype` if one is given. `state` is the gathered one of a sharded model."""
    state = state or model.state_dict()

    def write(state: Mapping[str, torch.Tensor], path: Path) -> None:
        cast = {key: value.to(dtype) if dtype and value.is_floating_point() else value for key, value in state.items()}
        save_file({key: value.cpu().clone() for key, value in cast.items()}, path, {"format": "pt"})

    def write_all(folder: Path) -> None:
        model.config.save_pretrained(folder)
        processor.to_json_file(folder / _PROCESSOR_FILE)
        write(_own_state(state), folder / HEADS_FILE)
        if has_lora(model):
            from peft import get_peft_model_state_dict

            model.language_model.peft_config["default"].save_pretrained(folder / LORA_FOLDER)
            tuned = {key.removeprefix(_LANGUAGE_MODEL): value for key, value in state.items()}
            adapter = get_peft_model_state_dict(model.language_model, tuned, save_embedding_layers=False)
            write(adapter, folder / LORA_FOLDER / _LORA_FILE)

    write_into(Path(folder), write_all)


def _add_lora(model: Situ3DModel, folder: Path) -> None:
    """What PEFT's merge does for an adapter of our trainers, without the seconds that importing it takes."""
    settings, layers = (
        json.loads((folder / "adapter_config.json").read_bytes()),
        dict(model.language_model.named_modules()),
    )
    adapter = {
        key.removeprefix("base_model.model."): value for key, value in _read_weights(folder / _LORA_FILE).items()
    }
    names = {key.rsplit(".", 2)[0] for key in adapter}
    wanted = (name for name in layers if any(f".{name}".endswith(f".{end}") for end in settings["target_modules"]))
    refuse_mismatch(folder, adapter.keys() ^ {f"{name}.lora_{part}.weight" for name in wanted for part in "AB"})
    for name in names:
        weight = layers[name].weight.data.T if settings["fan_in_fan_out"] else layers[name].weight.data
        up, down = (adapter[f"{name}.lora_{part}.weight"].float() for part in "BA")
        weight += up @ down * (settings["lora_alpha"] / settings["r"])


def load_light_weights(model: Situ3DModel, folder: str | os.PathLike[str], *, adapter: Adapter = "keep") -> None:
    """Put a light checkpoint's weights into a model. Its adapter is kept as one, merged, or skipped."""
    folder = Path(folder)
    heads = _read_weights(folder / HEADS_FILE, _own_state(model.state_dict()))
    model.load_state_dict(heads, strict=False)
    if (folder / LORA_FOLDER).is_dir() and adapter == "merge":
        _add_lora(model, folder / LORA_FOLDER)
    elif (folder / LORA_FOLDER).is_dir() and adapter == "keep":
        from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict

        if not has_lora(model):
            model.language_model = get_peft_model(
                model.language_model, LoraConfig.from_pretrained(folder / LORA_FOLDER)
            )
        expected = get_peft_model_state_dict(model.language_model, save_embedding_layers=False)
        set_peft_model_state_dict(model.language_model, _read_weights(folder / LORA_FOLDER / _LORA_FILE, expected))


def load_model(
    source: str | os.PathLike[str], *, dtype: DType = torch.float32, adapter: Adapter = "keep", **hub: Any
) -> tuple[Situ3DModel, Situ3DProcessor]:
    """A model and its processor, from a light or whole checkpoint's folder or from a Hub id.

    `hub` takes `revision`, `token`, `cache_dir` and `local_files_only`.
    """
    folder = Path(source).expanduser()
    source = folder if folder.exists() else source
    try:
        stored, _ = PreTrainedConfig.get_config_dict(source, **hub)
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: no checkpoint in such a folder, nor under that name on the Hub") from error
    if stored.get("model_type") != Situ3DConfig.model_type:
        raise InputError(f"{source} is not a situ3d checkpoint: it has no config.json of model type 'situ3d'")
    if (folder / HEADS_FILE).is_file():
        config = Situ3DConfig.from_dict(stored)
        if adapter == "skip" and (config.pose_head, config.find_head) != ("field", "field"):
            adapter = "merge"
        if dtype == "auto" and adapter != "skip":  # In the base model's half precision, merging would round it away.
            dtype = torch.float32
        language_model, tokenizer = _load_base(stored["base_model"], dtype)
        model = Situ3DModel(config, language_model)
        load_light_weights(model, folder, adapter=adapter)
        settings = json.loads((folder / _PROCESSOR_FILE).read_bytes())
        settings.pop("processor_class", None)
        return model.eval(), Situ3DProcessor(tokenizer, **settings)
    try:
        return Situ3DModel.from_pretrained(source, dtype=dtype, **hub), Situ3DProcessor.from_pretrained(source, **hub)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{source}: the checkpoint is incomplete or damaged ({' '.join(str(error).split())})"
        ) from None


def load_pipeline(
    source: str | os.PathLike[str],
    *,
    device: str | torch.device | None = None,
    dtype: DType = torch.float32,
    fields_only: bool = False,
    **hub: Any,
) -> Situ3DPipeline:
    """The pipeline on a checkpoint, with its adapter merged.

    With `fields_only` it loads faster and is good only for `locate` and `find` by their default heads, which read no
    more of the language model than its embeddings.
    """
    try:
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"the device '{device}' is not available here; try 'cpu'") from None
    how: Any = {"dtype": "auto", "adapter": "skip"} if fields_only else {"dtype": dtype, "adapter": "merge"}
    model, processor = load_model(source, **how, **hub)
    return Situ3DPipeline(model=model.eval(), processor=processor, task=TASK, device=device)


def _own_state(state: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {key: value for key, value in state.items() if not key.startswith(_LANGUAGE_MODEL)}


def _read_weights(path: Path, expected: Mapping[str, torch.Tensor] | None = None) -> dict[str, torch.Tensor]:
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from None
    _check_shapes(path, weights, weights if expected is None else expected)
    return weights


def _check_shapes(source: object, weights: Mapping[str, torch.Tensor], expected: Mapping[str, torch.Tensor]) -> None:
    given, wanted = ({(key, value.shape) for key, value in state.items()} for state in (weights, expected))
    refuse_mismatch(source, {key for key, _ in given ^ wanted})

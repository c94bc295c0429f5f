"""Runs a recipe's stages in turn, and picks up where a killed run stopped."""

import contextlib
import gc
import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from situ3d.dataset_builder.records import validate
from situ3d.model_cards import BUNDLED_CHECKPOINT
from situ3d.modeling import (
    InputError,
    Situ3DModel,
    Situ3DPipeline,
    Situ3DProcessor,
    create_model,
    load_model,
    merge_lora,
)
from situ3d.modeling.checkpoint import load_light_weights
from situ3d.modeling.files import write_whole
from situ3d.scans.json_files import read_json

from .recipe import Recipe, Stage, read_recipe
from .sources import Sources
from .trainers import GroundingTrainer, InstructionTrainer, RegionTextTrainer, Situ3DTrainingConfig

_TRAINERS = {"alignment": RegionTextTrainer, "grounding": GroundingTrainer, "instruction": InstructionTrainer}
_RECORD = "stage.json"


def train(
    recipe: Recipe | str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] = ".",
    out: str | os.PathLike[str],
    until: str | None = None,
    args: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train, and return the checkpoint's folder under "model" and each stage's last scores under "stages".

    `out/<stage>/final` is each stage's light checkpoint and `out/model` the whole last one. Run again with the same
    `out`, it skips finished stages and resumes the one that was cut short.

    Args:
        data: The folder that the recipe's paths are relative to.
        until: Stop after the stage of this name.
        args: Settings of this machine, such as `dataloader_num_workers`, on top of every stage's.
    """
    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
    out, names = Path(out), [stage.name for stage in recipe.stages]
    if until is not None and until not in names:
        raise InputError(f"the recipe has no stage '{until}'; its stages are {', '.join(names)}")
    stages = recipe.stages[: names.index(until) + 1] if until else recipe.stages
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / names[0] / _RECORD).is_file()):
        raise InputError(f"{out} already holds other files: choose a new folder")
    settings = {stage.name: _stage_settings(recipe, stage, out / stage.name, args or {}) for stage in stages}
    records = {stage.name: _record(recipe, index) for index, stage in enumerate(stages)}
    for name, record in records.items():
        begun = (out / name / "final").is_dir() or _last_checkpoint(out / name)
        if begun and read_json(out / name / _RECORD) != record:
            raise InputError(f"{out / name} was trained with other settings: choose a new folder, or delete that one")
    sources = Sources(recipe, Path(data).expanduser())
    sources.check_paths([stage for stage in stages if not (out / stage.name / "final").is_dir()])

    set_seed(recipe.seed)
    model, processor = _starting_model(recipe, sources.data)
    scores, trained, inherited = {}, False, model.config.trained_on or []
    for stage in stages:
        folder = out / stage.name
        if not (folder / "final").is_dir():
            print(f"Stage {stage.name}", file=sys.stderr)
            trained, config = True, settings[stage.name]
            model.config.trained_on = inherited + [name for name in _data_names(recipe, stage) if name not in inherited]
            trainer = _TRAINERS[stage.trainer](
                model, config, sources.training_rows(stage), processor, sources.evaluation_rooms(stage)
            )
            _run_stage(trainer, folder, records[stage.name])
            if trainer.is_fsdp_enabled:  # Sharding cannot be undone, and the next stage trains other parameters.
                model = _starting_model(recipe, sources.data)[0]
            del trainer
            gc.collect()  # Or its hooks for adding up gradients across processes would fire in the next stage.
        load_light_weights(model, folder / "final")
        scores[stage.name] = read_json(folder / "final" / "scores.json")
    if len(stages) < len(names):
        return {"model": str(out / stages[-1].name / "final"), "stages": scores}
    if (trained or not (out / "model").is_dir()) and settings[names[-1]].should_save:
        merge_lora(model)
        last = read_json(out / names[-1] / "final" / "config.json")
        model.config.trained_on, model.config.results = last.get("trained_on"), None
        write_whole(
            out / "model", Situ3DPipeline(model=model, processor=processor, device=model.device).save_pretrained
        )
    return {"model": str(out / "model"), "stages": scores}


def _data_names(recipe: Recipe, last: Stage) -> list[str]:
    """What the stages up to this one learn from, for the card."""
    stages = recipe.stages[: recipe.stages.index(last) + 1]
    return list(dict.fromkeys(source.describe() for stage in stages for source in stage.train))


def _starting_model(recipe: Recipe, data: Path) -> tuple[Situ3DModel, Situ3DProcessor]:
    dtype = getattr(torch, recipe.dtype)
    if recipe.base_model is not None:
        points = recipe.point_encoder and data / recipe.point_encoder
        return create_model(
            recipe.base_model, config=recipe.config, processor=recipe.processor, point_encoder=points, dtype=dtype
        )
    assert recipe.checkpoint is not None
    return load_model(
        BUNDLED_CHECKPOINT if recipe.checkpoint == BUNDLED_CHECKPOINT.name else recipe.checkpoint, dtype=dtype
    )


def _stage_settings(recipe: Recipe, stage: Stage, folder: Path, overrides: Mapping[str, Any]) -> Situ3DTrainingConfig:
    given = {"seed": recipe.seed, **recipe.args, **stage.args, **overrides}
    types = {field.name: field.type for field in fields(Situ3DTrainingConfig) if field.name != "output_dir"}
    if unknown := sorted(given.keys() - types.keys()):
        raise InputError(f"stage {stage.name}: unknown setting under args: {', '.join(unknown)}")
    for name, value in given.items():
        if types[name] in (int, float, bool, float | None):  # YAML reads 2e-4 as text.
            given[name] = validate(types[name], value, f"stage {stage.name}: args.{name}")
    if not stage.eval:
        given["eval_strategy"] = "no"
    elif "eval_steps" in given:
        given.setdefault("eval_strategy", "steps")
    try:
        return Situ3DTrainingConfig(output_dir=str(folder), **given)
    except ValueError as error:
        raise InputError(f"stage {stage.name}: {' '.join(str(error).split())}") from None


def _record(recipe: Recipe, index: int) -> Any:
    """Everything that a stage's weights depend on: the recipe up to and including it."""
    return recipe.model_copy(update={"stages": recipe.stages[: index + 1]}).model_dump(
        mode="json", exclude_defaults=True
    )


def _run_stage(trainer: Any, folder: Path, record: Any) -> None:
    if trainer.args.should_save:
        write_whole(folder / _RECORD, lambda partial: partial.write_text(json.dumps(record, indent=1)))
    trainer.train(resume_from_checkpoint=_last_checkpoint(folder))
    history = trainer.state.log_history  # A short run logs only its mean loss, at its end.
    losses = [entry[key] for key in ("train_loss", "loss") for entry in history if key in entry]
    scores = {"loss": losses[-1]} if losses else {}
    if trainer.eval_rooms:
        last: dict[str, Any] = next(
            (entry for entry in reversed(trainer.state.log_history) if "eval_loss" in entry), {}
        )
        scores |= last if last.get("step") == trainer.state.global_step else trainer.evaluate()
    trainer.save_model(str(partial := folder / ".final"))  # Every process takes part, to gather a sharded model.
    if trainer.args.should_save:
        (partial / "scores.json").write_text(json.dumps(scores, indent=1))
        partial.rename(folder / "final")
        for checkpoint in folder.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)
    trainer.accelerator.wait_for_everyone()
    trainer.model.zero_grad()
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)  # Or this stage's precision would stay on.


def _last_checkpoint(folder: Path) -> str | None:
    """The newest one that was written to its end: the trainer's state is its last file."""
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        with contextlib.suppress(InputError):
            read_json(checkpoint / "trainer_state.json")
            return str(checkpoint)
    return None

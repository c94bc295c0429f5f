"""The three training stages, as `SFTTrainer`s."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers.trainer_utils import get_last_checkpoint
from trl import SFTConfig, SFTTrainer

from situ3d.dataset_builder import Example
from situ3d.eval.predicting import Head
from situ3d.modeling import InputError, Scene, Situ3DModel, Situ3DPipeline, Situ3DProcessor, save_light
from situ3d.modeling.checkpoint import has_lora, load_light_weights
from situ3d.modeling.greedy import decoder_layers
from situ3d.modeling.hub import create_repo

from .collator import Situ3DCollator
from .mixture import Mixture
from .muon import Muon, Together, suits_muon
from .progress_scores import progress_scores
from .rows import Row

Rows = Sequence[Row] | Mixture
_TOKEN_HEADS = ("ground_token", "anchor_head", "anchor_reader", "object_head")


@dataclass
class Situ3DTrainingConfig(SFTConfig):
    """
    Attributes:
        learning_rate: Of LoRA.
        head_learning_rate: Of all else that trains. By default `learning_rate`.
        muon_learning_rate: With one, the matrices among those train with Muon.
        compile_layers: Compile the language model's layers while they train. It needs a C++ compiler.
        lora_rank, lora_alpha: For a model that has no adapter yet. It goes on every linear layer of the LM.
        heads: Which grounding heads learn from `locate` and `find` rows: "anchor" (those on [GRD]), "field", or both.
        field_member, pointer_member: Train only the one of this number, from 0. By default all train side by side.
        head_weight: Of the losses on [GRD], beside the answers' loss.
        train_language_model, train_pointer: Which of the two learn from rows with answers, if the model has both.
        train_point_encoder: The paper's is pretrained and frozen.
    """

    learning_rate: float = 2e-4
    head_learning_rate: float | None = None
    muon_learning_rate: float | None = None
    compile_layers: bool = False
    lora_rank: int = 16
    lora_alpha: int = 16
    heads: list[Head] = field(default_factory=lambda: ["anchor"])
    field_member: int | None = None
    pointer_member: int | None = None
    head_weight: float = 1.0
    train_language_model: bool = True
    train_pointer: bool = True
    train_point_encoder: bool = False

    num_train_epochs: float = 1.0
    use_cpu: bool = field(default_factory=lambda: not torch.cuda.is_available())
    bf16: bool | None = None
    activation_checkpointing: bool = False
    remove_unused_columns: bool = False
    dataloader_pin_memory: bool = field(default_factory=torch.cuda.is_available)
    save_total_limit: int | None = 2
    hub_private_repo: bool | None = True

    def __post_init__(self) -> None:
        if not self.heads or not set(self.heads) <= {"anchor", "field"}:
            raise InputError(f"heads must list 'anchor', 'field' or both, got {self.heads}")
        if not self.use_cpu and not torch.accelerator.is_available():
            raise InputError("there is no GPU here: train on the CPU")
        if self.bf16 is None:
            self.bf16 = not (self.use_cpu or self.fp16) and torch.cuda.is_bf16_supported()
        self.dataset_kwargs = {"skip_prepare_dataset": True}
        super().__post_init__()


def _collate_indexed(collator: Situ3DCollator, rows: dict[bool, Rows], entries: list[dict[str, Any]]) -> dict[str, Any]:
    return collator([rows[entry["training"]][entry["index"]] for entry in entries])


def _compiled_in_training(layer: torch.nn.Module) -> Callable[..., Any]:
    plain, compiled = layer.forward, torch.compile(layer.forward, dynamic=True)
    return lambda *args, **kwargs: (compiled if layer.training else plain)(*args, **kwargs)


class Situ3DTrainer(SFTTrainer):
    """What the stages share. Checkpoints are light ones.

    Args:
        train_rows: What to learn from.
        eval_rooms: Rooms, each with a row's worth of examples, for the loss and accuracies while it runs.
    """

    tasks: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        model: Situ3DModel,
        args: Situ3DTrainingConfig,
        train_rows: Rows,
        processing_class: Situ3DProcessor,
        eval_rooms: Sequence[tuple[Scene, Sequence[Example]]] = (),
        **kwargs: Any,
    ) -> None:
        if not len(train_rows):
            raise InputError("there are no rows to train on")
        self.eval_rooms = eval_rooms
        rows: dict[bool, Rows] = {True: train_rows, False: [Row(scene.boxes, group) for scene, group in eval_rooms]}
        samples = train_rows.first_rows() if isinstance(train_rows, Mixture) else train_rows
        tasks = {row.examples[0].task for row in samples}
        if foreign := sorted(tasks - set(self.tasks)):
            raise InputError(f"{type(self).__name__} trains on {', '.join(self.tasks)} examples, and got {foreign[0]}")
        for task, setting in (("locate", "pose_head"), ("find", "find_head")):
            if task in tasks and "anchor" not in args.heads and getattr(model.config, setting) != "field":
                raise InputError(f"no head would learn from {task} examples: set the model's {setting} to 'field'")
        learners = set[str](args.heads if tasks & {"locate", "find"} else ())
        if tasks - {"locate", "find"}:
            writers = {"language_model": args.train_language_model, "pointer": args.train_pointer and model.pointer}
            if not any(writers.values()):
                raise InputError(
                    "nothing would learn the answers: set train_language_model, or give the model a pointer"
                )
            learners |= {name for name, learns in writers.items() if learns}
        self._choose_parameters(model, args, tasks, learners)
        if args.use_cpu and args.bf16:  # There the fused kernel is the slower one.
            model.language_model.set_attn_implementation("eager")
        indices = {
            key: Dataset.from_dict({"index": range(len(some)), "training": [key] * len(some)})
            for key, some in rows.items()
        }
        super().__init__(
            model,
            args,
            data_collator=partial(_collate_indexed, Situ3DCollator(processing_class, model.config, learners), rows),
            train_dataset=indices[True],
            eval_dataset=indices[False] if eval_rooms else None,
            processing_class=processing_class,
            **kwargs,
        )
        self.model_accepts_loss_kwargs = False  # Our losses are means, so accumulation must divide them.

    def _choose_parameters(
        self, model: Situ3DModel, args: Situ3DTrainingConfig, tasks: set[Any], learners: set[str]
    ) -> None:
        reads = bool(learners & {"anchor", "language_model"})
        trained = ({"connector"} if reads else set()) | (learners & {"pointer"})
        if trained and args.train_point_encoder:
            trained.add("point_encoder")
        if "anchor" in learners:
            trained |= set(_TOKEN_HEADS)
        if "field" in args.heads:
            trained |= {name for task, name in (("locate", "pose_fields"), ("find", "object_field")) if task in tasks}
        if reads and not has_lora(model):
            torch.manual_seed(args.seed)
            lora = LoraConfig(
                r=args.lora_rank, lora_alpha=args.lora_alpha, target_modules="all-linear", task_type="CAUSAL_LM"
            )
            model.language_model = get_peft_model(model.language_model, lora)
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(name.split(".")[0] in trained or (reads and ".lora_" in name))
        for kind, part, members in (
            ("field", "pose_fields", model.pose_fields),
            ("pointer", "pointer", model.pointers),
        ):
            if (chosen := getattr(args, f"{kind}_member")) not in (None, *range(len(members))):
                raise InputError(f"{kind}_member must be below the model's {kind}_members, got {chosen}")
            for number, member in enumerate(members):
                member.requires_grad_(part in trained and chosen in (None, number))

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None:
            groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
            matrices = []
            for name, parameter in self.model.named_parameters():
                if parameter.requires_grad and self.args.muon_learning_rate and suits_muon(self.model, name, parameter):
                    matrices.append(parameter)
                elif parameter.requires_grad:
                    groups.setdefault((".lora_" in name, parameter.ndim > 1), []).append(parameter)
            rates = {True: self.args.learning_rate, False: self.args.head_learning_rate or self.args.learning_rate}
            kind, settings = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            self.optimizer: torch.optim.Optimizer = kind(
                [
                    {"params": group, "lr": rates[lora], "weight_decay": self.args.weight_decay * matrix}
                    for (lora, matrix), group in groups.items()
                ],
                **settings,
            )
            if matrices and self.args.muon_learning_rate:
                muon = Muon(matrices, self.args.muon_learning_rate, self.args.weight_decay)
                self.optimizer = Together(self.optimizer, muon)
        return self.optimizer

    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        """The model's own loss. `SFTTrainer`'s calls the language model alone, and would not train the heads."""
        if not self.args.train_point_encoder:
            self.model.point_encoder.eval()  # Frozen, its batch statistics included.
        outputs = model(**inputs, head_weight=self.args.head_weight)
        return (outputs.loss, outputs) if return_outputs else outputs.loss

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        """On a CPU, threads add up an indexed tensor's gradient in any order unless told not to. Resuming needs one."""
        before = torch.get_deterministic_debug_mode()
        torch.set_deterministic_debug_mode("error" if self.args.use_cpu else before)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        try:
            loss: torch.Tensor = super().training_step(*args, **kwargs)
        finally:
            torch.set_deterministic_debug_mode(before)
        return loss

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        output = super().evaluation_loop(*args, **kwargs)
        pipe = Situ3DPipeline(model=self.model, processor=self.processing_class, device=self.model.device)
        heads = [head for head in self.args.heads if head in ("anchor", self.model.config.pose_head)]
        output.metrics.update(progress_scores(pipe, self.eval_rooms, heads))
        return output

    def floating_point_ops(self, inputs: dict[str, Any]) -> int:
        return 0  # The stock estimate walks every parameter at every step.

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """TRL's card would describe a chat model. Ours is written on publishing."""

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """So that a refused token stops the run before it trains."""
        self.push_in_progress = None
        if self.is_world_process_zero():
            create_repo(self._repo_id(), private=self.args.hub_private_repo, token=self.args.hub_token)

    def _repo_id(self) -> str:
        return str(self.args.hub_model_id or Path(self.args.output_dir).absolute().name)

    def push_to_hub(self, commit_message: str | None = "End of training", blocking: bool = True, **options: Any) -> Any:
        """Publish the whole checkpoint and its card to `hub_model_id`. Nothing else in the output folder is sent."""
        if not self.is_world_process_zero():
            return None
        defaults = {
            "private": self.args.hub_private_repo,
            "token": self.args.hub_token,
            "revision": self.args.hub_revision,
        }
        given = {key: options[key] for key in defaults if options.get(key) is not None}
        return self.model.push_to_hub(
            self._repo_id(), processor=self.processing_class, commit_message=commit_message, **defaults | given
        )

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy != "end":
            self.push_to_hub(f"Training in progress, step {self.state.global_step}")

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> Any:
        self.model.config.results = None  # They were of other weights.
        if resume_from_checkpoint is True:
            resume_from_checkpoint = get_last_checkpoint(self.args.output_dir)
        if isinstance(resume_from_checkpoint, str):
            load_light_weights(self.model, resume_from_checkpoint)
        layers = list(decoder_layers(self.model.language_model)[1]) if self.args.compile_layers else []
        for layer in layers:
            vars(layer)["forward"] = _compiled_in_training(layer)
        try:
            return super().train(resume_from_checkpoint=resume_from_checkpoint, **kwargs)
        finally:
            for layer in layers:
                del vars(layer)["forward"]

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if self.args.should_save:
            save_light(self.model, self.processing_class, output_dir or self.args.output_dir, state=state_dict)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        """`train` has done it, before the model was sharded."""

    def _load_best_model(self) -> None:
        load_light_weights(self.model, self.state.best_model_checkpoint)


class RegionTextTrainer(Situ3DTrainer):
    """Stage one: the connector and LoRA learn to caption the objects in a view, and single objects."""

    tasks = ("caption", "describe")


class GroundingTrainer(Situ3DTrainer):
    """Stage two: the heads learn poses and objects. With `heads=["field"]` the language model is not run."""

    tasks = ("locate", "find")


class InstructionTrainer(Situ3DTrainer):
    """Stage three: the connector and LoRA learn to answer. Rows of the earlier stages keep those skills."""

    tasks = ("ask", "caption", "describe", "locate", "find")

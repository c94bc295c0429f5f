"""Settings of the model. The defaults are those of `situ3d-135m`."""

from typing import Any, ClassVar, Literal

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .errors import InputError
from .hub import REMOTE_CODE

CHECKPOINT_VERSION = 1


@strict
class Situ3DPointConfig(PreTrainedConfig):
    """The patch ViT. Uni3D's own has 512 patches of 64 points, `patch_size` 128 and `output_size` 1024."""

    model_type = "situ3d_points"

    num_patches: int = 16
    points_per_patch: int = 32
    patch_size: int = 16  # Width of the patch network's first layer; the others are two and four times it.
    hidden_size: int = 64
    intermediate_size: int = 128
    num_hidden_layers: int = 2
    num_attention_heads: int = 4
    gated_mlp: bool = True  # EVA-02's normalised SwiGLU; false is EVA-giant's GELU.
    attention_norm: bool = True  # Uni3D's three sizes have none.
    output_size: int = 64


@strict
class Situ3DConfig(PreTrainedConfig):
    """A point encoder, a connector, any causal language model and the grounding heads."""

    model_type = "situ3d"
    sub_configs_defaults: ClassVar[dict[str, SubConfigSpec]] = {
        "text_config": SubConfigSpec(config_class=AutoConfig, model_type="llama"),
        "point_config": SubConfigSpec(config_class=Situ3DPointConfig),
    }

    text_config: Any = None  # Each is given as a dict or a config, and becomes a config.
    point_config: Any = None
    base_model: str | None = None
    format_version: int = CHECKPOINT_VERSION
    tie_word_embeddings: bool = False
    trained_on: list[str] | None = None  # These two go on its card.
    results: list[dict[str, Any]] | None = None

    use_labels: bool = True  # The paper's tokens come from points and boxes alone.
    word_picks: bool = True  # Not in the paper: see word_picks.py.
    pointer_weight: float = 0.0  # Not in the paper: the share of pointer.py in each generated token.
    pointer_members: int = 1  # Pointers that train side by side, and whose logits are averaged.
    pointer_reads_situation: bool = False  # Its words can then be picked as objects are, where the room lacks them.
    answer_from_pose: bool = True  # The paper answers from the situation's text.
    answer_max_tokens: int = 96  # The paper allows 256.
    answer_beams: int = 1  # The paper uses 5.

    connector_size: int = 256
    connector_layers: int = 3
    connector_heads: int = 8

    pose_head: Literal["field", "anchor"] = "field"  # The paper has the anchor head alone.
    find_head: Literal["field", "token"] = "field"

    ground_layers: int | None = None  # The heads on [GRD] read the language model after this many. The paper: all.
    anchor_reader: bool = False  # Not in the paper: see anchor_reader.py.
    use_anchors: bool = True  # Table 5: false predicts one pose from [GRD] alone.
    yaw_bins: int = 36  # B. Table 5: 0 regresses the yaw.
    anchor_radius: float = 1.25  # D, in metres.
    anchor_decay: float = 1.0  # Alpha, per metre.

    field_size: int = 128
    field_terms: int = 32
    field_layers: int = 2
    field_dropout: float = 0.2
    field_temperature: float = 1.0
    field_members: int = 1  # Pose fields that train side by side, and whose scores are averaged.
    field_misfit_rate: float = 0.0  # The share of rows that get another room's text, to learn when a text does not fit.

    def __post_init__(self, **kwargs: Any) -> None:
        if __name__.startswith("situ3d."):  # With these, `transformers.pipeline` would insist on the remote code.
            kwargs = {key: value for key, value in kwargs.items() if key not in REMOTE_CODE}
        super().__post_init__(**kwargs)
        if self.format_version > CHECKPOINT_VERSION:
            raise InputError(
                f"checkpoint format {self.format_version} is newer than this situ3d reads ({CHECKPOINT_VERSION}): "
                "upgrade it"
            )
        self.tie_word_embeddings = bool(getattr(self.text_config, "tie_word_embeddings", False))
        for name in (
            "answer_max_tokens",
            "answer_beams",
            "anchor_radius",
            "anchor_decay",
            "field_temperature",
            "field_members",
            "pointer_members",
        ):
            if getattr(self, name) <= 0:
                raise InputError(f"{name} must be positive, got {getattr(self, name)}")
        for name in ("pointer_weight", "field_misfit_rate"):
            if not 0 <= getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 0 and below 1, got {getattr(self, name)}")
        if self.yaw_bins < 0 or self.yaw_bins == 1:
            raise InputError(f"yaw_bins must be 0 (regress the yaw) or at least 2, got {self.yaw_bins}")
        if self.ground_layers is not None and not 0 < self.ground_layers <= self.text_config.num_hidden_layers:
            raise InputError(
                f"ground_layers must be from 1 to {self.text_config.num_hidden_layers}, got {self.ground_layers}"
            )
        if self.connector_size % self.connector_heads:
            raise InputError(f"connector_size {self.connector_size} must divide by {self.connector_heads} heads")

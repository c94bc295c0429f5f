"""Scenes, poses, the model and its pipeline. Importing this registers them with the Auto classes."""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .boxes import Boxes
from .checkpoint import create_model, load_model, load_pipeline, merge_lora, save_light
from .configuration_situ3d import Situ3DConfig, Situ3DPointConfig
from .errors import InputError
from .hub import TASK
from .modeling_situ3d import Situ3DModel
from .pipeline_situ3d import LargeRoomWarning, Situ3DPipeline
from .pose import Pose
from .processing_situ3d import Prompt, Situ3DProcessor
from .results import Answer, FoundPose, Match
from .scene import Scene, SceneObject

AutoConfig.register(Situ3DConfig.model_type, Situ3DConfig)
AutoConfig.register(Situ3DPointConfig.model_type, Situ3DPointConfig)
AutoModel.register(Situ3DConfig, Situ3DModel)
AutoProcessor.register(Situ3DConfig, Situ3DProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=Situ3DPipeline, pt_model=AutoModel, type="multimodal")

__all__ = [
    "Answer",
    "Boxes",
    "FoundPose",
    "InputError",
    "LargeRoomWarning",
    "Match",
    "Pose",
    "Prompt",
    "Scene",
    "SceneObject",
    "Situ3DConfig",
    "Situ3DModel",
    "Situ3DPipeline",
    "Situ3DPointConfig",
    "Situ3DProcessor",
    "create_model",
    "load_model",
    "load_pipeline",
    "merge_lora",
    "save_light",
]

"""Give it a room scan and a sentence about where you are: it finds your pose, and answers from there."""

from importlib.metadata import version
from pkgutil import extend_path

# In the repository's root this folder hides the installed package, which is where the subpackages are.
__path__ = extend_path(__path__, __name__)

from . import notebook
from .default_pipeline import pipeline
from .model_cards import model_card
from .modeling import (
    Answer,
    FoundPose,
    InputError,
    LargeRoomWarning,
    Match,
    Pose,
    Scene,
    SceneObject,
    Situ3DConfig,
    Situ3DModel,
    Situ3DPipeline,
    Situ3DProcessor,
)
from .plotting import plot
from .publishing import push
from .scans import Capture, Scan, demo_room, load_capture, load_scan, load_scene, procedural_room

Situ3DModel.make_card = model_card
notebook.register()

__version__ = version("situ3d")
__all__ = [
    "Answer",
    "Capture",
    "FoundPose",
    "InputError",
    "LargeRoomWarning",
    "Match",
    "Pose",
    "Scan",
    "Scene",
    "SceneObject",
    "Situ3DConfig",
    "Situ3DModel",
    "Situ3DPipeline",
    "Situ3DProcessor",
    "demo_room",
    "load_capture",
    "load_scan",
    "load_scene",
    "pipeline",
    "plot",
    "procedural_room",
    "push",
]

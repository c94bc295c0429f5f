"""The three training stages, their collator, and the recipes that run them."""

from .collator import Situ3DCollator
from .recipe import Recipe, read_recipe
from .rows import Row
from .running import train
from .trainers import GroundingTrainer, InstructionTrainer, RegionTextTrainer, Situ3DTrainingConfig

__all__ = [
    "GroundingTrainer",
    "InstructionTrainer",
    "Recipe",
    "RegionTextTrainer",
    "Row",
    "Situ3DCollator",
    "Situ3DTrainingConfig",
    "read_recipe",
    "train",
]

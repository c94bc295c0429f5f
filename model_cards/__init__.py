"""Cards, the bundled checkpoint, and the readers' priors."""

from pathlib import Path

from .cards import dataset_card, model_card

BUNDLED_CHECKPOINT = Path(__file__).parent / "situ3d-135m"
SCAN_PRIORS = Path(__file__).parent / "scan-priors" / "priors.safetensors"

__all__ = ["BUNDLED_CHECKPOINT", "SCAN_PRIORS", "dataset_card", "model_card"]

"""The bundled checkpoint and the readers' priors, with their cards."""

from pathlib import Path

BUNDLED_CHECKPOINT = Path(__file__).parent / "situ3d-135m"
SCAN_PRIORS = Path(__file__).parent / "scan-priors" / "priors.safetensors"

"""The bundled checkpoint, with its card."""

from pathlib import Path

BUNDLED_CHECKPOINT = Path(__file__).parent / "situ3d-135m"

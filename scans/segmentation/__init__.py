"""Finds and names the objects of a bare mesh or cloud, on a CPU."""

from pathlib import Path

from situ3d.model_cards import SCAN_PRIORS

from .naming import NAMES, check_vocabulary
from .objects import find_objects, given_objects

# What a cached room depends on beside its source.
METHOD = (SCAN_PRIORS, *sorted(Path(__file__).parents[1].rglob("*.py")))

__all__ = ["METHOD", "NAMES", "check_vocabulary", "find_objects", "given_objects"]

"""What the readers know of rooms, learnt from ScanNet's training layouts by `situ3d.trainers.scan_priors`."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from situ3d.model_cards import SCAN_PRIORS


@cache
def load_priors() -> dict[str, np.ndarray]:
    return load_file(SCAN_PRIORS)

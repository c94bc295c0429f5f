"""Which floating-point type a device computes fastest in."""

import torch


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where there is hardware for it. A CPU without is about twenty times slower in it than in float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32

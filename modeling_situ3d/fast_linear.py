"""Linear layers through oneDNN, which on x86 processors is up to twice as fast as torch's default in float32."""

import contextlib
from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_AVAILABLE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _applies(weight: Tensor) -> bool:
    plain = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    return _AVAILABLE and plain and weight.device.type == "cpu" and weight.dtype == torch.float32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not _applies(weight):
        return F.linear(inputs, weight, bias)
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


@contextlib.contextmanager
def fast_linear_layers(model: nn.Module) -> Iterator[None]:
    """While it lasts, the model's plain linear layers use `linear`. Any that accelerate has hooked are left alone."""
    layers = [one for one in model.modules() if type(one) is nn.Linear and "forward" not in vars(one)]
    for layer in layers:
        vars(layer)["forward"] = partial(linear, weight=layer.weight, bias=layer.bias)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]
